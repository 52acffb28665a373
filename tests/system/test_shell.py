"""The manual pages and the completions, as installed, through groff and real shells."""

import os
import re
import shutil
import subprocess
import unittest

from cluster import Cluster
from support import BIN, ROOT, contains, reeve, run, same, write_files

PROGRAMS = ("reeve", "reeve-master", "reeve-agent", "reeve-relay")
SHELLS = {
    "bash": (["--norc"], "for file in {share}/bash-completion/completions/*; do . $file; done"),
    "zsh": (["-f"], "bindkey -e; fpath+=({share}/zsh/site-functions); autoload compinit; compinit -u -D"),
}


def install(tmp, needing):
    if not shutil.which(needing):
        raise unittest.SkipTest(f"needs {needing}")
    command = ["make", "-C", ROOT, "-o", "all", "install", f"BUILD={BIN.parent}", f"PREFIX={tmp}/usr"]
    subprocess.run(command, check=True, capture_output=True)
    return tmp / "usr/share"


def typeset(page):
    done = subprocess.run(["groff", "-man", "-ww", "-Tutf8", "-P-cbou", page], capture_output=True, encoding="utf-8")
    same((done.returncode, done.stderr), (0, ""))
    return " ".join(done.stdout.split())


def paragraphs(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.startswith(" ")]


def test_the_manual_has_every_line_of_help(tmp):
    man = install(tmp, "groff") / "man"
    page = typeset(man / "man1/reeve.1")
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?) ", reeve("--help").stdout, re.MULTILINE)
    assert "job show" in commands
    for command in commands:
        usage = reeve(*command.split(), "--help").stdout
        contains(page, usage.splitlines()[0].removeprefix("Usage: "), *paragraphs(usage))
    for daemon in PROGRAMS[1:]:
        contains(typeset(man / f"man8/{daemon}.8"), *paragraphs(run(daemon, "--help").stdout))
        settings = typeset(man / f"man5/{daemon}.yaml.5")
        contains(settings, f"/etc/reeve/{daemon.removeprefix('reeve-')}.yaml", "state-dir: DIR Keys")
        assert "help:" not in settings and "config:" not in settings


def after_tab(shell, tmp, lines):
    """What each line has become, when it is typed into an interactive shell and followed by a tab."""
    options, setup = SHELLS[shell]
    keys = [setup.format(share=install(tmp, shell)), *(f"{line}\t\x01echo >>typed " for line in lines), "exit\n"]
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "HOME": str(tmp), "TERM": "xterm"}
    environment.pop("REEVE_STATE_DIR", None)
    command = ["script", "--quiet", "--command", " ".join([shell, *options, "-i"]), "/dev/null"]
    subprocess.run(command, input="\n".join(keys).encode(), cwd=tmp, env=environment, capture_output=True, timeout=120)
    return [line.rstrip("/") for line in (tmp / "typed").read_text().splitlines()]


def completes_in(shell, tmp):
    write_files(tmp, {"places/site.yaml": "", "places/sites/x": ""})
    with Cluster(tmp) as cluster:
        cluster.start_agents("node1", "login1")
        cluster.reeve("node", "tag", "node1,login1", "gpu")
        at = f"--state-dir {cluster.master.state}"
        endings = {
            "reeve roll": "back",
            "reeve tok": "en",
            "reeve job can": "cel",
            "reeve deploy ab": "ort",
            "reeve deploy --can": "ary",
            "reeve-agent --join-f": "ile",
            "reeve-master --site places/s": "ites",
            "reeve-master --site=places/s": "ites",
            "reeve-relay --config places/site.": "yaml",
            "reeve init --from-salt x places/s": "ites",
            f"reeve run {at} --batch 2 no": "de1",
            f"reeve ping {at} node1,l": "ogin1",
            f"reeve ping {at} T@g": "pu",
            f"reeve deploy {at} --canary=l": "ogin1",
            f"reeve node untag {at} node1 a g": "pu",
            f"reeve key revoke {at} l": "ogin1",
            f"reeve run {at} --batch no": "",
            f"reeve exec {at} node1 -- no": "",
            "reeve run --state-dir nowhere no": "",
        }
        same(after_tab(shell, tmp, endings), [line + ending for line, ending in endings.items()])


def test_bash_completes(tmp):
    completes_in("bash", tmp)


def test_zsh_completes(tmp):
    completes_in("zsh", tmp)
