"""Simulated agents, in as many processes as they need, driven as one."""

import json
import subprocess
import time
from collections import Counter

DIRECT_PER_PROCESS = 2500


class Swarm:
    """Use it in a with statement. With relays, the agents are behind that many simulated ones."""

    def __init__(self, simulator, cluster, count, objects="all", relays=0, first=1):
        self.size, self.processes = count, []
        join = cluster.token("--uses", count, "--ttl", "1d")
        each = -(-count // relays) if relays else DIRECT_PER_PROCESS
        for start in range(0, count, each):
            command = [simulator, "--join", join, "--objects", objects, "--first", first + start]
            command += ["--count", min(each, count - start)]
            if relays:
                command += ["--relay-join", cluster.token("--relay", "node*")]
                command += ["--state-dir", cluster.tmp / f"swarm{first + start}"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
            self.processes.append(subprocess.Popen([*map(str, command)], **pipes))
        self.order("count")

    def __enter__(self):
        return self

    def __exit__(self, kind, problem, trace):
        for process in self.processes:
            process.kill()
            process.communicate()

    def order(self, line):
        """Give every process that order, and return the sum of their counts."""
        for process in self.processes:
            process.stdin.write(f"{line}\n")
        counts = Counter()
        for process in self.processes:
            counts.update(json.loads(process.stdout.readline()))
        return counts

    def until(self, condition, seconds=1800):
        deadline = time.monotonic() + seconds
        while not condition(counts := self.order("count")):
            assert time.monotonic() < deadline and not counts["refusals"], f"the swarm is stuck at {dict(counts)}"
            time.sleep(0.05)
        return counts

    def connect(self):
        self.order("connect")
        return self.until(lambda counts: counts["online"] == self.size)

    def repeat(self, what, times):
        goal = self.order("count")[f"{what}s"] + times * self.size
        self.order(f"{what} {times}")
        return self.until(lambda counts: counts[f"{what}s"] >= goal and counts["online"] == self.size)

    def run(self, times=1):
        return self.repeat("run", times)

    def age(self, minutes):
        """All the keep-alives of that long, one after another."""
        return self.repeat("alive", minutes)
