"""Each piece of work that writes durably, with its Nth system call failing or fatal, for every N in turn."""

import contextlib
import itertools
import shutil
import subprocess
import tempfile
from pathlib import Path

from checker import NodeHistory, breaches
from cluster import Cluster, eventually
from fleet import LINES, content_of, look_at, site_of
from msgpack import unpackb
from saboteur import Saboteur
from support import BIN, contains, reeve, run, same


class Trap(Saboteur):
    def __init__(self, tmp, point, fatal):
        super().__init__(tmp / "orders", tmp)
        self.point, self.fatal, self.sprang = point, fatal, False

    @contextlib.contextmanager
    def armed(self):
        self.orders.countdown, self.orders.fatal = self.point, self.fatal
        yield
        self.sprang, self.orders.countdown = self.orders.countdown <= 0, 0

    def attempt(self, program, *args):
        """Whether it says that it has succeeded."""
        done = subprocess.run([BIN / program, *map(str, args)], capture_output=True, timeout=120, **self.options)
        assert done.returncode in (0, 1, 2, 3, -9), done
        return done.returncode == 0

    def once(self, agent, *args):
        return self.attempt("reeve-agent", "--state-dir", agent.state, *agent.options, "--once", *args)


def converged(agent, generation):
    return all(agent.read(path) == content_of(path, generation).decode() for path in LINES)


def recovers(cluster, agent, trap, generation, claimed):
    history = NodeHistory()
    assert not claimed or converged(agent, generation), "it said that all was well"
    look_at(agent, history)
    history.converged = trap.once(agent) and converged(agent, generation)
    history.drafts, history.stored = list(trap.drafts()), cluster.json("sql", "SELECT * FROM runs")
    same(breaches({agent.name: history}), [])
    same(sorted(path.name for path in (agent.root / "etc").iterdir()), sorted(Path(path).name for path in LINES))


def agent_joins(tmp, trap):
    with Cluster(tmp, site_of(0)) as cluster:
        agent = cluster.agent("login1")
        with trap.armed():
            claimed = trap.once(agent)
        recovers(cluster, agent, trap, 0, claimed)


def agent_takes_a_new_catalog(tmp, trap):
    with Cluster(tmp, site_of(0)) as cluster:
        agent = cluster.agent("login1")
        assert trap.once(agent)
        cluster.reeve("key", "rotate")
        cluster.deploy(site_of(1))
        with trap.armed():
            claimed = trap.once(agent)
        recovers(cluster, agent, trap, 1, claimed)


def agent_takes_a_job(tmp, trap):
    with Cluster(tmp) as cluster:
        (agent,) = cluster.start_agents("login1")
        agent.stop()
        cluster.reeve("exec", "login1", "--async", "--", "sh", "-c", "echo ran >>executed")

        def is_over():
            return cluster.sql("SELECT pending FROM jobs") == [(0,)]

        with trap.armed():
            agent.spawn("reeve-agent", *agent.options, "--interval", "off", **trap.options)
            eventually(lambda: trap.orders.countdown <= 0 or is_over(), "the job is over")
            agent.process.terminate()
            agent.process.wait(60)
        agent.start()
        eventually(is_over, "the job is over")
        cluster.await_online("login1")
        succeeded = cluster.sql("SELECT succeeded FROM jobs") == [(1,)]
        assert agent.read("executed") in ["ran\n", *([] if succeeded else [None])]


def master_starts(tmp, trap):
    cluster = Cluster(tmp, site_of(0))
    with trap.armed(), contextlib.suppress(AssertionError):
        cluster.master.start(**trap.options)
    cluster.master.kill()
    with cluster:
        agent = cluster.agent("login1")
        agent.once()
        assert converged(agent, 0)


