"""The faults, and a seeded schedule of them. A fault is a generator: it strikes, yields, and is over when resumed."""

import errno
import heapq
import random
import time
from collections import Counter

from checker import breaches
from fleet import Fleet
from msgpack import unpackb
from saboteur import CHECKSUM_BYTES
from support import contains, run, write_files
from wire import digest


def kill(fleet, member, draw):
    member.held_down = True
    member.daemon.process.kill()
    member.daemon.process.wait()
    yield
    member.held_down = False


def kill_in_a_run(fleet, member, draw):
    fleet.advance()
    deadline = time.monotonic() + 1
    while not (member.daemon.state / "spool/draft").exists() and time.monotonic() < deadline:
        time.sleep(0.001)
    yield from kill(fleet, member, draw)


def link_fault(state):
    def fault(fleet, member, draw):
        member.link.set(state)
        yield
        member.link.set("up")

    return fault


def disk_fault(errnum, scope):
    def fault(fleet, member, draw):
        orders, member.may_give_up = member.saboteur.orders, True
        orders.scope, orders.errnum = bytes(scope(member.daemon.state)), errnum
        yield
        orders.errnum = 0

    return fault


def clock_jump(fleet, member, draw):
    member.saboteur.orders.clock_offset = draw.choice([-1, 1]) * draw.choice([5, 600, 3 * 86400])
    yield
    member.saboteur.orders.clock_offset = 0


def spoil(path, draw):
    with open(path, "r+b") as file:
        data = file.read() or b"\0"
        at = draw.randrange(len(data))
        file.seek(at)
        file.truncate() if draw.random() < 0.3 else file.write(bytes([data[at] ^ 1 << draw.randrange(8)]))


def cache_of(daemon):
    return sorted([*daemon.state.glob("catalog"), *daemon.state.glob("objects/*")])


def damaged_cache(fleet, member, draw):
    spoil(draw.choice(cache_of(member.daemon)), draw)
    yield


def old_cache(fleet, member, draw):
    """The cache of the last such fault comes back while there is no master to ask."""
    state, old = member.daemon.state, getattr(member, "old_cache", {})
    member.old_cache = {path.relative_to(state): path.read_bytes() for path in cache_of(member.daemon)}
    member.link.set("cut")
    write_files(state, old)
    yield
    member.link.set("up")


def damaged_spool(fleet, member, draw):
    member.link.set("cut")
    yield
    member.link.set("up")
    history = fleet.histories[member.daemon.name]
    path = draw.choice([path for path in member.daemon.spooled() if "command" not in readable(path)])
    history.damaged.add(readable(path)["run"])
    spoil(path, draw)


def readable(path):
    """One that is damaged already is passed over, like a command's."""
    data = path.read_bytes()
    body, checksum = data[:-CHECKSUM_BYTES], data[-CHECKSUM_BYTES:]
    return unpackb(body) if digest(body)[:CHECKSUM_BYTES] == checksum else {"command": None}


def damaged_database(fleet, member, draw):
    """The master must say so and not start, until its operator has put the files back."""
    killing, state = kill(fleet, member, draw), member.daemon.state
    next(killing)
    good = {path.name: path.read_bytes() for path in state.glob("reeve.db*")}
    data = good["reeve.db"]
    for name in good:
        (state / name).unlink()
    write_files(state, {"reeve.db": draw.choice([b"", b"?" + data[1:], data[:100] + draw.randbytes(len(data) - 100)])})
    contains(run(*member.command, "--state-dir", state, status=2).stderr, "the database is damaged")
    for path in state.glob("reeve.db*"):
        path.unlink()
    write_files(state, good)
    yield
    next(killing, None)


AGENTS = ["node1", "node2", "node3", "node4"]
LINKED = [*AGENTS, "east"]
ALL = [*LINKED, "master"]
FAULTS = {
    "kill -9 of the master": (kill, ["master"]),
    "kill -9 of the relay": (kill, ["east"]),
    "kill -9 of an agent": (kill_in_a_run, AGENTS),
    "cut link": (link_fault("cut"), LINKED),
    "stalled link": (link_fault("stalled"), LINKED),
    "slow link": (link_fault("slow"), LINKED),
    "full disk": (disk_fault(errno.ENOSPC, lambda state: state.parent), ALL),
    "read-only state": (disk_fault(errno.EROFS, lambda state: state), ALL),
    "clock jump": (clock_jump, ALL),
    "damaged cache": (damaged_cache, LINKED),
    "old cache": (old_cache, AGENTS),
    "damaged spool": (damaged_spool, AGENTS),
    "damaged database": (damaged_database, ["master"]),
}


def step(fault):
    """False if the fault found nothing to strike, or the file was gone by then."""
    try:
        next(fault, None)
    except (FileNotFoundError, IndexError):
        return False
    return True


def inflict(fleet, seed, count):
    """The seed fixes the faults and the work, but not how the programs' steps fall between them."""
    struck, running = Counter(), []

    def pass_time(seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            while running and running[0][0] <= time.monotonic():
                _, _, kind, fault = heapq.heappop(running)
                struck[kind] += step(fault)
            fleet.tend()
            time.sleep(0.01)

    for number in range(3 * count):
        draw = random.Random(f"{seed}/{number}")
        # The master's faults stop all nodes, so a member is drawn first.
        name = draw.choice(ALL)
        kind = draw.choice([kind for kind, (_, victims) in FAULTS.items() if name in victims])
        draw.choice([fleet.advance, fleet.start_command, lambda: fleet.try_job("run"), list, list])()
        pass_time(draw.uniform(0, 0.5))
        while any(busy == name for _, busy, *_ in running):
            pass_time(0.02)
        fault = FAULTS[kind][0](fleet, fleet.members[name], draw)
        if step(fault):
            heapq.heappush(running, (time.monotonic() + draw.choice([0, 0.1, 0.5, 0.5, 1, 1, 6]), name, kind, fault))
        if struck.total() >= count:
            break
    while running:
        pass_time(0.02)
    return struck


def ordeal(tmp, seed, count):
    """Fails on any breach. Returns how many there were of each kind of fault, and of runs."""
    try:
        with Fleet(tmp) as fleet:
            tally = inflict(fleet, seed, count)
            fleet.settle(seconds=180)
            histories = fleet.complete_histories()
            assert not (found := breaches(histories)), "\n".join(map(": ".join, found))
    except Exception as problem:
        problem.add_note(f"to try it again: make test-faults SEEDS={seed} FAULTS={count}")
        raise
    rows = [row for node in histories.values() for row in node.stored]
    tally["runs"], tally["commands"] = len(rows), sum(len(node.executed) for node in histories.values())
    tally["interrupted runs"] = sum("interrupted" in (row["error"] or "") for row in rows)
    tally["reports lost to damage"] = sum(row["lost"] for row in rows)
    return tally
