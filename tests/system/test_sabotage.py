"""A quick part of make test-faults, and the proof that its checker can fail."""

import functools
import sqlite3
import sys
import unittest
from contextlib import closing

from cluster import eventually
from support import ROOT, is_sanitized, same

sys.path.append(str(ROOT / "tests/faults"))
from checker import PROMISES, breaches  # noqa: E402
from crashes import SCENARIOS, walk  # noqa: E402
from fleet import Fleet, content_of  # noqa: E402
from schedule import ordeal  # noqa: E402


def with_saboteur(trial, tmp):
    if is_sanitized():
        raise unittest.SkipTest("the saboteur and a sanitizer would replace the same functions")
    trial(tmp)


def show(fleet, agent, path, text, generation):
    """Write it until the watcher has seen it, since the agent mends it."""
    sightings = fleet.histories[agent.name].sightings[path]
    before = len(sightings)
    eventually(lambda: generation in sightings[before:] or agent.write(path, text), "the watcher has seen it")


def break_each_promise(tmp):
    with Fleet(tmp) as fleet:
        node1, node2, node3, node4 = fleet.agents
        fleet.advance()
        eventually(lambda: all(map(fleet.has_converged, fleet.agents)), "all have run")
        fleet.start_command()
        node1.write("executed", 2 * eventually(lambda: node1.read("executed"), "the command has run"))
        show(fleet, node2, "etc/small", content_of("etc/small", 0).decode(), 0)
        show(fleet, node2, "etc/large", "0000", None)
        fleet.members["node4"].link.set("cut")
        eventually(lambda: len(node4.spooled()) > 3, "reports wait")
        for path in node4.spooled()[1:3]:
            path.unlink()
        fleet.histories["node3"].damaged.add("0" * 16)
        fleet.settle(seconds=8)
        with closing(sqlite3.connect(fleet.master.state / "reeve.db")) as database, database:
            database.execute("UPDATE run SET status = 'ok' WHERE node = 'node1'")
        found = {(promise, node) for promise, node, _ in breaches(fleet.complete_histories())}
    meant = zip([each.__name__ for each in PROMISES], [node4, node1, node3, node1, node2, node2, node4], strict=True)
    same({(promise, agent.name) for promise, agent in meant} - found, set())


def cases():
    trials = {
        "schedule": functools.partial(ordeal, seed=0, count=40),
        "the_checker_can_fail": break_each_promise,
        **{f"crash/{name}": functools.partial(walk, name, i % 2 == 0, stride=7) for i, name in enumerate(SCENARIOS)},
    }
    return [(name, functools.partial(with_saboteur, trial)) for name, trial in trials.items()]
