"""What operators ask of stored runs: nodes, results, sql and audit; who may ask; and how long runs are kept."""

import contextlib
import csv
import io
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import unittest
from pathlib import Path

from cluster import Cluster, eventually
from support import BIN, ROOT, contains, run, same

PAGE = (ROOT / "docs/results.md").read_text()
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
ENDLESS = f"{NUMBERS} SELECT count(*) FROM n, runs"
BROKEN = "/missing/file:\n  file.managed: [contents: x]\n"

# Holds more connections than the master has room for, as the given user and group, until its input ends.
CROWD = """
import os, socket, sys
os.setgid(int(sys.argv[2]))
os.setuid(int(sys.argv[1]))
held = [socket.socket(socket.AF_UNIX) for _ in range(150)]
for connection in held:
    connection.connect(sys.argv[3])
print("connected", flush=True)
sys.stdin.read()
"""


def site(**classes):
    files = {f"classes/{name}.sls": text for name, text in classes.items()}
    return {"data/common.yaml": f"site::all: [motd, {', '.join(classes)}]\nmotd::text: hello\n", **files}


def causes(run):
    return {state["id"]: state["cause"] for state in run["states"] if state["status"] == "changed"}


def names(cluster, *args):
    return [node["node"] for node in cluster.json("nodes", *args)]


def read_csv(cluster, *args):
    return list(csv.DictReader(io.StringIO(cluster.reeve(*args, "--csv").stdout)))


def queries_of(master):
    pid = master.process.pid
    return [
        status
        for status in Path("/proc").glob("[0-9]*/status")
        if re.search(rf"Name:\treeve-query\n.*\nPPid:\t{pid}\n", read_if_there(status), re.S)
    ]


def sockets_of(process):
    return [fd for fd in Path(f"/proc/{process.pid}/fd").iterdir() if fd.is_socket()]


def read_if_there(path):
    with contextlib.suppress(OSError):
        return path.read_text(errors="replace")
    return ""


@contextlib.contextmanager
def database_of(cluster, *args):
    """Stop the master, lend its database, and start it again with args."""
    cluster.master.stop()
    with contextlib.closing(sqlite3.connect(cluster.master.state / "reeve.db")) as db, db:
        yield db
    cluster.master.start(*args)


def add_runs(db, count, received):
    """Runs of node1 with 1 KiB of changes each."""
    for i in range(count):
        key = db.execute(
            "INSERT INTO run (id, node, started, received, duration_ms, status, test, cached, ok, changed, failed,"
            " skipped, lost, eventful) VALUES (?1, 'node1', ?2, ?2, 1, 'changed', 0, 0, 0, 1, 0, 0, 0, 1)",
            (f"{received}-{i}", f"{received} 00:{i // 60:02}:{i % 60:02}.000Z"),
        ).lastrowid
        db.execute("INSERT INTO result VALUES (?, 0, 'a', 'f', 'n', 'changed', NULL, 1, ?, '{}')", (key, "x" * 1024))


