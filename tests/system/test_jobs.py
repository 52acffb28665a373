"""Jobs: targets, batches, budgets, commands, pauses and intervals, and how all that looks on a terminal."""

import base64
import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

from cluster import SLOW, Cluster, eventually
from support import BIN, contains, run, same

NODES = ("node1", "node2", "node3", "node4")

# Each use adds a line to "begun" in the node's root, and ends with the status that the test then writes to "gate".
GATED = ("sh", "-c", "echo >> begun; until [ -s gate ]; do sleep 0.05; done; exit $(cat gate)")


class Jobs(Cluster):
    """Its commands may end in '-- COMMAND'."""

    def reeve(self, *args, **options):
        return run("reeve", *args, env={**os.environ, "REEVE_STATE_DIR": str(self.master.state)}, **options)

    def json(self, *args, **options):
        end = args.index("--") if "--" in args else len(args)
        return json.loads(self.reeve(*args[:end], "--json", *args[end:], **options).stdout)

    def submit(self, verb, *args):
        return self.reeve(verb, "--async", *args).stdout.strip()

    def shown(self, job):
        """The statuses of its nodes so far."""
        done = subprocess.run(self.argv("job", "show", job, "--json"), capture_output=True, check=False)
        return [node["status"] for node in json.loads(done.stdout)["nodes"]]

    def await_job(self, job, *statuses):
        eventually(lambda: self.shown(job) == list(statuses), f"the job is {statuses}")

    def argv(self, *args):
        return ["env", f"REEVE_STATE_DIR={self.master.state}", BIN / "reeve", *args]

    @contextlib.contextmanager
    def background(self, *args, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        with subprocess.Popen(self.argv(*args), **options) as process:
            try:
                yield process
            finally:
                process.kill()

    def on_terminal(self, *args, interrupt_at=None, **environment):
        """Returns all that was written to the terminal, and the exit status."""
        ours, theirs = pty.openpty()
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
        screen = b""
        with self.background(*args, stdout=theirs, stderr=theirs, env=environment) as process:
            os.close(theirs)
            with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
                while select.select([terminal], [], [], 60)[0]:
                    screen += terminal.read(65536)
                    if interrupt_at and interrupt_at.encode() in screen:
                        process.send_signal(signal.SIGINT)
                        interrupt_at = None
            return screen.decode().replace("\r\n", "\n"), process.wait(60)


def on_host(agent, *args, **options):
    return run("reeve-agent", "--state-dir", agent.state, *args, **options).stderr


def has_ended(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    return True


def test_every_form_of_target(tmp):
    inventory = "nodes:\n  'node*': {tags: [compute]}\n  node02: {facts: {rack: r2}}\n  login1: {tags: [login]}\n"
    with Jobs(tmp, {"inventory.yaml": inventory}) as cluster:
        cluster.start_agents("login1", "node01", "node02", "node10")
        for target, want in {
            "*": "login1 node01 node02 node10",
            "node?1": "node01",
            "login1,node10": "login1 node10",
            "node[01-02]": "node01 node02",
            "log*,node[02,10]": "login1 node02 node10",
            "T@login": "login1",
            "C@scratch": "node01 node02 node10",
            "G@rack:r*": "node02",
            "E@node(01|10)$": "node01 node10",
            "not T@compute": "login1",
            "login1 or T@compute and G@rack:r2": "login1 node02",
            "(login1 or T@compute) and not (G@rack:r2 or E@.*0$)": "login1 node01",
            "not node01 and not login1": "node02 node10",
        }.items():
            same(" ".join(cluster.statuses("ping", target, "--timeout", "1m")), want)
        for target, place, cause in (
            ("", 0, "is missing"),
            ("node01 and", 10, "is missing"),
            ("or node01", 0, "is missing"),
            ("node01 node02", 7, "'and' or 'or' is missing"),
            ("a or (b", 5, "not closed"),
            ("node01)", 6, "closes nothing"),
            ("a or X@b", 5, "unknown prefix"),
            ("T@", 2, "must follow"),
            ("T@a,b", 3, "with 'or'"),
            ("G@rack", 2, "a colon"),
            ("E@*", 2, "quantifier"),
            ("node[1-", 4, "not closed"),
            ("node[9-1]", 5, "range"),
            ("a,,b", 2, "name"),
        ):
            contains(cluster.reeve("ping", target, status=2).stderr, cause, f"\n    {target}\n    {' ' * place}^")
        for batch in ("0", "101%", "%", "-1", "2x"):
            contains(cluster.reeve("run", "*", f"--batch={batch}", status=2).stderr, "--batch takes")


def test_a_batch_slides_and_its_budget_outlives_the_master(tmp):
    with Jobs(tmp) as cluster:
        agents = cluster.start_agents(*NODES, "node5")
        job = cluster.submit("exec", "*", "--batch", "50%", "--max-fail", "2", "--", *GATED)
        cluster.await_job(job, "running", "running", "pending", "pending", "pending")
        with cluster.background("job", "follow", job) as follower:
            agents[1].write("gate", "7")
            same(follower.stdout.readline(), "node2: failed (exit status 7)\n")
            cluster.await_job(job, "running", "failed", "running", "pending", "pending")
            cluster.master.kill()
            cluster.master.start()
            agents[2].write("gate", "1")
            cluster.await_job(job, "running", "failed", "failed", "cancelled", "cancelled")
            same([listed["job"] for listed in cluster.json("job", "list", "--open")], [job])
            agents[0].write("gate", "0")
            same(follower.wait(60), 1)
            same(
                sorted(follower.stdout.read().splitlines()),
                [
                    "node1: ok",
                    "node3: failed (exit status 1)",
                    "node4: cancelled (the failure budget was spent)",
                    "node5: cancelled (the failure budget was spent)",
                ],
            )
        same([agent.read("begun") for agent in agents], ["\n", "\n", "\n", None, None])
        same(cluster.sql("SELECT succeeded, failed, no_result, pending FROM jobs"), [(1, 2, 2, 0)])

        cluster.await_online(*NODES, "node5")
        for agent in agents:
            agent.write("gate", "0")
        again = cluster.json("job", "retry", job)
        same([(node["node"], node["status"]) for node in again["nodes"]], [("node2", "ok"), ("node3", "ok")])
        same(list(cluster.statuses("job", "retry", job, "--no-result")), ["node2", "node3", "node4", "node5"])
        contains(cluster.reeve("job", "retry", again["job"], status=2).stderr, "no node of job")
        contains(cluster.reeve("job", "list").stdout, job, "exec * --batch 2 --max-fail 2 -- sh -c")
        for verb in ("show", "follow", "cancel", "retry"):
            contains(cluster.reeve("job", verb, "f00", status=2).stderr, "there is no job 'f00'")


def test_silence_spends_the_budget_and_a_late_report_is_shown(tmp):
    with Jobs(
        tmp, {"data/nodes/node2.yaml": SLOW["data/common.yaml"], "classes/slow.sls": SLOW["classes/slow.sls"]}
    ) as cluster:
        gone, slow, last = cluster.start_agents(*NODES[:3])
        gone.stop()
        answer = cluster.json("run", "*", "--batch", "1", "--max-fail", "1", "--timeout", "3s", status=3)
        same([node["status"] for node in answer["nodes"]], ["offline", "running", "cancelled"])
        same(last.read("/etc/motd"), None)
        (slow.root / "gate").mkdir()
        cluster.await_job(answer["job"], "offline", "changed", "cancelled")
        contains(cluster.reeve("job", "show", answer["job"], status=3).stdout, "node2: 3 changed", "/gate/open")


def test_exec_gives_output_and_status_as_they_were(tmp):
    with Jobs(tmp) as cluster:
        (agent,) = cluster.start_agents("node1")

        def result(*command, flags=(), status=0):
            answer = cluster.json("exec", "node1", *flags, "--", *command, status=status)
            same(cluster.json("job", "show", answer["job"], status=status)["nodes"], answer["nodes"])
            return answer["nodes"][0]

        same(result("echo", "$HOME;", "*", "--json")["stdout"], "$HOME; * --json\n")
        same(result("pwd")["stdout"], f"{agent.root.resolve()}\n")
        names = {line.split("=")[0] for line in result("env")["stdout"].splitlines()}
        same(names, {"PATH", "LANG", "HOME", "USER", "LOGNAME", "REEVE_JOB", "REEVE_ROOT"})
        script = r"printf 'a\0\377\033[2J\n'; echo oops >&2; exit 3"
        node = result("sh", "-c", script, status=1)
        same(
            [node[key] for key in ("status", "stdout", "stderr", "exit")], ["failed", "a\0\ufffd\x1b[2J\n", "oops\n", 3]
        )
        same(base64.b64decode(node["stdout_base64"]), b"a\0\xff\x1b[2J\n")
        same(
            cluster.reeve("exec", "node1", "--", "sh", "-c", script, status=1).stdout,
            "node1: failed (exit status 3)\nnode1| a\\x00\\xff\\x1b[2J\nnode1! oops\n",
        )
        node = result("seq", "200000")
        same((node["truncated"], len(node["stdout"]), node["stdout"][-7:]), (True, 256 * 1024, "200000\n"))
        node = result("no-such-program", status=1)
        same((node["status"], node["exit"]), ("error", None))
        contains(node["error"], "no-such-program")
        node = result("sh", "-c", "sleep 600 & echo $!; wait", flags=("--timeout", "2s"), status=1)
        same((node["status"], node["timed_out"]), ("failed", True))
        eventually(lambda: has_ended(int(node["stdout"])), "its child has ended")
        same(cluster.sql("SELECT count(*) FROM runs"), [(0,)])

        agent.stop()
        agent.options.append("--no-exec")
        agent.start()
        cluster.await_online("node1")
        contains(cluster.reeve("exec", "*", "--", "touch", "ran", status=1).stdout, "exec is switched off")
        same(agent.read("ran"), None)


def test_a_command_runs_once_and_holds_up_nothing_else(tmp):
    with Jobs(tmp) as cluster:
        (agent,) = cluster.start_agents("node1")
        job = cluster.submit("exec", "*", "--", "sh", "-c", "sleep 600 & echo $! >> begun; wait")
        child = eventually(lambda: agent.read("begun"), "the command has begun")
        same(cluster.statuses("ping", "*", "--timeout", "1m"), {"node1": "ok"})
        same(cluster.statuses("run", "*"), {"node1": "changed"})
        queued = cluster.submit("exec", "*", "--", "touch", "ran")
        same(cluster.reeve("job", "cancel", queued).stdout, "node1: cancelled\n")
        same(cluster.reeve("job", "cancel", job).stdout, "node1: running\n")
        agent.kill()
        eventually(lambda: has_ended(int(child)), "the command has died with the agent")
        agent.start()
        contains(cluster.reeve("job", "follow", job, status=1).stdout, "node1: error", "stopped while the command ran")
        cluster.reeve("exec", "*", "--", "true")  # it would queue behind a repeat
        same((agent.read("begun"), agent.read("ran")), (child, None))


def test_a_run_of_one_class_leaves_the_rest_as_it_was(tmp):
    with Jobs(tmp, {"classes/extra.sls": "/etc/extra:\n  file.managed: [contents: extra]\n"}) as cluster:
        (agent,) = cluster.start_agents("node1")
        cluster.reeve("run", "*")
        last_run = cluster.sql("SELECT last_run, status FROM nodes")
        agent.write("/etc/motd", "scribble\n")
        answer = cluster.json("run", "*", "--class", "extra")
        (node,) = answer["nodes"]
        same(([state["id"] for state in node["states"]], node["unmanaged"]), (["/etc/extra"], []))
        same(cluster.json("job", "show", answer["job"])["nodes"], [node])
        same((agent.read("/etc/motd"), cluster.sql("SELECT last_run, status FROM nodes")), ("scribble\n", last_run))
        contains(cluster.reeve("run", "*", "--class", "absent", status=1).stdout, "node1: error", "absent")
        agent.stop()
        cluster.master.stop()
        (agent.root / "etc/extra").unlink()
        assert "no longer managed" not in agent.once().stderr
        same((agent.read("/etc/motd"), agent.read("/etc/extra")), ("hello node1\n", None))


def test_a_terminal_gets_a_bar_colour_and_ranges(tmp):
    with Jobs(tmp, {"classes/motd.sls": "/etc/motd:\n  file.managed: [contents: hello]\n"}) as cluster:
        agents = cluster.start_agents(*NODES)
        for agent in agents:
            agent.write("/etc/motd", "\x1b]0;title\x07\n" if agent.name == "node3" else "old\n")
        screen, _ = cluster.on_terminal("run", "*", "--test")
        contains(screen, "] 0/4", "\x1b[32m+hello\x1b[0m", "\x1b[33m2 would change\x1b[0m")
        screen, status = cluster.on_terminal("run", "*", NO_COLOR="1")
        contains(screen, "] 0/4", "node[1-2,4]: 2 changed\n", "node3: 2 changed\n", "4 nodes: 4 changed")
        same((status, screen.count("-old"), set(re.findall("\x1b.{2}", screen))), (0, 1, {"\x1b[K"}))
        screen, _ = cluster.on_terminal("run", "*", TERM="dumb")
        assert screen.startswith("node[1-4]: ok\n") and "\x1b" not in screen, screen
        same(sorted(cluster.reeve("run", "*").stdout.splitlines()), [f"{name}: ok" for name in NODES])

        agents[0].write("gate", "0")
        screen, status = cluster.on_terminal(
            "exec", "*", "--batch", "1", "--", *GATED, interrupt_at="1/4", NO_COLOR="1"
        )
        same(status, -signal.SIGINT)
        job = re.search(r"reeve job follow (\w+)", screen)[1]
        contains(screen, "1/4  1 ok", "node1: ok", "goes on for node[2-4]", f"reeve job cancel {job}")
        cluster.await_job(job, "ok", "running", "pending", "pending")
        same(cluster.reeve("job", "cancel", job).stdout, "node1: ok\nnode[3-4]: cancelled\nnode2: running\n")
        agents[1].write("gate", "0")
        same(list(cluster.statuses("job", "follow", job, status=3).values()), ["ok", "ok", "cancelled", "cancelled"])


def test_a_pause_holds_through_restarts_and_ends(tmp):
    with Jobs(tmp) as cluster:
        agent, _ = cluster.start_agents("node1", "node2")
        cluster.reeve("run", "*")
        for flags, cause in (
            ([], "--reason"),
            (["--reason", "x" * 201], "longer than 200"),
            (["--reason=x", "--until", "2001-01-01"], "in the past"),
            (["--reason=x", "--until", "2101-02-30"], "no such day"),
            (["--reason=x", "--until", "noon"], "not a time"),
            (["--reason=x", "--until", "18:00", "--for", "1h"], "not both"),
        ):
            contains(cluster.reeve("pause", "node1", *flags, status=2).stderr, cause)
        (pause,) = cluster.json("pause", "node1", "--reason", "disk swap", "--until", "2101-01-31 18:00:30Z")
        same((pause["where"], pause["until"][:16], pause["confirmed"]), ("master", "2101-01-31 18:00", True))
        agent.write("/etc/motd", "scribble\n")
        contains(cluster.reeve("run", "*", status=3).stdout, f"node1: paused by {pause['by']} until 2101", "node2: ok")
        same(cluster.statuses("exec", "node1", "--", "true", status=3), {"node1": "paused"})
        same(cluster.statuses("run", "node1", "--test"), {"node1": "changed"})
        same(cluster.statuses("ping", "node1", "--timeout", "1m"), {"node1": "ok"})
        contains(on_host(agent, "--resume"), "still paused", "reeve resume")

        agent.kill()
        cluster.master.stop()
        contains(agent.once(status=3).stderr, "disk swap")
        cluster.master.start()
        contains(cluster.reeve("pause").stdout, "node1", "disk swap")
        agent.start(interval="1h")
        eventually(lambda: cluster.json("pause")[0]["confirmed"], "the agent is back")
        same(cluster.statuses("run", "node1", "--test"), {"node1": "changed"})
        same(cluster.reeve("resume", "node1").stdout, "node1: resumed\n")
        eventually(lambda: agent.read("/etc/motd") == "hello node1\n", "the run that was due is made")

        cluster.reeve("pause", "node1", "--reason", "a moment", "--for", "1s")
        eventually(lambda: cluster.json("pause") == [], "the pause has ended")
        same(cluster.statuses("run", "node1"), {"node1": "ok"})


def test_a_host_pauses_itself(tmp):
    with Jobs(tmp) as cluster:
        (agent,) = cluster.start_agents("node1")
        contains(run("reeve-agent", "--state-dir", tmp, "--pause", "x", status=2).stderr, "not the state directory")
        contains(on_host(agent, "--for", "1h", status=2), "go with --pause")
        on_host(agent, "--pause", "new \x1b[2Jkernel", "--for", "2h")
        (pause,) = eventually(lambda: cluster.json("pause"), "the master has heard")
        same((pause["where"], pause["reason"]), ("host", "new \x1b[2Jkernel"))
        for job in (["run", "*"], ["exec", "*", "--", "true"]):
            contains(cluster.reeve(*job, status=3).stdout, "on the host until", "new \\x1b[2Jkernel")
        contains(cluster.reeve("resume", "*", status=1).stderr, "reeve-agent --resume")
        same(agent.read("/etc/motd"), None)
        for reason in ("second", "third"):
            on_host(agent, "--pause", reason)
        eventually(lambda: cluster.sql("SELECT reason FROM pause") == [("third",)], "the last one is stored")
        on_host(agent, "--resume")
        same(cluster.statuses("run", "*"), {"node1": "changed"})
        same(cluster.json("pause"), [])

        agent.stop()
        cluster.master.stop()
        on_host(agent, "--pause", "no master needed", "--for", "2s")
        agent.write("/etc/motd", "scribble\n")
        agent.start(interval="1h")
        eventually(lambda: agent.read("/etc/motd") == "hello node1\n", "the pause has run out")


def test_an_interval_of_off_runs_jobs_only(tmp):
    with Jobs(tmp, {"data/tags/compute.yaml": "site::interval: off\n"}) as cluster:
        by_data, by_flag, overriding = agents = [cluster.agent(name) for name in ("node1", "login1", "node2")]
        for agent, interval in zip(agents, (None, "off", "1s"), strict=True):
            agent.start(interval=interval)
        eventually(lambda: (by_data.state / "catalog").exists(), "node1 has looked at its catalog")
        cluster.deploy({"data/common.yaml": "site::all: [motd]\nmotd::text: new\n"})
        eventually(lambda: overriding.read("/etc/motd") == "new node2\n", "the agent's own interval has won")
        cluster.await_online("node1", "login1")
        cluster.reeve("run", "node1,login1", "--test")  # it would queue behind any other run
        same((by_data.read("/etc/motd"), by_flag.read("/etc/motd")), (None, None))
        same(cluster.statuses("run", "node1,login1"), {"login1": "changed", "node1": "changed"})
