"""A real master with a fleet of simulated agents."""

import time

from measures import Bench
from stage import edited_template, master_of, operator_waits, settled_memory, swarm_of, timed, workload_cluster


def bench_direct(bench: Bench) -> None:
    count, waits = bench.size(10_000), []
    with workload_cluster(bench.tmp, nodes=count) as cluster, swarm_of(bench, cluster, count, objects="none") as swarm:

        def storm(title, function):
            with operator_waits(cluster, waits):
                bench.record("storms", f"{count:,} agents {title}", "s", timed(function))

        storm("enrol together", swarm.connect)
        swarm.run()
        goals = {"floor": 600, "aim": 400}
        title = f"Master with {count:,} connected agents, after a run of each"
        bench.record("fleet", title, "MiB", settled_memory(cluster), **goals)
        swarm.order("fetch all")
        cluster.deploy(edited_template(cluster.site, "c02", 1))
        storm("pull a new revision, fetch what changed, and report", swarm.run)

        rates, costs, peak = [], [], master_of(cluster).peak()
        for _ in range(5):
            with master_of(cluster).cost() as cost:
                swarm.run(2)
            rates.append(2 * count / cost.wall)
            costs.append(1e6 * cost.cpu / (2 * count))
        title = "Unchanged pulls with their stored reports"
        bench.record("fleet", title, "/s", rates, floor=5000, aim=10_000, more_is_better=True)
        bench.record("fleet", "The master's CPU for one of those", "µs", costs)
        pings = [timed(cluster.reeve, "ping", "*") for _ in range(5)]
        bench.record("fleet", f"`reeve ping '*'` to {count:,} agents", "s", pings, floor=1.5, aim=0.8)
        bench.record("fleet", "The master after a new revision and all those", "MiB", settled_memory(cluster), **goals)
        bench.record("storms", "The master's peak in those two", "MiB", peak)
        swarm.age(120)
        title = "The master after two hours' keep-alives more, in which each connection is renewed twice"
        bench.record("fleet", title, "MiB", settled_memory(cluster), **goals)

        cluster.master.stop()
        swarm.until(lambda counts: counts["online"] == 0)
        start = time.perf_counter()
        cluster.master.start(*cluster.master_args)
        with operator_waits(cluster, waits):
            swarm.until(lambda counts: counts["online"] == count)
        bench.record("storms", f"{count:,} agents are back after a restart", "s", time.perf_counter() - start)
        bench.record("storms", "An operator's command during these", "ms", waits)


def bench_aged(bench: Bench) -> None:
    """libzmq's queues for a connection become resident as messages pass through them, until it is renewed."""
    count = bench.size(500)
    cluster = workload_cluster(bench.tmp, classes=1, nodes=count)
    with cluster, swarm_of(bench, cluster, count, objects="none") as swarm:
        swarm.connect()
        swarm.run(10)
        young = settled_memory(cluster)
        swarm.age(600)
        growth = 1024 * (settled_memory(cluster) - young) / count
        bench.record("fleet", "What an agent adds to it in ten hours' keep-alives", "KiB", growth)


def bench_relayed(bench: Bench) -> None:
    """The worst interval: every node has a new catalog. Then an ordinary one."""
    count = bench.size(100_000)
    cluster = workload_cluster(bench.tmp)
    cluster.edit({"inventory.yaml": "nodes:\n  'node*': {tags: [node], facts: {role: compute}}\n"})
    with cluster, swarm_of(bench, cluster, count, objects="shared", relays=4) as swarm:
        title = f"{count:,} nodes behind relays"
        bench.record("relayed", f"{title} enrol", "s", timed(swarm.connect))
        goals = {"floor": 1800}
        bench.record("relayed", "They each pull a new catalog, fetch it and report", "s", timed(swarm.run), **goals)
        bench.record("relayed", "They each pull an unchanged one and report", "s", timed(swarm.run), **goals)
        assert cluster.sql("SELECT count(*) FROM runs")[0][0] == 2 * count
        bench.record("relayed", "The master's peak", "MiB", master_of(cluster).peak())
