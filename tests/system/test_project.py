"""The demo and the installed programs, as a newcomer meets them."""

import fnmatch
import re
import subprocess
import sys
import urllib.request

from support import BIN, ROOT, contains, same


def shell(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, f"{command} exited {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def test_demo(tmp):
    (tmp / "bin").symlink_to(BIN)
    demo = [ROOT / "packaging/demo.sh", tmp]
    try:
        told = shell(*demo)
        contains(told, "-Back in five minutes.", "node1: 1 changed", "node2: ok", "make demo-stop")
        page, token = re.search(r"(http://127\.0\.0\.1:\d+/)#token=(\S+)", told).groups()
        asked = urllib.request.Request(f"{page}api/v1/fleet", headers={"Authorization": f"Bearer {token}"})
        contains(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asked).read().decode(), "mgmt1")
        same((tmp / "demo/hosts/mgmt1/etc/compute-nodes").read_text(), "node1\nnode2\n")
        contains((tmp / "demo/hosts/node1/etc/motd").read_text(), "This is node1 (node), in rack r1.")
    finally:
        shell(*demo, "stop")
    assert not (tmp / "demo/master/control.sock").exists()


def test_each_promise_names_tests_that_exist(tmp):
    known = shell(sys.executable, "-B", ROOT / "tests/run.py", "--build", BIN.parent, "--list").split()
    promises = (ROOT / "docs/security.md").read_text().split("## Promises")[1].split("##")[0]
    cited = re.findall(r"`(\S+/\S+)`", promises)
    same((len(cited) > 20, [glob for glob in cited if not fnmatch.filter(known, glob)]), (True, []))


def test_the_architecture_names_functions_where_they_are(tmp):
    steps = re.findall(r"^\| \d+\. .*? \| `(\w+)` \| `(\S+)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    moved = [name for name, path in steps if not re.search(rf"^\w.*\b{name}\(", (ROOT / path).read_text(), re.M)]
    same((len(steps) > 10, moved), (True, []))


def test_the_readme_has_the_five_commands_that_the_hosts_try(tmp):
    """tests/hosts/trial.sh reads them from docs/install.md."""
    readme, page = (ROOT / name for name in ("README.md", "docs/install.md"))
    commands = re.search(r"five commands\n.*?```sh\n(.*?)```", page.read_text(), re.S)[1]
    same(len(commands.splitlines()), 5)
    contains(readme.read_text(), f"```sh\n{commands}```")


def test_installed_programs_find_their_library(tmp):
    shell("make", "-C", ROOT, "-o", "all", "install", f"BUILD={BIN.parent}", f"DESTDIR={tmp}", "PREFIX=/opt/r")
    (tmp / "site").mkdir()
    text = shell(
        tmp / "opt/r/bin/reeve", "compile", "--site", tmp / "site", "--node", "n1", "--class", "profile::ssh::base"
    )
    contains(text, "service.running")
    programs = sorted(path.name for path in (tmp / "opt/r/bin").iterdir())
    same(programs, ["reeve", "reeve-agent", "reeve-master", "reeve-relay"])
