"""Where keys must not turn up, and how the programs are built."""

import base64
import os
import re
import resource
import signal
import subprocess
import unittest
from pathlib import Path

from cluster import SLOW, Cluster, eventually
from rogue import seed_of
from support import BIN, contains, is_sanitized, run, same


def is_instrumented(program):
    return is_sanitized() or b".gcda" in program.read_bytes()


def test_the_programs_are_hardened(tmp):
    for program in BIN.iterdir():
        text = subprocess.run(["readelf", "-W", "-ld", "--dyn-syms", program], capture_output=True, text=True).stdout
        contains(
            text, "Flags: NOW PIE", "GNU_RELRO", "__stack_chk_fail", "" if is_instrumented(program) else "printf_chk"
        )
        same(re.search(r"GNU_STACK.* (RW.) ", text)[1], "RW ")


def test_a_join_string_can_come_from_a_file_or_standard_input(tmp):
    def once(name, *args, **options):
        (tmp / name / "etc").mkdir(parents=True, exist_ok=True)
        places = ["--state-dir", tmp / f"{name}.state", "--root", tmp / name]
        return run("reeve-agent", *places, "--name", name, "--once", "--join-file", *args, **options).stderr

    with Cluster(tmp) as cluster:
        file = tmp / "join"
        contains(once("node1", file, status=2), f"--join-file {file}: No such file")
        file.write_text(cluster.token(), encoding="utf-16")
        contains(once("node1", file, status=2), "UTF-16")
        contains(once("node1", file, "--join", "x", status=2), "not both")
        file.write_text(f"\ufeff{cluster.token()}\r\n")
        contains(once("node1", file), "joined as node1")
        file.unlink()
        contains(once("node1", file), "2 ok")
        contains(once("node2", "-", input=cluster.token()), "joined as node2")


def test_a_command_inherits_nothing_of_the_agents(tmp):
    with Cluster(tmp) as cluster:
        cluster.start_agents("node1")
        (result,) = cluster.json("exec", "*", "--", "sh", "-c", "env | cut -d= -f1 | sort; ls /proc/$$/fd")["nodes"]
        names = {"HOME", "LANG", "LOGNAME", "PATH", "PWD", "REEVE_JOB", "REEVE_ROOT", "USER", "0", "1", "2"}
        same(set(result["stdout"].split()) - {"SHLVL", "_"}, names)


def memory_of(daemon):
    pieces = []
    with open(f"/proc/{daemon.process.pid}/mem", "rb") as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{daemon.process.pid}/maps").read_text(), re.M):
            pieces.append(os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16)))
    return b"".join(pieces)


def test_keys_that_have_served_are_wiped(tmp):
    if os.geteuid() != 0 or is_sanitized():
        raise unittest.SkipTest("needs root, and a build without sanitizers")
    with Cluster(tmp) as cluster:
        (agent,) = cluster.start_agents("node1")
        old_signer = seed_of(cluster.master, "sign.key")
        assert old_signer in memory_of(cluster.master), "the search finds no key"
        cluster.reeve("key", "rotate")
        secret = base64.urlsafe_b64decode(cluster.token().split("/")[1] + "==")[32:64]
        cluster.reeve("run", "*")
        gone = {"root": seed_of(cluster.master, "root.key"), "old": old_signer, "token": secret}
        gone |= {name: seed_of(agent, name) for name in ("box.key", "curve.key")}
        memory = memory_of(cluster.master) + memory_of(agent)
        same([name for name, key in gone.items() if key in memory or base64.b64encode(key) in memory], [])


def dumps_core(process):
    resource.prlimit(process.pid, resource.RLIMIT_CORE, (1 << 20, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    process.send_signal(signal.SIGSYS)
    return os.WCOREDUMP(os.waitpid(process.pid, 0)[1])


def test_a_crash_leaves_no_core_file(tmp):
    if Path("/proc/sys/kernel/core_pattern").read_text()[0] in "|/@" or not resource.getrlimit(resource.RLIMIT_CORE)[1]:
        raise unittest.SkipTest("needs core files that go to the working directory")
    assert dumps_core(subprocess.Popen(["sleep", "60"], cwd=tmp))
    with Cluster(tmp, SLOW) as cluster:
        relay = cluster.start_relay("east", "*")
        (agent,) = cluster.start_agents("node1")
        cluster.reeve("run", "*", "--async")
        eventually(lambda: agent.read("/etc/begun"), "the run has begun")
        for daemon in agent, relay, cluster.master:
            assert not dumps_core(daemon.process)
            daemon.process = None
