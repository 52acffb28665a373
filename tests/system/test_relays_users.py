"""A master, a relay and an agent on one host, each under a uid of its own that has no account."""

import functools
import itertools
import os
import shutil
import subprocess
import unittest

from cluster import Cluster, eventually
from support import BIN, contains, run, same

UIDS = {"reeve-master": 61011, "reeve-relay": 61012, "reeve-agent": 61013}


def user(uid):
    return {"user": uid, "group": uid, "extra_groups": []}


def owners_and_modes(top):
    found = {}
    for path in top, *top.rglob("*"):
        try:
            status = path.lstat()
        except FileNotFoundError:
            continue  # a running daemon's draft
        found[path] = (status.st_uid, status.st_gid, status.st_mode)
    return found


def last_changes(top):
    return {path: path.lstat().st_ctime_ns for path in (top, *top.rglob("*"))}


def confine(daemon, program, bin_dir):
    """Give it a home in which it makes its own state directory. The build may be where only root can look."""
    os.chown(daemon.state.parent, UIDS[program], UIDS[program])
    daemon.spawn = functools.partial(daemon.spawn, executable=bin_dir / program, umask=0, **user(UIDS[program]))
    return daemon


def test_one_host_three_users(tmp):
    if os.geteuid() != 0:
        raise unittest.SkipTest("needs root")
    tmp.chmod(0o755)
    for program in UIDS:
        shutil.copy(BIN / program, tmp)
    cluster = Cluster(tmp)
    master = confine(cluster.master, "reeve-master", tmp)
    with cluster:
        relay = confine(cluster.relay("host1", cluster.token("--relay", "*")), "reeve-relay", tmp)
        relay.start()
        eventually(cluster.relay_list, "the relay has joined")
        agent = confine(cluster.agent("host1", cluster.token("--via", "host1")), "reeve-agent", tmp)
        os.chown(agent.root / "etc", UIDS["reeve-agent"], UIDS["reeve-agent"])
        agent.start()
        cluster.await_online("host1")
        same(cluster.statuses("run", "R@host1"), {"host1": "changed"})
        daemons = dict(zip(UIDS, (master, relay, agent), strict=True))
        before = {daemon: owners_and_modes(daemon.state) for daemon in daemons.values()}

        for order in itertools.permutations(daemons.values()):
            for daemon in order:
                daemon.stop()
            for daemon in order:
                daemon.start()
            cluster.await_online("host1")
            same(cluster.statuses("run", "*"), {"host1": "ok"})
            for program, daemon in daemons.items():
                for path, now in owners_and_modes(daemon.state).items():
                    same((path, now), (path, before[daemon].get(path, now)))
                    same((path, now[:2], now[2] & 0o077), (path, (UIDS[program],) * 2, 0))

        for daemon in agent, relay, master:
            daemon.stop()
        listen = ["--listen", "127.0.0.1:0"]
        commands = {
            master: [["--site", cluster.site, *listen]],
            relay: [listen, ["--scrub"]],
            agent: [["--root", agent.root, "--once"], ["--scrub"]],
        }
        for program, daemon in daemons.items():
            keys = list((daemon.state / "keys").glob("*.key"))
            assert len(keys) >= 2
            for uid in UIDS.values():
                readable = [subprocess.run(["test", "-r", key], **user(uid)).returncode == 0 for key in keys]
                same(readable, [uid == UIDS[program]] * len(keys))

            untouched = last_changes(daemon.state)
            for uid, args in itertools.product({0, *UIDS.values()} - {UIDS[program]}, commands[daemon]):
                refusal = run(tmp / program, "--state-dir", daemon.state, *args, status=2, **user(uid)).stderr
                contains(refusal, f"it belongs to uid {UIDS[program]}, and this program runs as uid {uid}")
            same(last_changes(daemon.state), untouched)
