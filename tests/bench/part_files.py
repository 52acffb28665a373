"""A large file, from the master through a relay to an agent."""

import filecmp
import os
import time

from cluster import Cluster, eventually
from measures import Bench, Running, cost_of
from stage import master_of
from support import BIN, same

SITE = {
    "data/common.yaml": "site::all: [large]\n",
    "classes/large.sls": "/etc/large:\n  file.managed: [source: 'salt://large']\n",
}


def bench_large(bench: Bench) -> None:
    cluster, megabytes = Cluster(bench.tmp, SITE, ["--no-run-on-deploy"]), bench.size(1000)
    source, pieces = cluster.site / "classes/large", -(-megabytes * 10**6 // 2**18)
    with open(source, "wb") as file:
        for _ in range(megabytes):
            file.write(os.urandom(10**6))
    with cluster:
        relay = cluster.start_relay("rack", "node*", "--cache-size", "2G")
        agent = cluster.agent("node1", cluster.token("--via", "rack"))
        once = [BIN / "reeve-agent", "--state-dir", agent.state, *agent.options, "--once"]

        def served():
            cluster.reeve("ping", "node1", status=3)  # by when the relay's counts have come up
            counts = cluster.relay_list()["rack"]
            return counts["cache_hits"] + counts["cache_misses"]

        agent.start("1h")
        cache = agent.state / "objects"
        eventually(lambda: cache.exists() and len(os.listdir(cache)) > pieces // 2, "half is there", 600)
        peak = Running(agent.process.pid).peak()
        agent.kill()
        rest = cost_of(once)
        assert filecmp.cmp(source, agent.root / "etc/large", shallow=False)
        sent = served()

        cluster.deploy({"classes/large.sls": SITE["classes/large.sls"] + "/etc/other: file.managed\n"})
        cost_of(once)
        again = served() - sent
        same(again, 1)  # the class
        time.sleep(1)
        quiet = [cost_of(once).cpu for _ in range(4)][1:]

        peaks = {"master": master_of(cluster).peak(), "relay": Running(relay.process.pid).peak()}
        for name, value in {**peaks, "agent": max(peak, rest.peak)}.items():
            bench.record("files", f"A file of {megabytes:,} MB: the {name}'s peak", "MiB", value, floor=64)
        bench.record(
            "files", f"Of its {pieces:,} pieces, those sent twice after a kill half way", "", sent - pieces - 1
        )
        bench.record("files", "Those sent again when its class changes", "", again - 1)
        bench.record("files", "A no-change run with it: CPU", "ms", [1000 * cpu for cpu in quiet])
