"""The manual's Markdown, taken apart."""

import re
from typing import NamedTuple

from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


class Block(NamedTuple):
    language: str
    body: str
    place: str


class Page:
    def __init__(self, path):
        self.path, self.text = path, path.read_text(encoding="utf-8")
        self.blocks = [
            Block(*found.groups(), f"{path.name}:{len(self.text[: found.start()].splitlines()) + 1}")
            for found in BLOCK.finditer(self.text)
        ]
        self.prose = BLOCK.sub("", self.text)
        self.spans = [span.replace("\n", " ") for span in re.findall(r"`([^`]+)`", self.prose)]

    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", self.prose))

    def anchors(self):
        """As GitHub makes them: a heading that comes again gets -1, -2 and so on."""
        headings = re.findall(r"^#+ (.*)$", self.prose, re.MULTILINE)
        names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        repeats = [names[:index].count(name) for index, name in enumerate(names)]
        return {f"{name}-{count}" if count else name for name, count in zip(names, repeats, strict=True)}
