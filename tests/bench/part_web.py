"""The fleet page of a large fleet."""

import shutil
import time
import urllib.request

from browser import chromium
from measures import Bench
from stage import swarm_of, timed, workload_cluster

DRAWN = """
const done = arguments[1], look = () => document.querySelectorAll('.grid a').length == arguments[0]
    ? requestAnimationFrame(() => setTimeout(() => done(performance.now()))) : setTimeout(look, 10);
look();
"""


def bench_page(bench: Bench) -> None:
    count = bench.size(10_000)
    cluster = workload_cluster(bench.tmp, classes=1, nodes=count, master_args=["--web", "7461"])
    with cluster, swarm_of(bench, cluster, count, objects="shared", relays=4) as swarm:
        swarm.connect()
        swarm.run()
        web = cluster.json("web")

        def fetch(path):
            request = urllib.request.Request(web["url"] + path, headers={"Authorization": f"Bearer {web['token']}"})
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                return response.read()

        for path in "api/v1/fleet", "api/v1/activity", "metrics":
            bench.record("web", f"`/{path}` of {count:,} nodes", "ms", [1000 * timed(fetch, path) for _ in range(5)])
        bench.record("web", "The size of `/api/v1/fleet`", "KiB", len(fetch("api/v1/fleet")) / 1024)
        if not shutil.which("chromedriver"):
            return
        with chromium(bench.tmp / "profile") as driver:
            loads = []
            for _ in range(5):
                driver.get("about:blank")
                time.sleep(1)
                driver.get(web["link"])
                loads.append(driver.execute_async_script(DRAWN, count))
            bench.record("web", "Chromium opens the page and draws them all", "ms", loads)
            driver.save_screenshot(str(bench.build / "large-fleet.png"))
