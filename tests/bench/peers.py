"""How each peer is run on the workload: from directories of its own, with its network lookups switched off."""

import fnmatch
import json
import os
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

from measures import write_workload
from support import write_files

NODE, ROLE = "node0001", "compute"


@dataclass
class Contender:
    name: str
    apply: list  # the command of one run
    caches: list[Path]  # what a first run starts without
    turns: int  # each is a first run, and the repeats
    daemon: list | None = None
    options: dict = field(default_factory=dict)  # Popen's
    repeats: int = 1


def is_chosen(name):
    """PEERS in the environment is a glob that picks some."""
    return fnmatch.fnmatch(name, os.environ.get("PEERS", "*"))


def environment(**more):
    return {"env": {**os.environ, **{name: str(value) for name, value in more.items()}}}


def cfengine(home, target, classes):
    if not shutil.which("cf-agent"):
        return None
    write_workload("cfengine", home / "inputs", target, classes)
    (home / "bin").mkdir()
    for program in "cf-promises", "cf-agent":
        (home / "bin" / program).symlink_to(shutil.which(program))
    options = environment(CFENGINE_TEST_OVERRIDE_WORKDIR=home)
    return Contender("CFEngine", ["cf-agent", "-K"], [home / "state"], 9, ["cf-execd", "--no-fork"], options, repeats=4)


def puppet_options(home):
    folders = [f"--{name}dir={home / name}" for name in ("conf", "var", "log", "run", "ssl", "code", "public")]
    return [*folders, f"--certname={NODE}", f"--environmentpath={home / 'environments'}"]


def puppet(home, target, classes):
    if not shutil.which("puppet"):
        return None
    site = write_workload("puppet", home / "environments/production", target, classes)
    apply = ["puppet", "apply", *puppet_options(home), "--no-report", site / "manifests/site.pp"]
    daemon = ["puppet", "agent", *puppet_options(home), "--no-daemonize", "--server=127.0.0.1"]
    return Contender("Puppet", apply, [home / "var"], 2, daemon, environment(FACTER_role=ROLE))


def salt(home, target, classes):
    """SALT_SOURCE names a checkout of Salt."""
    source = os.environ.get("SALT_SOURCE")
    if not source:
        return None
    write_workload("salt", home, target, classes)
    settings = {
        "id": NODE,
        "master": "127.0.0.1",
        "root_dir": str(home / "root"),
        "file_roots": {"base": [str(home / "states")]},
        "pillar_roots": {"base": [str(home / "pillar")]},
        "grains": {"role": ROLE},
        "metadata_server_grains": False,
        "enable_fqdns_grains": False,
    }
    write_files(home, {"conf/minion": json.dumps(settings)})

    def script(name):
        return [sys.executable, "-c", f"import salt.scripts; salt.scripts.salt_{name}()", "-c", home / "conf"]

    apply = [*script("call"), "--local", "--retcode-passthrough", "state.apply"]
    return Contender("Salt", apply, [home / "root"], 2, script("minion"), environment(PYTHONPATH=source))


def ansible(home, target, classes):
    """It takes minutes for W100, so it sits W1000 out."""
    if not shutil.which("ansible-playbook") or classes > 2:
        return None
    site = write_workload("ansible", home / "site", target, classes)
    options = {"cwd": site, **environment(HOME=home, ANSIBLE_REMOTE_TMP=home / "tmp", LC_ALL="C.UTF-8")}
    return Contender("Ansible", ["ansible-playbook", "site.yml"], [], 1, options=options)


PEERS = [cfengine, puppet, salt, ansible]
