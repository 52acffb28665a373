"""What holds across processes: the lock, merged jobs, owed restarts, what is no longer managed, hung mounts."""

import functools
import http.server
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import Cluster, eventually
from support import BIN, contains, is_sanitized, on_hung_mount, reeve, same, write_files
from test_states import Host, snapshot

GATE = "/etc/begun: {file.managed: [contents: begun]}\ngate: {wait.path: [name: /gate, interval: 0.02]}\n"


def site_of(text):
    return {"data/common.yaml": "site::all: [t]\n", "classes/t.sls": text}


def statuses(states):
    return {key: state["status"] for key, state in states.items()}


def start_apply(host, **options):
    command = [BIN / "reeve", *host.args, "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def test_an_apply_waits_for_the_agents_run(tmp):
    with Cluster(tmp, site_of(GATE)) as cluster:
        agent = cluster.agent("node1")
        agent.start(interval="1h")
        eventually(lambda: agent.read("/etc/begun"), "the run has begun")
        host = Host(tmp, "/etc/second: {file.managed: [contents: x]}")
        host.args[host.args.index("--root") + 1] = agent.root
        with start_apply(host) as waiting:
            contains(waiting.stderr.readline(), "waiting for another run")
            same(agent.read("/etc/second"), None)
            agent.write("/gate", "")
            same(waiting.wait(60), 0)
        same(agent.read("/etc/second"), "x\n")


def test_waiting_jobs_of_one_kind_share_a_run(tmp):
    with Cluster(tmp, site_of(GATE)) as cluster, ThreadPoolExecutor(6) as pool:
        (agent,) = cluster.start_agents("node1")
        first = pool.submit(cluster.json, "run", "*")
        eventually(lambda: agent.read("/etc/begun"), "the run has begun")
        later = [pool.submit(cluster.json, "run", "*", *more) for more in ([], ["--test"], [], ["--test"], [])]
        eventually(lambda: cluster.sql("SELECT count(*) FROM jobs") == [(6,)], "the jobs are stored")
        same(cluster.statuses("run", "*", "--timeout", "300ms", status=3), {"node1": "timeout"})
        cluster.reeve("ping", "*")  # its answer follows those to the jobs
        agent.write("/gate", "")
        runs = [job.result()["nodes"][0]["run"] for job in (first, *later)]
        same([runs.index(run) for run in runs], [0, 1, 2, 1, 2, 1])
        same(cluster.sql("SELECT count(*) FROM runs"), [(3,)])
        same(cluster.sql("SELECT sum(succeeded), sum(no_result) FROM jobs WHERE kind = 'run'"), [(6, 1)])


REACTIONS = """
/etc/conf: {file.managed: [contents: new]}
/etc/same: {file.managed: []}
gate: {wait.path: [name: /gate, interval: 0.02]}
watcher: {test.nop: [watch: [/etc/conf]]}
listener: {test.nop: [listen: [/etc/conf]]}
/etc/onchanges: {file.managed: [onchanges: [/etc/conf]]}
bystander: {test.nop: [watch: [/etc/same]]}
"""
REACTED = ["/etc/onchanges", "listener_listener", "watcher"]


def changed(states):
    return sorted(key for key, state in states.items() if state["status"] == "changed")


def test_a_reaction_outlives_a_killed_apply(tmp):
    host = Host(tmp, REACTIONS, {"etc/same": ""})
    with start_apply(host) as doomed:
        eventually((host.root / "etc/conf").exists, "the file is written")
        doomed.kill()
    (host.root / "gate").touch()
    before = snapshot(host.root)
    same(changed(host.apply("--test")), REACTED)
    same(snapshot(host.root), before)
    write_files(host.site, {"classes/other.sls": "a: test.nop"})
    reeve(*["other" if arg == "t" else arg for arg in host.args])
    same(changed(host.apply()), REACTED)
    same(changed(host.apply()), [])
    same(sorted(os.listdir(host.root)), ["etc", "gate"])


def test_a_reaction_outlives_a_killed_agent(tmp):
    with Cluster(tmp, site_of(REACTIONS)) as cluster:
        agent = cluster.agent("node1")
        agent.write("/etc/same", "")
        agent.start(interval="1h")
        eventually(lambda: agent.read("/etc/conf"), "the file is written")
        agent.kill()
        agent.write("/gate", "")
        agent.once()
        agent.once()
        same(cluster.sql("SELECT id FROM results ORDER BY id"), [(key,) for key in REACTED])


def test_a_reaction_that_failed_or_was_skipped_is_owed(tmp):
    states = """
/conf: {file.managed: [contents: new]}
/later/file: {file.managed: [onchanges: [/conf]]}
skipped: {test.nop: [watch: [/conf], require: [/later/file]]}
"""
    host = Host(tmp, states)
    for first in "changed", "ok":
        same(statuses(host.apply(status=1)), {"/conf": first, "/later/file": "failed", "skipped": "skipped"})
    (host.root / "later").mkdir()
    same(changed(host.apply()), ["/later/file", "skipped"])
    same(changed(host.apply()), [])


def test_an_unprivileged_user_keeps_debts_at_home(tmp):
    home = tmp / "home"
    states = f"conf: {{file.managed: [name: {home}/conf]}}\n{home}/later/file: {{file.managed: [onchanges: [conf]]}}"
    write_files(home, {"site/classes/t.sls": states})
    shutil.copytree(BIN.parent / "share", tmp / "share")
    write_files(tmp, {"bin/reeve": (BIN / "reeve").read_bytes()})
    for path in tmp, *tmp.rglob("*"):
        path.chmod(0o777 if path == home else 0o755)
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}

    def apply(*more):
        command = [tmp / "bin/reeve", "apply", "t", "--site", home / "site", "--node", "n1", "--json", *more]
        done = subprocess.run(command, capture_output=True, env={**os.environ, "HOME": str(home)}, **user)
        assert done.stdout, done.stderr
        return [state["status"] for state in json.loads(done.stdout)["states"]]

    same([apply("--test"), apply(), apply()], [["changed", "failed"], ["changed", "failed"], ["ok", "failed"]])
    assert (home / ".reeve-owed").exists()