def test_each_change_has_its_cause(tmp):
    app = (
        "/etc/app:\n  file.managed: [contents: %s]\n"
        "restart:\n  test.succeed_without_changes:\n    - watch: [file: /etc/app]\n    - require: [file: /gate/open]\n"
        "/gate/open:\n  file.managed: [contents: x]\n"
        "tick:\n  test.succeed_with_changes: []\n"
    )
    with Cluster(tmp, site(app=app % "one")) as cluster:
        node = cluster.agent("node1")

        def once(status=0):
            node.once(status)
            return causes(cluster.json("results", "--last")[0])

        same(once(1), {"/etc/motd": "catalog", "/etc/app": "catalog", "tick": "catalog"})
        (node.root / "gate").mkdir()
        same(once(), {"/gate/open": "catalog", "restart": "catalog", "tick": "always"})

        node.write("/etc/motd", "vandalized\n")
        cluster.deploy(site(app=app % "two"))
        mixed = {"/etc/motd": "drift", "/etc/app": "catalog", "restart": "requisite", "tick": "always"}
        node.start()
        cluster.await_online("node1")
        same(causes(cluster.json("run", "node1", "--test")["nodes"][0]), mixed)
        node.stop()
        same(once(), mixed)
        same([causes(run) for run in cluster.json("results", "--drift")], [{"/etc/motd": "drift"}] * 2)
        history = cluster.reeve("results", "node1", "--state", "/etc/motd").stdout
        contains(history, "[catalog]", "[drift]", "-vandalized", f"revision {cluster.json('nodes')[0]['revision']}")

        # Drift that could not be repaired at once is still drift, and the restart that had to wait is not.
        shutil.rmtree(node.root / "gate")
        node.write("/etc/app", "three\n")
        same(once(1), {"/etc/app": "drift", "tick": "always"})
        (node.root / "gate").mkdir()
        same(once(), {"/gate/open": "drift", "restart": "requisite", "tick": "always"})

        node.start()
        cluster.await_online("node1")
        node.write("/etc/motd", "again\n")
        same(causes(cluster.json("run", "node1", "--class", "motd")["nodes"][0]), {"/etc/motd": "drift"})
        node.write("/etc/app", "four\n")
        same(causes(cluster.json("run", "node1")["nodes"][0])["/etc/app"], "drift")

        (repeating,) = cluster.json("results", "--repeating")
        same([repeating[key] for key in ("id", "cause", "runs", "nodes")], ["tick", "always", 6, ["node1"]])


def test_the_daily_questions(tmp):
    with Cluster(tmp, site(bad=BROKEN)) as cluster:
        nodes = [cluster.agent(f"node{i}") for i in (1, 2, 3)]
        (nodes[2].root / "missing").mkdir()
        for node, status in zip(nodes, (1, 1, 0), strict=True):
            node.once(status)
        since = cluster.json("nodes", "node1")[0]["last_run"]
        cluster.deploy(
            site(bad=BROKEN, worse="{% if trusted.certname != 'node3' %}worse: test.fail_without_changes{% endif %}")
        )
        eventually(lambda: names(cluster, "--behind") == ["node1", "node2"], "only those with a new catalog are behind")
        for node in nodes[:2]:
            node.once(1)
        same(names(cluster, "--behind"), [])

        first = cluster.json("nodes", "--failing")[0]
        same(first["failing_since"], since)
        same(
            [(state["id"], state["since"], state["runs"]) for state in first["failing"]],
            [("/missing/file", since, 2), ("worse", first["last_run"], 1)],
        )
        contains(cluster.reeve("nodes", "--failing").stdout, f"node[1-2]: failing since {since[:19]} UTC")
        same(
            [line.split()[:2] for line in cluster.reeve("nodes").stdout.splitlines()[1:]],
            [["node[1-2]", "2"], ["node3", "1"]],
        )
        same(len(cluster.reeve("nodes", "--each").stdout.splitlines()), 4)
        same(cluster.reeve("results", "--failed").stdout.count("node[1-2], runs "), 2)
        same([row["failing"] for row in read_csv(cluster, "nodes")], ["/missing/file,worse"] * 2 + [""])
        same([row["status"] for row in read_csv(cluster, "results", "node1", "--failed")], ["failed"] * 3)

        cluster.deploy(site(bad="{{ 1 // 0 if trusted.certname == 'node1' else '' }}"))
        nodes[0].once(2)
        nodes[1].once()
        same(
            [(node["status"], node["failing_since"]) for node in cluster.json("nodes", "--failing")], [("error", since)]
        )

        same(names(cluster, "--stale"), [])
        same(names(cluster, "--stale-after", "1ms"), ["node1", "node2", "node3"])
        cluster.deploy({"data/nodes/node2.yaml": "site::interval: 1s\n"})
        nodes[1].once()
        eventually(lambda: names(cluster, "--stale") == ["node2"], "it has missed its turn")

        cluster.reeve("pause", "node3", "--reason", "new disks")
        same(names(cluster, "--paused"), ["node3"])
        contains(cluster.reeve("nodes", "--paused").stdout, "paused by ", ": new disks")


