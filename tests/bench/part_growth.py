"""Each job at its usual size and at ten times it, and what must not grow at all."""

import contextlib
import json
import os
import shutil
import sqlite3
import statistics

from cluster import Cluster, eventually
from measures import Bench, Running, cost_of, write_workload
from part_agent import reeve_contender, set_aside
from stage import TARGET, compile_cost, master_of, settled_memory, swarm_of, timed, workload_cluster
from support import same, write_files


def record_growth(bench, measure, sizes, what):
    """measure(size, tmp) gives {(title, unit): value}."""
    small, large = (measure(size, bench.tmp / str(size)) for size in sizes)
    for title, unit in small:
        for size, values in zip(sizes, (small, large), strict=True):
            bench.record("growth", f"{size:,} {what}: {title}", unit, values[title, unit])


def bench_resources(bench: Bench) -> None:
    def measure(resources, tmp):
        target = tmp / "target"
        target.mkdir(parents=True)
        with workload_cluster(tmp, target, resources // 50, nodes=100) as cluster:
            agent = reeve_contender(cluster)
            for path in target, *agent.caches:
                set_aside(path, tmp)
            target.mkdir()
            first, *repeats = (cost_of(agent.apply) for _ in range(8))
        compiling = compile_cost(bench, cluster.site, 100)
        return {
            ("first run", "ms CPU"): 1000 * first.cpu,
            ("no-change run", "ms CPU"): 1000 * statistics.median(cost.cpu for cost in repeats),
            ("that run's peak", "MiB"): repeats[-1].peak,
            ("100 catalogs from cold", "ms CPU"): 1000 * compiling["cpu"],
            ("their peak", "MiB"): compiling["peak"],
        }

    record_growth(bench, measure, (1000, 10_000), "resources")


def bench_keys(bench: Bench) -> None:
    def measure(keys, tmp):
        site = write_workload("reeve", tmp, TARGET, nodes=200)
        with open(site / "data/common.yaml", "a") as data:
            data.writelines(f"more::key{i}: value {i}\n" for i in range(keys))
        cost = cost_of([bench.build / "tests/compiler", site, 200])
        return {("loading them, and 200 catalogs", "ms CPU"): 1000 * cost.cpu, ("peak", "MiB"): cost.peak}

    record_growth(bench, measure, (10_000, 100_000), "data keys")


def bench_nodes(bench: Bench) -> None:
    def measure(count, tmp):
        cluster = workload_cluster(tmp, classes=2, nodes=count)
        with cluster, swarm_of(bench, cluster, count, objects="shared", relays=1) as swarm:
            with master_of(cluster).cost() as cost:
                swarm.connect()
                swarm.run()
            return {("enrolling, and a W100 run each", "s CPU"): cost.cpu, ("master", "MiB"): settled_memory(cluster)}

    record_growth(bench, measure, (bench.size(1000), bench.size(10_000)), "nodes behind a relay")


# One run in ten has a state that changed, and one in a hundred a state that failed. A node runs every half hour.
MANY_RUNS = """
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {runs}),
  made AS (SELECT i, CASE WHEN i % 101 = 0 THEN 'failed' WHEN i % 11 = 0 THEN 'changed' ELSE 'ok' END AS status,
           strftime('%Y-%m-%d %H:%M:%fZ', 'now', ((i - {runs}) * 1.8) || ' seconds') AS time FROM n)
INSERT INTO run (id, node, started, received, duration_ms, status, test, cached, ok, changed, failed, skipped, lost,
                 eventful)
SELECT printf('%016x', i), printf('node%04d', i % 1000 + 1), time, time, 20, status, 0, 0, 999, status = 'changed',
       status = 'failed', 0, 0, status <> 'ok' FROM made;
INSERT INTO result SELECT key, 0, '/etc/a', 'file.managed', '/etc/a', status, NULL, 1, '', '{{}}'
  FROM run WHERE eventful;
UPDATE node SET last_run = (SELECT max(key) FROM run WHERE key > {runs} - 1000 AND +node = name);
"""


def bench_runs(bench: Bench) -> None:
    def measure(runs, tmp):
        options = ["--keep-results", "off", "--keep-size", "off"]
        with workload_cluster(tmp, classes=1, nodes=1000, master_args=options) as cluster:
            with swarm_of(bench, cluster, 1000, relays=1) as swarm:
                swarm.connect()
            cluster.master.stop()
            with contextlib.closing(sqlite3.connect(cluster.master.state / "reeve.db")) as db:
                db.executescript(
                    "PRAGMA cache_size = -2000000; PRAGMA synchronous = OFF;" + MANY_RUNS.format(runs=runs)
                )
            cluster.master.start(*cluster.master_args)
            assert len(cluster.json("results", "--failed", "--since", "1h")) > 10
            return {
                (f"`reeve {' '.join(args)}`", "ms"): [1000 * timed(cluster.reeve, *args) for _ in range(5)]
                for args in (["nodes"], ["results", "--failed", "--since", "1h"])
            }

    record_growth(bench, measure, (bench.size(1_000_000), bench.size(10_000_000)), "stored runs")
    for each in bench.measures:
        each.floor = 200


def castle_site(site, count):
    """MAGIC_CASTLE names a checkout of puppet-magic_castle whose secrets need no key, or that has them in keys/."""
    instance = {"prefix": "node", "tags": ["node"], "specs": {"cpus": 4, "ram": 8192}, "volumes": {}}
    instances = {f"node{i:04}": {**instance, "local_ip": f"10.0.{i >> 8}.{i & 255}"} for i in range(1, count + 1)}
    terraform = {"instances": instances, "data": {"domain_name": "example.org", "cluster_name": "bench"}}
    shutil.rmtree(site)
    if os.environ.get("MAGIC_CASTLE"):
        shutil.copytree(os.environ["MAGIC_CASTLE"], site, ignore=shutil.ignore_patterns("facts", ".git"))
        classes = "data/user_data/bench.yaml"
    else:
        levels = [{"name": name, "path": f"{name}.yaml"} for name in ("common", "terraform_data")]
        write_files(site, {"hiera.yaml": json.dumps({"version": 5, "hierarchy": levels})})
        classes = "data/common.yaml"
    only_hosts = "site::all: [profile::base::etc_hosts]\nsite::tags: {}\n"
    write_files(site, {classes: only_hosts, "data/terraform_data.yaml": json.dumps({"terraform": terraform})})
    return [option for key in site.glob("keys/*private*") for option in ("--pkcs7-key", key)]


def bench_hosts_file(bench: Bench) -> None:
    def measure(count, tmp):
        tmp.mkdir()
        cluster = Cluster(tmp)
        cluster.master_args = ["--no-run-on-deploy", *castle_site(cluster.site, count)]
        with cluster, swarm_of(bench, cluster, count, objects="shared", relays=1) as swarm:
            with master_of(cluster).cost() as cost:
                swarm.connect()
                objects = swarm.run()["objects"]
        return {
            ("enrolling, and a run each", "s CPU"): cost.cpu,
            ("master's peak", "MiB"): cost.peak,
            ("objects sent, for all of them", ""): objects,
        }

    record_growth(bench, measure, (bench.size(500), bench.size(5000)), "Terraform instances in each one's /etc/hosts")


def bench_creep(bench: Bench) -> None:
    """One real agent runs without a rest, while the site is edited."""
    runs, revisions, marks = bench.size(10_000), bench.size(1000), []
    with Cluster(bench.tmp, master_args=["--no-run-on-deploy"]) as cluster:
        agent = cluster.agent("node1")
        agent.start("1ms")
        cluster.await_online("node1")
        processes = {"master": master_of(cluster), "agent": Running(agent.process.pid)}
        for start, end in (0, 1), (1, 10):
            for edit in range(start * revisions // 10, end * revisions // 10):
                cluster.edit({"data/common.yaml": f"site::all: [motd]\nmotd::text: edit {edit}\n"})
                cluster.reeve("run", "node1", "--test")
            enough = f"SELECT count(*) >= {end * runs // 10} FROM runs"
            eventually(lambda enough=enough: cluster.sql(enough) == [(1,)], "it has run enough", 1800)
            cluster.reeve("pause", "node1", "--reason", "to be measured at rest")
            settled_memory(cluster)
            marks.append({name: (each.resident(), each.descriptors()) for name, each in processes.items()})
            cluster.reeve("resume", "node1")
        same(len({revision for (revision,) in cluster.sql("SELECT revision FROM runs WHERE test")}), revisions)
    for name in processes:
        for share, mark in zip((10, 1), marks, strict=True):
            title = f"The {name} after {runs // share:,} runs and {revisions // share:,} revisions"
            bench.record("creep", f"{title}: memory", "MiB", mark[name][0])
            bench.record("creep", f"{title}: descriptors", "", mark[name][1])
