"""The daemons as systemd meets them. tests/hosts/units.sh has the real one."""

import os
import shlex
import signal
import socket
import subprocess

from cluster import Cluster, eventually
from support import BIN, contains, run, same, write_files


def listen(address):
    manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    manager.bind(address.replace("@", "\0"))
    manager.settimeout(60)
    return manager, os.environ | {"NOTIFY_SOCKET": address}


def test_a_reload_keeps_the_process_and_its_join_string(tmp):
    manager, environment = listen(f"@{tmp}")
    with manager, Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.spawn("reeve-agent", *agent.options, "--interval", "off", env=environment)
        same(manager.recv(64), b"READY=1")
        cluster.await_online("node1")
        agent.process.send_signal(signal.SIGHUP)
        same(manager.recv(64), b"READY=1")
        eventually(lambda: agent.log().count("connected to") == 2, "it is back")
        same(agent.process.poll(), None)


def test_an_idle_daemon_feeds_the_watchdog(tmp):
    manager, environment = listen(str(tmp / "notify"))
    with Cluster(tmp) as cluster, manager:
        cluster.master.stop()
        cluster.master.start(env=environment | {"WATCHDOG_USEC": "200000"})
        same([manager.recv(64) for _ in range(4)], [b"READY=1", *[b"WATCHDOG=1"] * 3])


def test_checking_the_settings_starts_nothing(tmp):
    write_files(tmp, {"good": f"state-dir: {tmp}/state\n", "bad": "lisen: x\n"})
    for daemon in ("reeve-master", "reeve-agent", "reeve-relay"):
        run(daemon, "--check-config", "--config", tmp / "good")
        contains(run(daemon, "--check-config", "--config", tmp / "bad", status=2).stderr, "bad:1", "'lisen'")
    assert not (tmp / "state").exists()


def test_each_line_for_the_journal_has_its_level(tmp):
    def logged(stream):
        with (tmp / "log").open("w") as log:
            named = f"{stream.stat().st_dev}:{stream.stat().st_ino}"
            subprocess.run([BIN / "reeve-relay", "--x\n<0>y"], stderr=log, env=os.environ | {"JOURNAL_STREAM": named})
        return (tmp / "log").read_text().splitlines()

    same([line[:6] for line in logged(tmp / "log")], ["<3>err", "<3><0>", "<3>Try"])
    contains(logged(tmp)[0], "reeve-relay: error: ")


def test_enable_refuses_what_would_not_reach_the_unit(tmp):
    for option in ("--interval=5m", "--once", f"--state-dir={tmp}/state"):
        refusal = run("reeve-agent", "--enable", "--join-file", "-", option, status=2).stderr
        contains(refusal, f"{option.partition('=')[0]} would not reach the unit", "/etc/reeve/agent.yaml")


def test_awaiting_readiness_starts_no_run(tmp):
    contains(run("reeve-agent", "--await-ready=1s", "--once", status=2).stderr, "takes no other option")


def test_a_token_comes_as_a_line_to_paste(tmp):
    with Cluster(tmp) as cluster:
        *command, join = shlex.split(cluster.reeve("token", "create", "--command").stdout)
        same(command, ["reeve-agent", "--enable", "--join"])
        run("reeve-agent", "--state-dir", tmp / "state", "--join", join, "--save-identity", tmp / "identity")
        contains(cluster.reeve("token", "create", "--command", "--relay", "*", status=2).stderr, "exclude each other")