def test_slow_states_and_the_manuals_queries(tmp):
    slow = "mounted:\n  wait.path:\n    - name: /ready\n    - interval: 1\n"
    with Cluster(tmp, site(first="/etc/begun:\n  file.managed: [contents: x]\n", slow=slow, bad=BROKEN)) as cluster:
        (node,) = cluster.start_agents("node1")
        cluster.reeve("run", "node1", "--timeout", "1500ms", status=3)
        eventually(lambda: node.read("/etc/begun"), "it waits")
        (node.root / "ready").mkdir()
        eventually(lambda: cluster.sql("SELECT * FROM runs"), "it has reported")
        (state,) = cluster.json("results", "--slow", "--state", "m*")
        same((state["id"], state["runs"], state["nodes"]), ("mounted", 1, ["node1"]))
        same(cluster.sql("SELECT * FROM results WHERE id = 'mounted'"), [])

        node.write("/etc/motd", "drifted\n")
        cluster.reeve("run", "node1", status=1)
        examples = re.search(r"```sql\n(.*?)```", PAGE, re.S)[1].split("\n\n")
        for example in examples:
            assert cluster.json("sql", f"\n{example}"), f"no rows from {example}"
        views = re.findall(r"^\| `(\w+)` \| (.*) \|$", PAGE[PAGE.index("| View |") : PAGE.index("```sql")], re.M)
        assert len(views) > 5
        for view, text in views:
            columns = [name for (name,) in cluster.sql(f"SELECT name FROM pragma_table_info('{view}')")]
            same((view, re.findall(r"`(\w+)`", text)), (view, columns))


def test_csv_keeps_text_as_text(tmp):
    with Cluster(tmp) as cluster:
        query = "SELECT '=1+1' AS '@a', ' -2' AS b, -2 AS c, 'x\"y,' || char(10, 27, 13) AS d, NULL AS e"
        command = [BIN / "reeve", "sql", query, "--csv", "--state-dir", cluster.master.state]
        same(
            subprocess.check_output(command), b'"\'@a","b","c","d","e"\r\n"\'=1+1","\' -2",-2,"x""y,\n\\x1b\\x0d",\r\n'
        )
        same(cluster.reeve("nodes", "--csv").stdout[:14], '"node","tags",')
        contains(cluster.reeve("audit", "--csv", "--json", status=2).stderr, "not both")


def test_a_query_cannot_stall_the_master(tmp):
    with Cluster(tmp) as cluster:
        node = cluster.agent("node1")
        node.once()
        command = [BIN / "reeve", "sql", ENDLESS, "--timeout", "10m", "--state-dir", cluster.master.state]
        hogs = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
        try:
            eventually(lambda: len(queries_of(cluster.master)) == 2, "both run")
            node.once()
            same(cluster.sql("SELECT count(*) FROM runs"), [(2,)])
            hogs[0].kill()
            eventually(lambda: len(queries_of(cluster.master)) == 1, "one has ended with its client")
            # SQLite ignores what follows the log's last frame, so this stands for many writes.
            os.truncate(cluster.master.state / "reeve.db-wal", 129 << 20)
            contains(hogs[1].communicate(timeout=60)[1], "held back")
        finally:
            for hog in hogs:
                hog.kill()
                hog.communicate()

        # One instruction, which SQLite itself cannot interrupt.
        search = "SELECT instr(hex(zeroblob(8000000)), hex(zeroblob(4000000)) || 'x')"
        contains(cluster.reeve("sql", search, "--timeout", "200ms", status=2).stderr, "within 0.2 seconds")
        sort = f"{NUMBERS} SELECT hex(zeroblob(500000)) FROM n ORDER BY -i"
        contains(cluster.reeve("sql", sort, "--timeout", "2m", status=2).stderr, "MiB of memory")


