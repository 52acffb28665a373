"""The examples of every page, run in order in one scratch directory. docs/architecture.md has the convention."""

import functools
import os
import re
import subprocess

from support import BIN, ROOT, contains, reeve_json, write_files

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"\{?# (\w[\w./-]*\.\w+)(?: -?#\})?\n")
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FACTS_NOTICE = re.compile(r"^reeve: using this host's facts.*\n", re.MULTILINE)


def fits(output, shown):
    lines = ("(?:.*\n)*" if line.strip() == "..." else re.escape(line) for line in shown.splitlines(keepends=True))
    return re.fullmatch("".join(lines), output)


def run_console(place, block, tmp):
    assert block.startswith("$ "), f"{place}: a console block starts with a command"
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    commands = COMMAND.findall(block)
    status = 0
    for (command, shown), (following, _) in zip(commands, [*commands[1:], ("", "")], strict=True):
        script = ["sh", "-c", f"exec 2>&1; (exit {status}); {command}"]
        done = subprocess.run(script, cwd=tmp, env=environment, capture_output=True, encoding="utf-8", timeout=120)
        status, output = done.returncode, FACTS_NOTICE.sub("", done.stdout)
        assert fits(output, shown), f"{place}: {command} printed\n{output}but the page shows\n{shown}"
        assert status == 0 or following == "echo $?", f"{place}: {command} exited {status}"


def run_page(page, tmp):
    text = page.read_text(encoding="utf-8")
    untried = False
    for block in BLOCK.finditer(text):
        language, body = block.groups()
        place = f"{page.name}:{len(text[: block.start()].splitlines()) + 1}"
        if language == "console":
            run_console(place, body, tmp)
            untried = False
        elif name := FILE_NAME.match(body):
            write_files(tmp, {name[1]: body})
            untried = True
        elif language in ("yaml", "jinja"):
            assert "```console" not in text, f"{place}: name this block's file in a comment, so that it is tried"
    if untried:
        assert reeve_json("compile", "--site", tmp, "--node", "node1")["states"], f"{page.name}: its files do nothing"


def cases():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
        if any(language == "console" or FILE_NAME.match(body) for language, body in blocks):
            yield page.stem, functools.partial(run_page, page)


def test_a_rotten_example_fails(tmp):
    data = "```yaml\n# data/common.yaml\nk: [1, 2]\n```\n"
    lookup = "```console\n$ reeve lookup k --site . --node n1\n"
    run_page(write_files(tmp, {"good.md": f"{data}{lookup}...\n- 2\n```\n"}) / "good.md", tmp)
    rotten = {
        f"{data}{lookup}- 1\n```\n": "but the page shows",
        f"{data}{lookup}...\n- 3\n```\n": "but the page shows",
        "```console\n$ reeve no-such-command\n...\n```\n": "exited 2",
        "```console\n$ false\n$ echo $?\n2\n```\n": "but the page shows",
        "```yaml\nk: 1\n```\n```console\n$ true\n```\n": "name this block's file",
        data: "its files do nothing",
    }
    for text, complaint in rotten.items():
        try:
            run_page(write_files(tmp, {"bad.md": text}) / "bad.md", tmp)
        except AssertionError as failure:
            contains(str(failure), complaint)
        else:
            raise AssertionError(f"this passed:\n{text}")


def test_the_c_in_the_guide_for_contributors_is_in_the_files_that_it_names(tmp):
    sections = (ROOT / "docs/contributing.md").read_text(encoding="utf-8").split("\n## ")
    quoting = [section for section in sections if "```c\n" in section]
    assert quoting
    for section in quoting:
        named = [ROOT / path for path in re.findall(r"`(\w+/[\w/]+\.\w+)`", section)]
        source = "".join(path.read_text(encoding="utf-8") for path in named)
        contains(source, *(body for _, body in BLOCK.findall(section)))