def add_shell(root):
    if os.geteuid() != 0:
        raise unittest.SkipTest("needs root")
    for program in "/bin/sh", "/bin/sleep":
        needs = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout.split()
        write_files(root, {path[1:]: Path(path).read_bytes() for path in [program, *needs] if path[0] == "/"})
    for path in root.rglob("*"):
        path.chmod(0o755)


def host_with_shell(tmp, states):
    host = Host(tmp, states)
    add_shell(host.root)
    return host


def await_end(fifo):
    assert select.select([fifo], [], [], 60)[0], "the command lives on"
    same(fifo.read(), b"")


def test_a_reaction_that_ends_the_run_is_not_tried_for_ever(tmp):
    host = host_with_shell(tmp, "/conf: file.managed\nreboot: {cmd.wait: [name: kill -9 $PPID, watch: [/conf]]}")
    for status in -signal.SIGKILL, -signal.SIGKILL, 0:
        reeve(*host.args, status=status)


def test_a_command_ends_with_its_run(tmp):
    host = host_with_shell(tmp, "")
    os.mkfifo(host.root / "alive")
    # ThreadSanitizer cannot follow a parallel state.
    for end, parallel in (signal.SIGKILL, False), (signal.SIGINT, False), (signal.SIGKILL, not is_sanitized("t")):
        args = f"name: 'exec 3>/alive; sleep 600 & echo >&3; sleep 600', parallel: {parallel}"
        write_files(host.site, {"classes/t.sls": f"a: {{cmd.run: [{args}]}}"})
        with start_apply(host, start_new_session=True) as run, open(host.root / "alive", "rb", 0) as alive:
            same(alive.read(1), b"\n")
            (os.kill if parallel else os.killpg)(run.pid, end)
            await_end(alive)