def test_audit_reads_like_the_commands(tmp):
    with Cluster(tmp) as cluster:
        join = cluster.token("--name", "node*", "--tags", "a,b", "--ttl", "90m")
        cluster.agent("node1", join).start()
        cluster.await_online("node1")
        answer = cluster.json("run", "node1 or T@x", "--timeout", "2m", "--test", "--class", "motd")
        cluster.reeve("node", "tag", "node1", "x", "y")
        cluster.reeve("ping", "nobody", status=2)
        subprocess.run(
            [BIN / "reeve", "exec", "node1", "--state-dir", cluster.master.state, "--", "echo", join],
            capture_output=True,
        )

        def entries():
            return {entry["action"]: entry for entry in cluster.json("audit")}

        found = entries()
        same(found["token create"]["command"], "token create --name 'node*' --tags a,b --uses 1 --ttl 90m")
        same(
            [found["run"][key] for key in ("command", "outcome", "job", "revision")],
            [
                "run 'node1 or T@x' --timeout 2m --test --class motd",
                "ok",
                answer["job"],
                answer["nodes"][0]["revision"],
            ],
        )
        same(found["node tag"]["command"], "node tag node1 x y")
        same((found["ping"]["outcome"], found["ping"]["error"]), ("error", "no enrolled node matches 'nobody'"))
        contains(found["exec"]["command"], " -- echo '[withheld]'")
        assert join.rpartition("/")[2] not in json.dumps(found)
        assert not {"node list", "audit", "sql"} & set(found)
        same([row["action"] for row in read_csv(cluster, "audit", "--action", "token")], ["token create"])
        same(cluster.json("audit", "--operator", "nobody*"), [])


