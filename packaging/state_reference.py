"""state_reference.py REEVE: prints docs/state-reference.md, from what `reeve doc --json` says of each function."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

Page = dict[str, Any]

PREFACE = """\
# State reference

`make docs` writes this page from the argument tables in `states/modules/`. `reeve doc FUNCTION` prints a part of it.
[States](states.md) has the requisites, and the arguments that every function takes. `name` defaults to the state's id.
A [refused argument](#refused-arguments) is a compile error unless it is null or false.
"""


def doc(reeve: str, *names: str) -> Page:
    return json.loads(subprocess.run([reeve, "doc", "--json", *names], stdout=subprocess.PIPE, check=True).stdout)


def prose(text: str) -> str:
    return re.sub(r"([\\|*<`])", r"\\\1", text)


def link(function: str) -> str:
    return f"[{function}](#{function.replace('.', '')})"


def contents(pages: list[Page]) -> Iterator[str]:
    modules: dict[str, list[str]] = {}
    for page in pages:
        modules.setdefault(page["name"].partition(".")[0], []).append(link(page["name"]))
    for links in modules.values():
        yield "- " + ", ".join(links)


def row(argument: Page) -> str:
    # The rules for names and strings are in the error that breaking them gives.
    kind = re.sub(r" (without|such as) .*?(?=, or a list|$)|, a year's at most", "", argument["type"] or "")
    notes = [kind, "required" if argument["required"] else "", "true by default" * (argument["default"] == "true")]
    return f"| `{argument['name']}` | {prose('; '.join(filter(None, notes)))} | {prose(argument['description'])} |"


def section(page: Page, pages: list[Page]) -> Iterator[str]:
    yield f"\n## {page['name']}\n\n{prose(page['summary'])}"
    first = next(other for other in pages if other["parameters"] == page["parameters"])
    if first is not page and len(page["parameters"]) > 2:
        yield f"It takes the arguments of {link(first['name'])}."
    elif page["parameters"]:
        yield "\n| Argument | Value | Meaning |\n|---|---|---|"
        yield from map(row, page["parameters"])


def refusals(pages: list[Page]) -> Iterator[str]:
    functions: dict[tuple[str, str], list[str]] = {}
    for page in pages:
        for refusal in page["unsupported"].items():
            functions.setdefault(refusal, []).append(page["name"])
    yield "\n## Refused arguments\n\n| Of | Argument | Why |\n|---|---|---|"
    for (argument, reason), names in functions.items():
        whose = "Every function" if len(names) == len(pages) else ", ".join(map(link, names))
        yield f"| {whose} | `{argument}` | {prose(reason)} |"


def main(reeve: str) -> None:
    names = sorted(function["name"] for function in doc(reeve)["functions"])
    if repeated := {name for name in names if names.count(name) > 1}:
        sys.exit(f"modules.def lists these twice: {', '.join(sorted(repeated))}")
    pages = [doc(reeve, name) for name in names]
    print(PREFACE, *contents(pages), *(line for page in pages for line in section(page, pages)), sep="\n")
    print(*refusals(pages), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
