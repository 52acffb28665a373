"""What several parts set up."""

import json
import threading
import time
from contextlib import contextmanager

from cluster import Cluster
from measures import Running, cost_of, write_workload
from swarm import Swarm

TARGET = "/srv/bench"


def workload_cluster(tmp, target=TARGET, classes=20, nodes=1, master_args=()):
    """A master, not yet started, that serves the workload and starts no runs of its own."""
    tmp.mkdir(exist_ok=True)
    cluster = Cluster(tmp, master_args=["--no-run-on-deploy", *master_args])
    for example in cluster.site.glob("classes/*"):
        example.unlink()
    write_workload("reeve", cluster.site, target, classes, nodes)
    return cluster


def swarm_of(bench, cluster, count, **options):
    return Swarm(bench.build / "tests/simulator", cluster, count, **options)


def master_of(cluster):
    return Running(cluster.master.process.pid)


def settled_memory(cluster):
    """The master gives back what a storm took within ten seconds."""
    time.sleep(11)
    return master_of(cluster).resident()


def compile_cost(bench, site, count):
    """{cpu, distinct, hashing} from compiler.c, and its peak memory."""
    cost = cost_of([bench.build / "tests/compiler", site, count])
    return {**json.loads(cost.stdout), "peak": cost.peak}


def edited_template(site, name, mark):
    """The files of an edit to one class's template."""
    path = f"classes/{name}/files/app.conf.jinja"
    return {path: (site / path).read_text() + f"edit = {mark}\n"}


def timed(function, *args, **options):
    start = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - start


@contextmanager
def operator_waits(cluster, waits):
    """Meanwhile an operator asks the master something five times a second. Adds each wait to waits, in ms."""
    done = threading.Event()

    def ask():
        while not done.wait(0.2):
            waits.append(1000 * timed(cluster.reeve, "token", "list"))

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
