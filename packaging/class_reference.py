"""class_reference.py REEVE: prints docs/class-reference.md, from what `reeve doc --json` says of each class."""

import sys
from collections.abc import Iterator

from state_reference import Page, doc, prose

PREFACE = """\
# Class reference

`make docs` writes this page from the classes in `states/classes/`. `reeve doc CLASS` prints a part of it.
A parameter is set in the data as `CLASS::NAME`. One of the type `Unsupported` is an error unless it is null, false or
empty. [Building a cluster](cluster.md) says how the classes fit together, and how each was tested."""


def code(text: str | None) -> str:
    return "`" + " ".join(text.split()).replace("|", r"\|") + "`" if text else ""


def section(page: Page) -> Iterator[str]:
    yield f"\n## {page['name']}\n"
    for line in page["description"].splitlines():
        name, _, meaning = line.strip().partition("  ")
        yield f"- `{name}`: {prose(meaning.strip())}" if line.startswith(" ") else prose(line)
    if page["parameters"]:
        yield "\n| Parameter | Type | Default | Meaning |\n|---|---|---|---|"
    for each in page["parameters"]:
        default = "required" if each["required"] else code(each["default"])
        yield f"| `{each['name']}` | {code(each['type'])} | {default} | {prose(each['description'])} |"


def main(reeve: str) -> None:
    pages = [doc(reeve, each["name"]) for each in doc(reeve)["classes"]]
    print(PREFACE, *(line for page in pages for line in section(page)), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
