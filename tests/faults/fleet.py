"""A real fleet that is kept busy and watched, with a saboteur in each program and a link before each port.

master ─┬─ node1, node2
        └─ east ── node3, node4
"""

import contextlib
import json
import signal
import subprocess
import threading
import time

from checker import NodeHistory
from cluster import Cluster
from link import Link
from saboteur import Saboteur
from support import BIN

LINES = {"etc/small": 1, "etc/medium": 5_000, "etc/large": 40_000}
CLASS = "{% param generation: Integer %}\n" + "".join(
    f"/{path}:\n  file.managed:\n    - contents: {{{{ (('%08d\\n' % generation) * {lines}) | json }}}}\n"
    "    - show_changes: false\n"
    for path, lines in LINES.items()
)


def data_of(generation):
    return f"site::all: [files]\nfiles::generation: {generation}\n"


def site_of(generation):
    return {"classes/files.sls": CLASS, "data/common.yaml": data_of(generation)}


def content_of(path, generation):
    return b"%08d\n" % generation * LINES[path]


def look_at(agent, history):
    for path in LINES:
        with contextlib.suppress(FileNotFoundError):
            content = (agent.root / path).read_bytes()
            whole = content[:8].isdigit() and content == content_of(path, int(content[:8]))
            sightings, generation = history.sightings.setdefault(path, []), int(content[:8]) if whole else None
            sightings += [generation] if sightings[-1:] != [generation] else []


class Member:
    """A daemon that is started again when it has ended, as by systemd."""

    def __init__(self, daemon, command, link=None):
        self.daemon, self.command, self.link = daemon, command, link
        self.saboteur = Saboteur(daemon.state.with_name("orders"), daemon.state)
        self.held_down = self.may_give_up = False

    def tend(self):
        process = self.daemon.process
        if (process and process.poll() is None) or self.held_down:
            return
        excused = [-signal.SIGKILL, *([2] if self.may_give_up else [])]
        assert not process or process.returncode in excused, f"{self.daemon.log_path} ends in {process.returncode}"
        self.may_give_up = self.saboteur.orders.errnum != 0
        self.daemon.spawn(*self.command, **self.saboteur.options)


class Fleet(Cluster):
    def __init__(self, tmp):
        super().__init__(tmp, site_of(0))
        self.generation, self.commands, self.watching = 0, [], True
        self.members, self.histories = {}, {}

    def __enter__(self):
        super().__enter__()
        master = self.master
        command = ["reeve-master", "--site", self.site, "--listen", f"127.0.0.1:{master.port}"]
        self.members["master"] = Member(master, command)
        relay, link = self.start_relay("east", "node*"), Link(master.port)
        command = ["reeve-relay", "--listen", f"127.0.0.1:{relay.port}", "--upstream", link.address]
        self.members["east"] = Member(relay, command, link)
        for agent in self.start_agents("node1", "node2") + self.start_agents("node3", "node4", via="east"):
            link = Link(master.port if agent.name < "node3" else relay.port)
            agent.options += ["--upstream", link.address]
            self.members[agent.name] = Member(agent, ["reeve-agent", *agent.options, "--interval", "400ms"], link)
            self.histories[agent.name] = NodeHistory()
        for member in reversed(self.members.values()):
            member.daemon.stop()
        self.tend()
        self.watcher = threading.Thread(target=self.watch, daemon=True)
        self.watcher.start()
        return self

    def __exit__(self, *problem):
        self.watching = False
        for member in self.members.values():
            if member.link:
                member.link.close()
        super().__exit__(*problem)

    def tend(self):
        for member in self.members.values():
            member.tend()

    def watch(self):
        while self.watching:
            time.sleep(0.02)
            for agent in self.agents:
                look_at(agent, self.histories[agent.name])

    def advance(self):
        self.generation += 1
        (self.tmp / "data").write_text(data_of(self.generation))
        (self.tmp / "data").replace(self.site / "data/common.yaml")

    def try_job(self, *args):
        """Its id, or None if the master cannot take it now."""
        command = [BIN / "reeve", args[0], "*", "--state-dir", self.master.state, "--async", "--json", *args[1:]]
        done = subprocess.run(command, capture_output=True, timeout=120)
        return json.loads(done.stdout)["job"] if done.returncode == 0 else None

    def start_command(self):
        if job := self.try_job("exec", "--timeout", "7d", "--", "sh", "-c", "echo $REEVE_JOB >>executed; sleep 0.2"):
            self.commands.append(job)

    def has_converged(self, agent):
        """By its files, and by what the master knows."""
        with contextlib.suppress(AssertionError):  # the master may be starting
            (node,) = self.json("nodes", agent.name)
            files = [(agent.read(path) or "").encode() == content_of(path, self.generation) for path in LINES]
            return all(files) and node["online"] and node["status"] == "ok"

    def settle(self, seconds):
        """Wait for the nodes to converge by themselves, then stop them and complete their histories."""
        self.advance()
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not all(node.converged for node in self.histories.values()):
            time.sleep(0.2)
            self.tend()
            for agent in self.agents:
                self.histories[agent.name].converged |= bool(self.has_converged(agent))
        for agent in self.agents:
            self.members[agent.name].link.set("up")
            agent.stop()
        for agent in self.agents:
            self.empty_spool(agent)

    def empty_spool(self, agent):
        """Damage is found as a report is sent, and is told of in the next."""
        for _ in range(2):
            agent.spawn("reeve-agent", *agent.options, "--once", **self.members[agent.name].saboteur.options)
            assert agent.process.wait(120) == 0
        agent.process = None
        assert not agent.spooled()

    def complete_histories(self):
        endings = {job: self.endings(job) for job in self.commands}
        for agent in self.agents:
            history = self.histories[agent.name]
            history.drafts = list(self.members[agent.name].saboteur.drafts())
            history.stored = self.json("sql", f"SELECT * FROM runs WHERE node = '{agent.name}'")
            history.jobs = {job: statuses[agent.name] for job, statuses in endings.items()}
            history.executed = (agent.read("executed") or "").split()
        return self.histories

    def endings(self, job):
        command = [BIN / "reeve", "job", "show", job, "--state-dir", self.master.state, "--json"]
        shown = json.loads(subprocess.run(command, capture_output=True, timeout=120).stdout)
        return {node["node"]: node["status"] for node in shown["nodes"]}
