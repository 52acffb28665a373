"""Catalogs and plans."""

import itertools
import json
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path

from cluster import eventually
from measures import Bench, Running, write_workload
from peers import ROLE, is_chosen
from stage import TARGET, compile_cost, swarm_of, workload_cluster
from support import same, write_files

RATE = "Distinct W1000 catalogs compiled, signed and sealed, per core"
PUPPETSERVER = Path("/etc/puppet/puppetserver")


def puppetserver_command(home):
    """With no certificates, and without the service that looks for updates."""
    write_workload("puppet", home / "code/environments/production", TARGET)
    services = (PUPPETSERVER / "services.d/bootstrap.cfg").read_text().splitlines()
    services = [line for line in services if "analytics" not in line]
    services += [
        "puppetlabs.services.ca.certificate-authority-disabled-service/certificate-authority-disabled-service",
        "puppetlabs.trapperkeeper.services.watcher.filesystem-watch-service/filesystem-watch-service",
    ]
    ruby = {f"server-{name}-dir": str(home / name) for name in ("conf", "code", "var", "run", "log")}
    ruby |= {"ruby-load-path": ["/usr/lib/puppetserver/ruby/vendor_ruby"], "gem-home": str(home / "gems")}
    ruby |= {"gem-path": ["/usr/lib/puppetserver/vendored-jruby-gems"], "max-active-instances": 1}
    rule = {"match-request": {"path": "/", "type": "path"}, "allow-unauthenticated": True, "sort-order": 1, "name": "a"}
    settings = {
        "jruby-puppet": ruby,
        "webserver": {"host": "127.0.0.1", "port": 8140},
        "authorization": {"version": 1, "rules": [rule]},
        "product": {"check-for-updates": False},
        "metrics": {"server-id": "bench"},
    }
    write_files(home, {"services.cfg": "\n".join(services), "conf.d/server.json": json.dumps(settings)})
    shutil.copy(PUPPETSERVER / "conf.d/web-routes.conf", home / "conf.d")
    java = ["java", "-Xmx1g", "-Djruby.lib=/usr/share/jruby/lib", "-jar", "/usr/share/puppetserver/puppetserver.jar"]
    return [*java, "--config", home / "conf.d", "--bootstrap-config", home / "services.cfg"]


def puppet_catalog(node):
    asked = {"certname": node, "environment": "production", "persistence": {"facts": False, "catalog": False}}
    asked |= {"facts": {"values": {"role": ROLE, "path": "/bin"}}, "trusted_facts": {"values": {"certname": node}}}
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    request = urllib.request.Request("http://127.0.0.1:8140/puppet/v4/catalog", json.dumps(asked).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        return json.load(answer)["catalog"]


def puppetserver_answers():
    try:
        return puppet_catalog("first")
    except OSError:
        time.sleep(1)
        return None


def puppetserver_rates(home):
    """After 24 catalogs, in which the JVM warms up. It neither signs nor seals."""
    names, rates = (f"node{i}" for i in itertools.count()), []
    with (
        open(home / "log.txt", "w") as log,
        subprocess.Popen(puppetserver_command(home), stdout=log, stderr=log) as java,
    ):
        try:
            eventually(lambda: java.poll() is not None or puppetserver_answers(), "it is up", 100)
            assert java.poll() is None, (home / "log.txt").read_text()[-3000:]
            for _ in range(4 + 3):
                with Running(java.pid).cost() as cost:
                    catalogs = [puppet_catalog(next(names)) for _ in range(6)]
                same(sum(each["type"] in ("File", "Exec") for each in catalogs[-1]["resources"]), 1000)
                rates.append(len(catalogs) / cost.cpu)
        finally:
            java.kill()
    return rates[-3:]


def bench_catalogs(bench: Bench) -> None:
    count = bench.size(2000)
    site = write_workload("reeve", bench.tmp / "site", TARGET, nodes=count)
    costs = [compile_cost(bench, site, count) for _ in range(7)]
    same({cost["distinct"] for cost in costs}, {count})
    rates = [count / cost["cpu"] for cost in costs]
    bench.record("compile", RATE, "/s", rates, floor=500, aim=2000, more_is_better=True, headline=True)
    bench.record("compile", "BLAKE2b on that core", "MB/s", [cost["hashing"] / 1e6 for cost in costs])
    if PUPPETSERVER.exists() and is_chosen("puppetserver"):
        bench.record("compile", RATE, "/s", puppetserver_rates(bench.tmp), who="puppetserver")


def bench_plan(bench: Bench) -> None:
    """The edit is to a template that names the node, so no two nodes have the same file."""
    count, path, times = bench.size(10_000), "classes/c01/files/app.conf.jinja", []
    cluster = workload_cluster(bench.tmp, nodes=count, master_args=["--no-auto-deploy"])
    with cluster, swarm_of(bench, cluster, count, objects="none", relays=1) as swarm:
        swarm.connect()
        swarm.run()
        original = (cluster.site / path).read_text()
        for edit in range(3):
            cluster.edit({path: f"{original}edit = {edit}\n"})
            start = time.perf_counter()
            plan = cluster.json("plan", timeout=600)
            times.append(time.perf_counter() - start)
            same([len(group["nodes"]) for group in plan["groups"]], [count])
    bench.record("compile", f"`reeve plan` of {count:,} W1000 nodes after a template edit", "s", times, floor=30, aim=5)