def test_groups_give_roles(tmp):
    if os.geteuid() != 0:
        raise unittest.SkipTest("needs root")
    owner, viewer, operator, stranger, viewers, operators = range(61001, 61007)
    for program in ("reeve", "reeve-master"):
        shutil.copy(BIN / program, tmp)
    tmp.chmod(0o755)
    cluster = Cluster(tmp)
    state = cluster.master.state
    state.mkdir(0o700)
    os.chown(state, owner, owner)
    (state / "notes").write_text("left readable")
    os.chown(state / "notes", owner, owner)
    cluster.master.start = lambda start=cluster.master.start: start(
        *("--viewer-group", viewers, "--operator-group", operators),
        executable=tmp / "reeve-master",
        **user(owner),
    )
    groups = {viewer: [7, viewers], operator: [operators]}

    def user(uid):
        return {"user": uid, "group": uid, "extra_groups": groups.get(uid, [])}

    def ask(uid, *args, **options):
        return run(tmp / "reeve", *args, "--state-dir", state, **{**user(uid), **options})

    with cluster:
        cluster.agent("node1", ask(operator, "token", "create", "--uses", "2").stdout.strip()).once()
        for command in (["nodes"], ["results"], ["audit"], ["key", "list"]):
            ask(viewer, *command)
        ask(stranger, "nodes", group=viewers)
        contains(ask(viewer, "run", "node1", status=2).stderr, "may only read", "'reeve run' needs an operator")
        contains(ask(stranger, "nodes", status=2).stderr, "--viewer-group")
        eventually(lambda: len(cluster.json("audit", "--refused")) == 2, "the refusals are entered")
        same(
            [(entry["operator"], entry["action"]) for entry in cluster.json("audit", "--refused")],
            [(str(viewer), "run"), (str(stranger), "connect")],
        )
        same(cluster.sql("SELECT count(*) FROM jobs"), [(0,)])

        for path in [state, *(path for path in state.iterdir() if not path.is_socket())]:
            assert subprocess.run(["test", "-r", path, "-o", "-w", path], **user(operator)).returncode == 1, path

        for (view,) in cluster.sql("SELECT name FROM sqlite_master WHERE type = 'view'"):
            ask(viewer, "sql", f"SELECT *, (SELECT count(*) FROM {view}) FROM {view}")
        ask(viewer, "sql", "WITH t AS (SELECT value FROM nodes, json_each(tags)) SELECT * FROM t")
        for query in (
            "SELECT proof_key FROM token",
            "WITH nodes AS (SELECT proof_key FROM main.token) SELECT * FROM nodes",
            "SELECT proof_key FROM (SELECT 1 AS proof_key) FULL JOIN token USING (proof_key)",
            "SELECT * FROM (SELECT 1 AS proof_key) NATURAL JOIN token",
            "SELECT detail FROM job_node",
            "SELECT time FROM (SELECT 'a guess' AS argv) JOIN audit_entry USING (argv)",
        ):
            contains(ask(viewer, "sql", query, status=2).stderr, "viewer")

        # Only operators see what an exec ran and printed.
        node = cluster.agents[0]
        node.start()
        cluster.await_online("node1")
        script = "until [ -e gate ]; do sleep 0.05; done; echo hunter2"
        job = cluster.json("exec", "node1", "--async", "--", "sh", "-c", script)["job"]
        command = [tmp / "reeve", "job", "follow", job, "--state-dir", state]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **user(viewer)) as follower:
            eventually(lambda: sockets_of(follower), "it has asked")
            ask(viewer, "job", "show", job, status=3)
            node.write("gate", "")
            same(follower.communicate(timeout=60)[0], "node1: ok\n")
        for command in (["job", "show", job], ["job", "list"], ["audit"], ["sql", "SELECT * FROM audit"]):
            for form in ([], ["--json"]):
                contains(ask(operator, *command, *form).stdout, "hunter2")
                shown = ask(viewer, *command, *form).stdout
                contains(shown, "exec", "[withheld]")
                assert "hunter2" not in shown and "aHVudGVy" not in shown, shown
        same(ask(viewer, "sql", "SELECT 1 FROM audit_entry WHERE argv LIKE '%hunter2%'", "--json").stdout, "[]\n")

        command = [sys.executable, "-c", CROWD, str(viewer), str(viewers), state / "control.sock"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as crowd:
            same(crowd.stdout.readline(), b"connected\n")
            contains(ask(viewer, "nodes", status=2).stderr, "too many")
            ask(operator, "nodes")

        # As sudo leaves it. Not every kernel has login uids, or lets one be set.
        script = f'echo {stranger} >/proc/self/loginuid && exec "$0" node repin node1 --state-dir "$1"'
        if subprocess.run(["sh", "-c", script, BIN / "reeve", state], capture_output=True).returncode == 0:
            eventually(lambda: f"{stranger} (as root)" in cluster.reeve("audit").stdout, "the login user is named")


def test_retention_keeps_what_matters(tmp):
    with Cluster(tmp, site(bad=BROKEN)) as cluster:
        node = cluster.agent("node1")
        node.once(1)
        cluster.master.stop()
        node.once(1)
        (report,) = node.spooled()
        spooled = report.read_bytes()
        cluster.master.start()
        node.start()
        eventually(lambda: not node.spooled(), "the report is stored")
        cluster.reeve("ping", "node1")
        node.stop()
        standing = cluster.json("nodes")[0]
        entries = cluster.sql("SELECT entry FROM audit WHERE action = 'token create'")

        def count(where="1"):
            return cluster.sql(f"SELECT count(*) FROM runs WHERE {where}")[0][0]

        with database_of(cluster) as db:
            add_runs(db, 500, "2001-01-01")
            db.execute(
                "INSERT INTO audit_entry (id, time, operator, action, command, outcome)"
                " VALUES ('old', '2001-01-01', 'a', 'old', 'old', 'ok')"
            )
        eventually(lambda: count() == 2, "runs are dropped by age")
        same(cluster.json("audit", "--action", "old"), [])

        with database_of(cluster, "--keep-results", "off", "--keep-size", "1M") as db:
            add_runs(db, 1500, "2002-01-01")
        used = "SELECT sum(length(comment)) < 1024 * 1024 FROM result"
        eventually(lambda: cluster.sql(used) == [(1,)], "runs are dropped by size")
        same((count("run = '2002-01-01-0'"), count("run = '2002-01-01-1499'")), (0, 1))

        cluster.master.stop()
        cluster.master.start("--keep-size", "1K")
        eventually(lambda: "more than --keep-size" in cluster.master.log(), "all is dropped that may be")
        same((count(), cluster.sql("SELECT count(*) FROM result")), (1, [(1,)]))
        same(cluster.sql("SELECT entry FROM audit WHERE action = 'token create'"), entries)
        same(cluster.sql("SELECT * FROM jobs"), [])

        report.write_bytes(spooled)
        node.start()
        eventually(lambda: not node.spooled(), "the report is sent again")
        after = cluster.json("nodes")[0]
        same((count(), after["failing_since"], after["failing"]), (1, standing["failing_since"], standing["failing"]))
        same(after["failing"][0]["runs"], 2)