def test_a_command_ends_with_its_agent(tmp):
    states = "a: {cmd.run: [name: 'exec 3>/alive; sleep 600 & echo >&3; sleep 600']}"
    with Cluster(tmp, site_of(states)) as cluster:
        agent = cluster.agent("node1")
        add_shell(agent.root)
        os.mkfifo(agent.root / "alive")
        for killed in False, True:
            agent.start(interval="1h")
            with open(agent.root / "alive", "rb", 0) as alive:
                same(alive.read(1), b"\n")
                if killed:
                    agent.kill()
                else:
                    agent.process.terminate()
                    eventually(lambda: "signal again" in agent.log(), "it has taken the first signal")
                    agent.stop()
                await_end(alive)


def test_a_background_command_outlives_its_run_but_not_its_timeout(tmp):
    states = {
        "timed": ("cmd.script", {"source": "/timed", "bg": True, "timeout": 0.1}),
        "free": ("cmd.run", {"name": "read a; read b </gate; echo $a $b >/done", "stdin": "fed", "bg": True}),
        "lost": ("cmd.run", {"name": "true", "shell": "/timed", "cwd": "/timed", "bg": True}),
    }
    host = host_with_shell(tmp, states)
    write_files(host.root, {"timed": "#!/bin/sh\nexec 3>/alive; sleep 600 & sleep 600\n", "tmp/kept": ""})
    for name in "alive", "gate":
        os.mkfifo(host.root / name)
    with open(host.root / "alive", "rb", 0, opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as alive:
        results = host.apply(status=1)
        same(statuses(results), {"timed": "changed", "free": "changed", "lost": "failed"})
        contains(results["free"]["comment"], "timeout is 3600 seconds")
        eventually(lambda: os.listdir(host.root / "tmp") == ["kept"], "the script is removed")
        eventually(lambda: alive.read(1) == b"", "its children have ended")
    write_files(host.site, {"classes/t.sls": "a: test.nop"})
    host.apply()  # the lock is free
    (host.root / "gate").write_text("late\n")
    eventually(lambda: (host.root / "done").exists() and (host.root / "done").read_text() == "fed late\n", "it ends")


def test_a_broken_site_fact_stops_the_run_and_is_reported(tmp):
    with Cluster(tmp, site_of("/etc/conf: file.managed")) as cluster:
        (agent,) = cluster.start_agents("node1")
        cluster.reeve("run", "*")
        (agent.root / "etc/conf").unlink()
        for name, text, place in ("role.yaml", "a: b\nc: [\n", "role.yaml:"), ("role.txt", "x" * 200000, "role.txt"):
            write_files(agent.root, {f"etc/reeve/facts.d/{name}": text})
            contains(cluster.reeve("run", "*", status=1).stdout, f"/etc/reeve/facts.d/{place}")
            same(agent.read("/etc/conf"), None)
            (agent.root / "etc/reeve/facts.d" / name).unlink()
        cluster.reeve("run", "*")
        same(agent.read("/etc/conf"), "")


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


def test_a_script_is_downloaded(tmp):
    if not shutil.which("curl"):
        raise unittest.SkipTest("needs curl")
    served = write_files(tmp / "served", {"s.sh": "#!/bin/sh\necho got $1\n"})
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=served)) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        states = {"a": ("cmd.script", {"name": f"{url}/s.sh it"}), "b": ("cmd.script", {"source": f"{url}/none"})}
        host = host_with_shell(tmp, states)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        states = host.apply(status=1)
        server.shutdown()
    same((states["a"]["changes"]["stdout"], states["b"]["status"]), ("got it", "failed"))


def test_reports_list_what_is_no_longer_managed(tmp):
    kept = "/etc/kept: file.managed\n"
    before = kept + "/etc/gone: file.managed\nold_id: {file.managed: [name: /etc/moved]}\nnothing: test.nop\n"
    with Cluster(tmp, site_of(before)) as cluster:
        (agent,) = cluster.start_agents("node1")
        same(cluster.json("run", "*")["nodes"][0]["unmanaged"], [])
        cluster.edit({"classes/t.sls": kept + "new_id: {file.absent: [name: /etc/moved]}\n"})
        gone = [{"id": "/etc/gone", "function": "file.managed", "name": "/etc/gone"}]
        same(cluster.json("run", "*", "--test")["nodes"][0]["unmanaged"], gone)
        contains(cluster.reeve("run", "*").stdout, "no longer managed: file.managed /etc/gone")
        same(cluster.json("run", "*")["nodes"][0]["unmanaged"], [])
        same(agent.read("/etc/gone"), "")
        same([run["unmanaged"] for run in cluster.json("results", "--state", "/etc/gone")], [[], gone, gone])
        contains(cluster.reeve("results").stdout, "no longer managed: file.managed /etc/gone")
        same(cluster.sql("SELECT node, name FROM unmanaged WHERE NOT test"), [("node1", "/etc/gone")])


