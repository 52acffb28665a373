"""Runs the examples of a page from top to bottom, in one scratch directory and one shell.

Blocks:
  console                  Each line that starts with "$ " is typed, and must print what follows it. One that fails must
                           be followed by "echo $?". One with a comment that starts "# once" is repeated until it fits.
  sql                      Each statement must give a row, on a page with a fleet.
  any, named in a comment  That file is written. If it is a site's and no command follows, the directory must compile
                           to some state. /etc/reeve/DAEMON.yaml is not written there, but must pass --check-config.
  other yaml or jinja      Fails on a page with a console block, since nothing would try it.

In what is printed, VARYING says what may differ, and a line of "..." stands for any lines.

A page that has the line "<!-- fleet OPTION... -->" starts with the tutorial's fleet: site/, a master with those
options, and hosts/NAME for three agents that have run once. They run jobs only, so that no timer disturbs an example.
"""

import contextlib
import re
import shutil
import time

from cluster import Cluster
from pages import COMMAND, Page
from support import reeve, reeve_json, run, write_files
from terminal import Terminal

FILE_NAME = re.compile(r"\{?# (\w[\w./-]*\.\w+)(?: -?#\})?\n")
SITE_FILE = re.compile(r"\{?# (?:data|classes)/")
SETTINGS = re.compile(r"# /etc/reeve/(master|agent|relay)\.yaml\n")
FLEET = re.compile(r"^<!-- fleet (.*?) ?-->$", re.MULTILINE)
FACTS_NOTICE = re.compile(r"^reeve: .*this host's facts.*\n", re.MULTILINE)
NODES = ("mgmt1", "node1", "node2")
PATIENCE = 60

TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?"
DIGEST = r"\b[0-9a-f]{12,}\b"
# What a page shows, and what may be printed in its place.
VARYING = {
    r"\.\.\.": r".*",
    TIME: TIME,
    DIGEST: DIGEST,
    r"\balice\b": r"\S+(?: \(as \S+\))?",  # whoever runs the tests
    r"(?<=\S) {2,}": r" +",  # the gap between columns
}


def line_pattern(line):
    if line.strip() == "...":
        return r"(?:.*\n)*"
    pieces = re.split(f"({'|'.join(VARYING)})", line)
    kinds = re.finditer("|".join(f"({shown})" for shown in VARYING), line)
    pieces[0::2] = map(re.escape, pieces[0::2])
    pieces[1::2] = [list(VARYING.values())[kind.lastindex - 1] for kind in kinds]
    return "".join(pieces)


def fits(output, shown):
    return re.fullmatch("".join(map(line_pattern, shown.splitlines(keepends=True))), output)


def run_command(terminal, place, command, shown, may_fail):
    deadline = time.monotonic() + PATIENCE
    while True:
        output = FACTS_NOTICE.sub("", terminal.type(command))
        if fits(output, shown) and (terminal.status == 0 or may_fail):
            return
        if " # once " not in command or time.monotonic() > deadline:
            raise AssertionError(
                f"{place}: {command} exited {terminal.status} and printed\n{output}but the page shows\n{shown}"
            )
        time.sleep(0.1)


def run_console(terminal, block):
    assert block.body.startswith("$ "), f"{block.place}: a console block starts with a command"
    commands = COMMAND.findall(block.body)
    for (command, shown), (following, _) in zip(commands, [*commands[1:], ("", "")], strict=True):
        run_command(terminal, block.place, command, shown, may_fail=following == "echo $?")


def run_sql(fleet, block):
    assert fleet, f"{block.place}: SQL needs a page with a fleet"
    for statement in block.body.split("\n\n"):
        assert fleet.json("sql", f"\n{statement}"), f"{block.place}: no rows from\n{statement}"


@contextlib.contextmanager
def starter_fleet(tmp, options):
    cluster = Cluster(tmp, master_args=options)
    shutil.rmtree(cluster.site)
    reeve("init", cluster.site)
    (tmp / "hosts").mkdir()
    with cluster:
        join = cluster.token("--uses", len(NODES))
        for name in NODES:
            agent = cluster.agent(name, join)
            (tmp / "hosts" / name).symlink_to(agent.root)
            agent.start()
        cluster.await_online(*NODES)
        cluster.reeve("run", "*")
        yield cluster


def has_examples(page):
    return any(
        block.language in ("console", "sql") or SITE_FILE.match(block.body) or SETTINGS.match(block.body)
        for block in page.blocks
    )


def run_page(path, tmp):
    page, untried = Page(path), False
    wanted = FLEET.search(page.prose)
    surroundings = starter_fleet(tmp, wanted[1].split()) if wanted else contextlib.nullcontext()
    with surroundings as fleet, Terminal(tmp, fleet.master.state if fleet else tmp / "no-master") as terminal:
        for block in page.blocks:
            if block.language == "console":
                run_console(terminal, block)
                untried = False
            elif block.language == "sql":
                run_sql(fleet, block)
            elif name := FILE_NAME.match(block.body):
                write_files(tmp, {name[1]: block.body})
                untried |= bool(SITE_FILE.match(block.body))
            elif daemon := SETTINGS.match(block.body):
                write_files(tmp, {"settings.yaml": block.body})
                run(f"reeve-{daemon[1]}", "--config", tmp / "settings.yaml", "--check-config")
            elif block.language in ("yaml", "jinja"):
                assert "```console" not in page.text, f"{block.place}: name this block's file, so that it is tried"
    if untried:
        assert reeve_json("compile", "--site", tmp, "--node", "node1")["states"], f"{path.name}: its files do nothing"
