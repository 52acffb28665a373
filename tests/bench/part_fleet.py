"""A real master with a fleet of simulated agents."""

from cluster import Cluster
from measures import Bench, Running, write_workload
from swarm import Swarm


def bench_direct(bench: Bench) -> None:
    count = bench.size(10_000)
    cluster = Cluster(bench.tmp)
    write_workload("reeve", cluster.site, "/srv/bench", nodes=count)
    with cluster, Swarm(bench.build / "tests/simulator", cluster, count) as swarm:
        swarm.connect()
        memory = Running(cluster.master.process.pid).resident()
        bench.record("fleet", f"Master with {count:,} connected agents", "MiB", memory, floor=600, aim=400)