def test_what_is_no_longer_managed_keeps_its_secrets(tmp):
    marker = "marker-41c9e2"
    states = "{% param key: Sensitive[String] %}\n'/{{ key }}': file.managed\np: {pkg.installed: [pkgs: ['{{ key }}']]}"
    with Cluster(tmp, {**site_of(states), "data/common.yaml": f"site::all: [t]\nt::key: {marker}\n"}) as cluster:
        (agent,) = cluster.start_agents("node1")
        cluster.reeve("run", "*", status=1)
        assert marker.encode() not in (agent.state / "managed").read_bytes()
        cluster.edit(site_of("a: test.nop"))
        cluster.reeve("run", "*")
        same(cluster.sql("SELECT id, name FROM unmanaged ORDER BY id"), [("[withheld]",) * 2, ("p", "[withheld]")])
        assert marker not in agent.log()


def test_a_port_is_waited_for(tmp):
    with socket.socket() as late, socket.socket() as never:
        for server in late, never:
            server.bind(("127.0.0.1", 0))
        states = {
            "/begun": ("file.managed", {}),
            "late": ("wait.port", {"host": "127.0.0.1", "port": late.getsockname()[1], "interval": 0.02}),
            "never": ("wait.port", {"name": f"[127.0.0.1]:{never.getsockname()[1]}", "timeout": 0.1}),
        }
        host = Host(tmp, states)
        same(statuses(host.apply("--test")), {"/begun": "changed", "late": "ok", "never": "ok"})
        with start_apply(host) as run:
            eventually((host.root / "begun").exists, "the run has begun")
            late.listen()
            _, waited, failed = json.loads(run.communicate(timeout=60)[0])["states"]
        same((waited["status"], failed["status"]), ("ok", "failed"))
        contains(failed["comment"], "gave up waiting after 0.1 seconds", "Connection refused")


ON_A_SHARE = """
/before: file.managed
/my share/a: file.managed
/link/b: file.managed
dependent: {test.nop: [require: [/my share/a]]}
/after: file.managed
"""


def test_a_hung_mount_fails_only_its_states(tmp):
    functions = ["file.missing", "file.exists", "file.absent", "file.directory", "file.touch"]
    more = "".join(f"{function}: {{{function}: [name: /my share/c]}}\n" for function in functions)
    host = Host(tmp, ON_A_SHARE + more + "guarded: {test.nop: [creates: /my share/d]}")
    (host.root / "link").symlink_to("my share")
    out = on_hung_mount("dead", host.root / "my share", "reeve", *host.args, "--json", "--path-timeout=300ms", status=1)
    states = json.loads(out.stdout)["states"]
    same([state["status"] for state in states], ["changed", "failed", "failed", "skipped", "changed", *["failed"] * 6])
    for state in states[1:3] + states[5:]:
        contains(state["comment"], "the file system at /my share does not answer")


def test_a_mount_that_hangs_within_a_state_ends_the_run_with_a_report(tmp):
    with Cluster(tmp, site_of(ON_A_SHARE)) as cluster:
        agent = cluster.agent("node1")
        options = ["--state-dir", agent.state, *agent.options, "--once", "--path-timeout=300ms"]
        on_hung_mount("statfs", agent.root / "my share", "reeve-agent", *options, status=1)
        states = cluster.json("results")[0]["states"]
        same([state["status"] for state in states], ["changed", "failed", "skipped", "skipped", "skipped"])
        contains(states[1]["comment"], "stuck")
        (agent.root / "link").mkdir()
        agent.once()
