"""One real agent beside the peers."""

import os
import signal
import socket
import stat
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from cluster import eventually
from measures import REEVE, Bench, Running, cost_of
from peers import NODE, PEERS, Contender, is_chosen
from stage import workload_cluster
from support import BIN, same

# Of CFEngine's CPU time, which is the best peer's: the shares that are the floor and the aim.
GOALS = {"First W1000 run": (1 / 3, 1 / 10), "No-change W1000 run": (1 / 20, 1 / 40)}
RESIDENT_RUNS = 50


def tree_of(top):
    """Links have no mode, and CFEngine gives them no owner."""
    tree = {}
    for path in top.rglob("*"):
        status = path.lstat()
        content = path.read_bytes() if stat.S_ISREG(status.st_mode) else None
        tree[path] = os.readlink(path) if path.is_symlink() else (status.st_mode, status.st_uid, content)
    return tree


def set_aside(path, tmp):
    """To delete it would slow the next run, since ext4 searches past inodes that were freed a moment ago."""
    if path.exists():
        path.rename(Path(tempfile.mkdtemp(dir=tmp)) / "old")


def reeve_contender(cluster):
    state = cluster.tmp / "agent"
    command = [BIN / "reeve-agent", "--state-dir", state, "--name", NODE, "--join", cluster.token()]
    cost_of([*command, "--once"])
    caches = [state / name for name in ("catalog", "objects", "enforced", "managed", "settled", "stamps")]
    return Contender(REEVE, [*command, "--once"], caches, 9, command, repeats=4)


def take_turn(bench, contender, target, costs):
    """A first run, and those after it. Returns the tree that they leave."""
    for path in target, *contender.caches:
        set_aside(path, bench.tmp)
    target.mkdir()
    os.sync()
    costs["First"].append(cost_of(contender.apply, **contender.options))
    tree = tree_of(target)
    costs["No-change"] += [cost_of(contender.apply, **contender.options) for _ in range(contender.repeats)]
    same(tree_of(target), tree)
    return tree


def record_runs(bench, who, size, costs_by_kind):
    for kind, costs in costs_by_kind.items():
        table, run = f"agent-{size}", f"{kind} {size} run"
        bench.record(table, f"{run}: CPU", "ms", [1000 * cost.cpu for cost in costs], headline=run in GOALS, who=who)
        bench.record(table, f"{run}: wall time", "ms", [1000 * cost.wall for cost in costs], who=who)
        bench.record(table, f"{run}: peak memory", "MiB", [cost.peak for cost in costs], who=who)


def set_goals(bench):
    for run, shares in GOALS.items():
        found = {each.who: each for each in bench.measures if each.title == f"{run}: CPU"}
        if "CFEngine" in found:
            found[REEVE].floor, found[REEVE].aim = (share * found["CFEngine"].median for share in shares)


def peers_in(tmp, target, classes):
    for peer in [each for each in PEERS if is_chosen(each.__name__)]:
        (tmp / peer.__name__).mkdir()
        if contender := peer(tmp / peer.__name__, target, classes):
            yield contender


def runs_of(bench, classes):
    """They take turns, since the speed of a shared machine drifts."""
    target, size, tree = bench.tmp / "target", f"W{50 * classes}", None
    target.mkdir()
    with workload_cluster(bench.tmp / "reeve", target, classes) as cluster:
        contenders = [reeve_contender(cluster), *peers_in(bench.tmp, target, classes)]
        costs = {each.name: {"No-change": [], "First": []} for each in contenders}
        for turn in range(max(each.turns for each in contenders)):
            for contender in (each for each in contenders if turn < each.turns):
                left = take_turn(bench, contender, target, costs[contender.name])
                assert left == (tree := tree or left), f"{contender.name} leaves another tree"
    same(len(tree), 50 * classes)
    for who, costs_by_kind in costs.items():
        record_runs(bench, who, size, costs_by_kind)
    set_goals(bench)


def bench_w1000(bench: Bench) -> None:
    runs_of(bench, 20)