def master_is_told(*command, then):
    """then gets the cluster, and holds if the command has had its effect."""

    def scenario(tmp, trap):
        with Cluster(tmp, site_of(0), ["--no-auto-deploy", "--no-run-on-deploy"]) as cluster:
            cluster.master.stop()
            cluster.master.start(*cluster.master_args, **trap.options)
            agent = cluster.agent("login1")
            agent.once()
            cluster.agent("login2").once()
            cluster.edit(site_of(1))
            with trap.armed():
                asked = [BIN / "reeve", *command, "--state-dir", cluster.master.state]
                with subprocess.Popen(asked, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as operator:
                    eventually(lambda: operator.poll() is not None or cluster.master.process.poll(), "it has answered")
                    operator.kill()
                cluster.master.kill()
            cluster.master.start(*cluster.master_args)
            agent.once()
            assert operator.returncode != 0 or then(cluster), "it was acknowledged, and is forgotten"
            assert converged(agent, 0) or converged(agent, 1)

    return scenario


def has_rotated(cluster):
    return unpackb((cluster.master.state / "keys/list").read_bytes()[96:].partition(b"\0")[2])["number"] > 1


def master_enrols_and_stores(tmp, trap):
    with Cluster(tmp, site_of(0)) as cluster:
        agent, witness = cluster.agent("login1"), Trap(tmp / "master", 0, False)
        cluster.master.stop()
        cluster.master.start(**trap.options)
        with trap.armed():
            agent.spawn("reeve-agent", *agent.options, "--once", **witness.options)
            eventually(lambda: agent.process.poll() is not None or trap.orders.countdown <= 0, "the run is over")
            agent.kill()
            cluster.master.kill()
        cluster.master.start()
        recovers(cluster, agent, witness, 0, claimed=False)


def relay_joins_and_caches(tmp, trap):
    with Cluster(tmp, site_of(0)) as cluster:
        relay = cluster.relay("east", cluster.token("--relay", "*"))

        def is_online():
            return cluster.relay_list().get("east", {}).get("online")

        agent = None
        with trap.armed():
            with contextlib.suppress(AssertionError):
                relay.start(**trap.options)
            if eventually(lambda: is_online() or relay.process.poll(), "it has joined") is True:
                agent = cluster.agent("login1", cluster.token("--via", "east"))
                agent.start(interval="1h")
                eventually(lambda: converged(agent, 0) or relay.process.poll(), "it has served")
                agent.kill()
            relay.kill()
        eventually(lambda: not is_online(), "it is gone")
        relay.start()
        eventually(is_online, "it is back")
        agent = cluster.agent("login2", cluster.token("--via", "east"))
        agent.once()
        assert converged(agent, 0)


def export_is_renewed(tmp, trap):
    with Cluster(tmp, site_of(0)) as cluster:
        agent, share = cluster.agent("login1"), tmp / "share"
        agent.once()
        share.mkdir()
        cluster.reeve("export", "login1", share)
        cluster.deploy(site_of(1))
        with trap.armed():
            claimed = trap.attempt("reeve", "export", "login1", share, "--state-dir", cluster.master.state)
        for last in claimed, True:
            for path in (agent.state / "objects").iterdir():
                path.unlink()
            run("reeve-agent", "--state-dir", agent.state, *agent.options, "--once", "--from", share)
            assert converged(agent, 1) or (not last and converged(agent, 0))
            cluster.reeve("export", "login1", share)


def backup_is_taken_and_restored(tmp, trap):
    with Cluster(tmp, site_of(0)) as cluster:
        agent, file, master = cluster.agent("login1"), tmp / "backup", cluster.master
        agent.once()
        cluster.reeve("backup", file)
        with trap.armed():
            trap.attempt("reeve", "backup", file, "--state-dir", master.state)
            master.stop()
            master.state = tmp / "restored"
            restored = trap.attempt("reeve", "restore", file, "--state-dir", master.state)
        mark = master.state / "format"
        if not restored and not (mark.exists() and "master" in mark.read_text()):
            if mark.exists():
                options = "--site", cluster.site, "--state-dir", master.state, "--listen", "127.0.0.1:0"
                contains(run("reeve-master", *options, status=2).stderr, "unfinished")
            shutil.rmtree(master.state, ignore_errors=True)
            reeve("restore", file, "--state-dir", master.state)
        master.start()
        agent.once()
        same(cluster.sql("SELECT count(*) FROM runs"), [(2,)])


SCENARIOS = {
    **{each.__name__: each for each in (agent_joins, agent_takes_a_new_catalog, agent_takes_a_job, master_starts)},
    "master_deploys": master_is_told("deploy", then=lambda cluster: converged(cluster.agents[0], 1)),
    "master_rotates": master_is_told("key", "rotate", then=has_rotated),
    "master_revokes": master_is_told("key", "revoke", "login2", then=lambda cluster: cluster.agents[1].once(status=2)),
    **{each.__name__: each for each in (master_enrols_and_stores, relay_joins_and_caches, export_is_renewed)},
    "backup_is_taken_and_restored": backup_is_taken_and_restored,
}


def walk(name, fatal, tmp, stride=1):
    """Returns how many points it has tried."""
    for tried, point in enumerate(itertools.count(1 + stride // 2, stride)):
        with tempfile.TemporaryDirectory(dir=tmp) as scratch:
            trap = Trap(Path(scratch), point, fatal)
            try:
                SCENARIOS[name](Path(scratch), trap)
            except Exception as problem:
                problem.add_note(f"in {name}, where call {point} {'was fatal' if fatal else 'failed'}")
                raise
            if not trap.sprang:
                assert tried > 0, "the saboteur saw no write"
                return tried
