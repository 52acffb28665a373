"""A real master and real agents on loopback, each agent confined to a root of its own."""

import json
import re
import signal
import subprocess
import time

from support import BIN, reeve, run, write_files

SITE = {
    "data/common.yaml": "site::all: [motd]\nsite::tags: {compute: [scratch]}\nmotd::text: hello\n",
    "classes/motd.sls": (
        "{% param text: String %}\n/etc/motd:\n  file.managed:\n    - contents: '{{ text }} {{ trusted.certname }}'\n"
    ),
    "classes/scratch.sls": "/scratch:\n  file.directory: []\n",
    "inventory.yaml": "nodes:\n  'node*': {tags: [compute]}\n",
}

# A run writes /etc/begun, and then lasts until the test makes the directory /gate.
SLOW = {
    "data/common.yaml": "site::all: [slow]\n",
    "classes/slow.sls": (
        "/etc/begun:\n  file.managed: [contents: begun]\n"
        "wait:\n  file.managed:\n    - name: /gate/open\n    - retry: {attempts: 120, interval: 1}\n"
    ),
}


def eventually(condition, what, seconds=60):
    """Wait until condition() is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)
    return value


def with_options(args, *options):
    end = args.index("--") if "--" in args else len(args)
    return [*args[:end], *options, *args[end:]]


class Daemon:
    def __init__(self, home):
        self.state = home / "state"
        self.log_path = home / "log"
        self.process = None
        home.mkdir()

    def spawn(self, program, *args, **options):
        with open(self.log_path, "a") as log:
            command = [str(BIN / program), "--state-dir", str(self.state), *map(str, args)]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)

    def log(self):
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def stop(self):
        """Stop it politely. A crash, a leak or a sanitizer's finding shows in the exit status."""
        process, self.process = self.process, None
        if process:
            process.send_signal(signal.SIGCONT)
            process.terminate()
            try:
                status = process.wait(60)
            finally:
                process.kill()
            assert status == 0, f"{process.args[0]} exited {status}\n{self.log()}"


class Master(Daemon):
    def __init__(self, home, site):
        super().__init__(home)
        self.site, self.port = site, 0

    def start(self, *args, **options):
        starts = self.log().count("serving revision")
        self.spawn("reeve-master", "--site", self.site, "--listen", f"127.0.0.1:{self.port}", *args, **options)
        eventually(lambda: self.process.poll() is not None or self.log().count("serving revision") > starts, "it is up")
        assert self.process.poll() is None, self.log()
        self.port = int(re.findall(r"on 127\.0\.0\.1:(\d+)", self.log())[-1])


class Relay(Daemon):
    def __init__(self, home, name, join):
        super().__init__(home)
        self.name, self.port = name, 0
        self.options = ["--name", name, "--join", join]

    def start(self, *args, **options):
        starts = self.log().count("listening on")
        self.spawn("reeve-relay", *self.options, "--listen", f"127.0.0.1:{self.port}", *args, **options)
        eventually(lambda: self.process.poll() is not None or self.log().count("listening on") > starts, "it is up")
        assert self.process.poll() is None, self.log()
        self.port = int(re.findall(r"on 127\.0\.0\.1:(\d+)", self.log())[-1])


class Agent(Daemon):
    def __init__(self, home, name, join):
        super().__init__(home)
        self.name, self.root = name, home / "root"
        self.options = ["--name", name, "--root", self.root, "--join", join]
        (self.root / "etc").mkdir(parents=True)

    def start(self, interval="off"):
        self.spawn("reeve-agent", *self.options, *(["--interval", interval] if interval else []))

    def once(self, status=0):
        return run("reeve-agent", "--state-dir", self.state, *self.options, "--once", status=status)

    def read(self, path):
        file = self.root / path.lstrip("/")
        return file.read_text() if file.exists() else None

    def write(self, path, text):
        (self.root / path.lstrip("/")).write_text(text)

    def spooled(self):
        return sorted(path for path in (self.state / "spool").iterdir() if path.name[0].isdigit())


class Cluster:
    """Use it in a with statement. files are added to SITE, or replace its own."""

    def __init__(self, tmp, files=None, master_args=()):
        self.tmp, self.agents, self.relays = tmp, [], []
        self.site = write_files(tmp / "site", {**SITE, **(files or {})})
        self.master, self.master_args = Master(tmp / "master", self.site), master_args

    def __enter__(self):
        self.master.start(*self.master_args)
        return self

    def __exit__(self, kind, problem, trace):
        daemons = [*self.agents, *self.relays, self.master]
        try:
            for daemon in daemons if not problem else []:
                daemon.stop()
        finally:
            for daemon in daemons:
                if daemon.process:
                    daemon.kill()
                if problem:
                    problem.add_note(f"--- {daemon.log_path}\n{daemon.log()[-3000:]}")

    def reeve(self, *args, **options):
        return reeve(*with_options(args, "--state-dir", self.master.state), **options)

    def json(self, *args, **options):
        return json.loads(self.reeve(*with_options(args, "--json"), **options).stdout)

    def sql(self, query):
        return [tuple(row.values()) for row in self.json("sql", query)]

    def token(self, *args):
        return self.reeve("token", "create", *args).stdout.strip()

    def agent(self, name, join=None):
        """An agent that has not been started."""
        agent = Agent(self.tmp / f"agent{len(self.agents)}", name, join or self.token())
        self.agents.append(agent)
        return agent

    def relay(self, name, join):
        """A relay that has not been started."""
        self.relays.append(Relay(self.tmp / f"relay{len(self.relays)}", name, join))
        return self.relays[-1]

    def start_relay(self, name, scope, *args, via=None):
        relay = self.relay(name, self.token("--relay", scope, *(["--via", via] if via else [])))
        relay.start(*args)
        eventually(lambda: self.relay_list().get(name, {}).get("online"), f"{name} is online")
        return relay

    def relay_list(self):
        return {relay["relay"]: relay for relay in self.json("relay", "list")}

    def start_agents(self, *names, via=None):
        """Agents that are connected and wait for jobs."""
        agents = [self.agent(name, via and self.token("--via", via)) for name in names]
        for agent in agents:
            agent.start()
        self.await_online(*names)
        return agents

    def online(self):
        return {node["node"] for node in self.json("nodes") if node["online"]}

    def await_online(self, *names):
        eventually(lambda: self.online() >= set(names), f"{names} are online")

    def statuses(self, *args, **options):
        return {node["node"]: node["status"] for node in self.json(*args, **options)["nodes"]}

    def edit(self, files):
        write_files(self.site, files)

    def deploy(self, files):
        """Edit the site, and wait until the master has noticed by itself."""
        before = self.master.log().count("is in service")
        self.edit(files)
        eventually(lambda: self.master.log().count("is in service") > before, "the revision is in service")