def bench_w100(bench: Bench) -> None:
    runs_of(bench, 2)


def family_of(pid):
    children = [
        child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]
    living = [child for child in children if "VmRSS" in Path(f"/proc/{child}/status").read_text()]
    return [Running(int(pid)), *(each for child in living for each in family_of(child))]


def wake_ups(process):
    threads = [Running(int(task)) for task in os.listdir(f"/proc/{process.pid}/task")]
    return sum(thread.status("voluntary_ctxt_switches") for thread in threads)


def bench_idle(bench: Bench) -> None:
    """All idle side by side for two minutes, Reeve after its runs. The peers have no server."""
    target, daemons = bench.tmp / "target", {}
    target.mkdir()
    with workload_cluster(bench.tmp / "reeve", target) as cluster:
        try:
            for each in reeve_contender(cluster), *peers_in(bench.tmp, target, 20):
                quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
                daemons[each.name] = subprocess.Popen([*map(str, each.daemon)], **quiet, **each.options)
            cluster.await_online(NODE)
            for _ in range(3):
                cluster.reeve("run", NODE)
            agent = Running(daemons[REEVE].pid)
            with agent.cost() as cost:
                for _ in range(RESIDENT_RUNS):
                    cluster.reeve("run", NODE)
            title = f"No-change W1000 run of an agent that stays connected: CPU, as the mean of {RESIDENT_RUNS}"
            bench.record("idle", title, "ms", 1000 * cost.cpu / RESIDENT_RUNS)
            time.sleep(65)  # those runs wore its connection, and the next one has other threads
            before, seconds = wake_ups(agent), 125 * bench.scale
            time.sleep(seconds)
            for who, daemon in daemons.items():
                memory = sum(process.resident() for process in family_of(daemon.pid))
                goals = {"floor": 7, "aim": 6, "headline": True} if who == REEVE else {}
                bench.record("idle", "Idle agent: resident memory", "MiB", memory, who=who, **goals)
            bench.record("idle", "Of Reeve's, what no other process can share", "MiB", agent.status("RssAnon") / 1024)
            title = f"Its threads' wake-ups in {seconds:.0f} s, which hold two keep-alives"
            bench.record("idle", title, "", wake_ups(agent) - before)
        finally:
            for daemon in daemons.values():
                os.killpg(daemon.pid, signal.SIGKILL)
                daemon.wait()


class Meter:
    """Passes one connection on to a port, and counts its bytes in both directions."""

    def __init__(self, port):
        self.listener, self.counts = socket.create_server(("127.0.0.1", 0)), [0, 0]
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.serve, args=[port], daemon=True).start()

    def serve(self, port):
        near, far = self.listener.accept()[0], socket.create_connection(("127.0.0.1", port))
        threading.Thread(target=self.copy, args=[far, near, 1], daemon=True).start()
        self.copy(near, far, 0)

    def copy(self, source, sink, direction):
        while data := source.recv(1 << 16):
            self.counts[direction] += len(data)
            sink.sendall(data)


def bench_wire(bench: Bench) -> None:
    target, totals = bench.tmp / "target", []
    target.mkdir()
    with workload_cluster(bench.tmp / "reeve", target) as cluster:
        meter, command = Meter(cluster.master.port), reeve_contender(cluster).daemon
        options = ["--interval", "1s", "--upstream", f"127.0.0.1:{meter.port}"]
        with subprocess.Popen([*map(str, command), *options], stderr=subprocess.DEVNULL) as agent:
            for runs in range(2, 8):
                eventually(lambda runs=runs: cluster.sql("SELECT count(*) FROM runs") == [(runs,)], "it has run")
                time.sleep(0.1)
                totals.append(sum(meter.counts))
            agent.terminate()
    sizes = [later - earlier for earlier, later in zip(totals, totals[1:], strict=False)]
    bench.record(
        "idle", "Bytes in the TCP stream for an unchanged pull and its report", "", sizes, floor=2048, aim=1024
    )
