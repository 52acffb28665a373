"""The main job: agents join, pull, enforce and report, and operators run and query."""

import json
import os
import random
import signal

from cluster import SLOW, Cluster, eventually
from support import contains, reeve, run, same


def test_agent_converges_and_a_second_run_changes_nothing(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.once()
        same(agent.read("/etc/motd"), "hello node1\n")
        assert (agent.root / "scratch").is_dir()
        agent.once()
        same(
            cluster.sql("SELECT node, status, changed, ok FROM runs ORDER BY started"),
            [("node1", "changed", 2, 0), ("node1", "ok", 0, 2)],
        )
        same(
            cluster.sql("SELECT id, function, name, status FROM results ORDER BY id"),
            [
                ("/etc/motd", "file.managed", "/etc/motd", "changed"),
                ("/scratch", "file.directory", "/scratch", "changed"),
            ],
        )
        same(agent.spooled(), [])


def test_run_repairs_the_targets_only(tmp):
    with Cluster(tmp) as cluster:
        agents = cluster.start_agents("login1", "node1", "node2")
        same([agent.read("/etc/motd") for agent in agents], [None] * 3)  # --interval off runs nothing at start
        cluster.reeve("run", "*")
        for agent in agents[:2]:
            agent.write("/etc/motd", "scribble\n")
        text = cluster.reeve("run", "node*").stdout
        contains(text, "node1: 1 changed, 1 ok", "-scribble", "+hello node1", "node2: ok")
        same([agent.read("/etc/motd") for agent in agents], ["scribble\n", "hello node1\n", "hello node2\n"])
        same(cluster.statuses("run", "T@compute"), {"node1": "ok", "node2": "ok"})


def test_run_json_and_the_views_agree(tmp):
    with Cluster(tmp) as cluster:
        cluster.start_agents("node1")
        answer = cluster.json("run", "node1")
        (node,) = answer["nodes"]
        fields = ["id", "function", "name", "status", "comment", "changes", "duration_ms", "cause"]
        same(list(node["states"][0]), fields)
        same(cluster.sql("SELECT run, job, revision FROM runs"), [(node["run"], answer["job"], node["revision"])])
        same(
            cluster.sql("SELECT job, kind, target, nodes, succeeded, pending FROM jobs"),
            [(answer["job"], "run", "node1", 1, 1, 0)],
        )
        (listed,) = cluster.json("nodes")
        same(
            {key: listed[key] for key in ("node", "tags", "online", "status", "revision", "via")},
            {
                "node": "node1",
                "tags": ["compute"],
                "online": True,
                "status": "changed",
                "revision": node["revision"],
                "via": None,
            },
        )
        same(
            cluster.sql("SELECT node, tags, status, version FROM nodes"),
            [("node1", '["compute"]', "changed", listed["version"])],
        )
        same(cluster.sql("SELECT value FROM facts WHERE node = 'node1' AND path = 'kernel'"), [("Linux",)])
        same(cluster.sql("SELECT count(*) FROM runs WHERE received > datetime('now', '-1 hour')"), [(1,)])
        same([key["node"] for key in cluster.json("key", "list")], ["node1"])


def test_dry_run_changes_nothing_and_is_never_cached(tmp):
    with Cluster(tmp) as cluster:
        (agent,) = cluster.start_agents("node1")
        cluster.reeve("run", "node1")
        cluster.edit({"data/nodes/node1.yaml": "motd::text: draft\n"})
        contains(cluster.reeve("run", "node1", "--test").stdout, "1 would change", "+draft node1")
        same(agent.read("/etc/motd"), "hello node1\n")
        same(cluster.sql("SELECT test, status FROM runs ORDER BY started"), [(0, "changed"), (1, "changed")])
        agent.stop()
        cluster.master.stop()
        agent.once()
        same(agent.read("/etc/motd"), "hello node1\n")


def test_timer_picks_up_an_edit_with_no_command(tmp):
    with Cluster(tmp, {"data/tags/compute.yaml": "site::interval: 1s\n"}) as cluster:
        agent = cluster.agent("node1")
        agent.start(interval=None)
        eventually(lambda: agent.read("/etc/motd") == "hello node1\n", "it has converged")
        cluster.edit({"data/nodes/node1.yaml": "motd::text: changed\n"})
        eventually(lambda: agent.read("/etc/motd") == "changed node1\n", "the edit has arrived")


def test_failures_set_the_exit_status(tmp):
    files = {
        "data/nodes/node1.yaml": "site::all: [bad]\n",
        "data/nodes/node2.yaml": "site::all: [absent]\n",
        "classes/bad.sls": "first:\n  test.fail_without_changes: []\nsecond:\n  test.nop: [require: [first]]\n",
    }
    with Cluster(tmp, files) as cluster:
        agents = cluster.start_agents("node1", "node2", "node3")
        nodes = cluster.json("run", "*", status=1)["nodes"]
        same([node["status"] for node in nodes], ["failed", "error", "changed"])
        same([(s["id"], s["status"]) for s in nodes[0]["states"]][:2], [("first", "failed"), ("second", "skipped")])
        contains(nodes[1]["error"], "absent", "data/nodes/node2.yaml:1")
        same(agents[1].read("/etc/motd"), None)
        for agent, status in zip(agents, (1, 2, 0), strict=True):
            agent.stop()
            agent.once(status=status)


def test_results_filters(tmp):
    files = {"data/nodes/node1.yaml": "site::all: [bad]\n", "classes/bad.sls": "x:\n  test.fail_without_changes: []\n"}
    with Cluster(tmp, files) as cluster:
        cluster.agent("node1").once(status=1)
        second = cluster.agent("node2")
        second.once()
        second.once()

        def found(*args):
            return [(run["node"], [state["id"] for state in run["states"]]) for run in cluster.json("results", *args)]

        same(found(), [("node1", ["x", "/scratch"]), ("node2", ["/etc/motd", "/scratch"]), ("node2", [])])
        same(found("--failed"), [("node1", ["x"])])
        same(found("--changed"), [("node1", ["/scratch"]), ("node2", ["/etc/motd", "/scratch"])])
        same(found("--state", "*motd"), [("node2", ["/etc/motd"])])
        same(found("node2", "--last"), [("node2", [])])
        same(found("--since", "1ms"), [])
        contains(cluster.reeve("results").stdout, "+hello node2", "3 runs, 1 with nothing to change")


def test_silence_is_never_success(tmp):
    with Cluster(tmp) as cluster:
        _, frozen, dead = cluster.start_agents("node1", "node2", "node3")
        frozen.process.send_signal(signal.SIGSTOP)
        dead.kill()
        want = {"node1": "ok", "node2": "timeout", "node3": "offline"}
        same(cluster.statuses("ping", "*", status=3), want)
        contains(
            cluster.reeve("run", "node2,node3", "--timeout", "1s", status=3).stdout, "node2: timeout", "node3: offline"
        )
        same(cluster.online(), {"node1", "node2"})
        same(
            cluster.sql("SELECT kind, succeeded, no_result FROM jobs ORDER BY started"), [("ping", 1, 2), ("run", 0, 2)]
        )
        # A job that was given up on does not run when the node wakes.
        frozen.process.send_signal(signal.SIGCONT)
        same(cluster.statuses("run", "node2", "--test"), {"node2": "changed"})
        same(frozen.read("/etc/motd"), None)


def test_a_slow_node_is_running_and_still_answers(tmp):
    with Cluster(tmp, SLOW) as cluster:
        (agent,) = cluster.start_agents("login1")
        same(cluster.statuses("run", "*", "--timeout", "4s", status=3), {"login1": "running"})
        same(cluster.statuses("ping", "*", "--timeout", "1m"), {"login1": "ok"})
        (agent.root / "gate").mkdir()
        eventually(lambda: cluster.sql("SELECT succeeded FROM jobs WHERE kind = 'run'") == [(1,)], "the report is in")


def test_a_target_that_matches_nothing_exits_2(tmp):
    with Cluster(tmp) as cluster:
        cluster.agent("node1").once()
        for command in ("run", "ping", "nodes", "results"):
            contains(cluster.reeve(command, "gpu*", status=2).stderr, "no enrolled node matches 'gpu*'")
        cluster.reeve("run", "T@nothing", status=2)
        cluster.reeve("run", "node1 and", status=2)
        same(cluster.sql("SELECT * FROM jobs"), [])


def test_hosts_that_are_not_enrolled_are_named(tmp):
    with Cluster(tmp, {"inventory.yaml": "nodes:\n  node[1-3]: {tags: [compute]}\n"}) as cluster:
        cluster.agent("node1").once()
        contains(cluster.reeve("nodes", "node1,ndoe2").stderr, "not enrolled, and left out: ndoe2")
        contains(cluster.reeve("nodes", "T@compute").stderr, "not enrolled, and left out: node[2-3]")


def test_a_node_that_a_target_may_miss_is_named(tmp):
    with Cluster(tmp, {"data/nodes/node2.yaml": "site::all: 5\n"}) as cluster:
        cluster.agent("node1").once()
        cluster.agent("node2").once(status=2)
        contains(cluster.reeve("nodes", "C@motd").stderr, "may miss node2", "data/nodes/node2.yaml:1")


def test_without_a_master_commands_exit_2(tmp):
    contains(reeve("nodes", "--state-dir", tmp, status=2).stderr, "no master is running")
    contains(reeve("ping", "*", env={**os.environ, "REEVE_STATE_DIR": "/no/such"}, status=2).stderr, "/no/such")


def test_sql_only_reads(tmp):
    with Cluster(tmp) as cluster:
        cluster.agent("node1").once()
        for query in (
            "DELETE FROM run",
            "DROP VIEW runs",
            f"VACUUM INTO '{tmp}/copy'",
            f"ATTACH '{tmp}/copy' AS c",
            "PRAGMA journal_mode = off",
            "CREATE TEMP TABLE t (a)",
            "SELECT 1; DELETE FROM run",
            "",
            "SELEC",
        ):
            cluster.reeve("sql", query, status=2)
        assert not (tmp / "copy").exists()
        same(cluster.sql("SELECT count(*) FROM runs; -- a comment"), [(1,)])
        same(cluster.sql("SELECT value FROM nodes, json_each(tags)"), [("compute",)])
        same(cluster.json("sql", "SELECT 1 AS a, 2.5 AS a, x'00ff' AS b"), [{"a": 1, "a:1": 2.5, "b": "00ff"}])
        same(cluster.reeve("sql", "SELECT char(27, 10) AS text").stdout, "text\n\\x1b\\n\n")


def test_large_files_travel_in_pieces_and_only_once(tmp):
    content = random.Random(1).randbytes(5_000_000)
    files = {
        "data/tags/compute.yaml": "site::all: [motd, image]\n",
        "classes/image.sls": "/etc/image:\n  file.managed: [source: 'salt://image.bin']\n",
        "classes/image.bin": content,
    }
    with Cluster(tmp, files) as cluster:
        first, second = cluster.agent("node1"), cluster.agent("node2")

        def objects(agent):
            return {path.name: path.stat().st_mtime_ns for path in (agent.state / "objects").iterdir()}

        first.once()
        second.once()
        assert (first.root / "etc/image").read_bytes() == content
        before = objects(first)
        same(len(before.keys() - objects(second).keys()), 1)  # only the class that names the node differs
        cluster.deploy({"data/nodes/node1.yaml": "motd::text: changed\n"})
        first.once()
        same((len(objects(first)), len(objects(first).items() - before.items())), (len(before), 1))


def test_secrets_reach_the_file_and_nothing_else(tmp):
    marker = "marker-7d1f0c"
    files = {
        "data/common.yaml": f"site::all: [vault]\nvault::key: {marker}\n",
        "classes/vault.sls": (
            "{% param key: Sensitive[String] %}\n"
            "/etc/key:\n  file.managed: [contents: 'key={{ key | lower }}']\n"
            "named:\n  file.managed: [name: '/absent/{{ key }}']\n"
        ),
    }
    with Cluster(tmp, files) as cluster:
        (agent,) = cluster.start_agents("login1")
        shown = [cluster.reeve("run", "*", *flags, status=1) for flags in ([], ["--json"])]
        same(agent.read("/etc/key"), f"key={marker}\n")
        shown += [cluster.reeve("results"), cluster.reeve("sql", "SELECT * FROM results")]
        assert marker not in "".join(done.stdout + done.stderr for done in shown) + agent.log() + cluster.master.log()
        for path in [*agent.state.rglob("*"), *cluster.master.state.glob("reeve.db*")]:
            assert not path.is_file() or marker.encode() not in path.read_bytes(), path


def test_options_come_from_a_file_and_the_command_line_wins(tmp):
    with Cluster(tmp) as cluster:
        (tmp / "root/etc").mkdir(parents=True)
        config = tmp / "agent.yaml"
        config.write_text(
            f"\ufeffstate_dir: {tmp}/a\r\njoin: {cluster.token()}\r\nname: other\r\nroot: {tmp}/root\r\n"
            "interval: off\r\nonce: yes"
        )
        run("reeve-agent", "--config", config, "--name", "login1")
        same((tmp / "root/etc/motd").read_text(), "hello login1\n")
        config.write_text("name: 010\n")
        contains(run("reeve-agent", "--config", config, status=2).stderr, "agent.yaml:1", "put it in quotes")
        config.write_text("once: true\nintervall: 5m\n")
        contains(run("reeve-agent", "--config", config, status=2).stderr, "agent.yaml:2", "did you mean 'interval'")


def test_every_command_has_help(tmp):
    overview = reeve("--help").stdout
    names = [line[2:16].split() for line in overview.splitlines() if line.startswith("  ")]
    assert len(names) >= 12, overview
    for name in names:
        contains(reeve(*name, "--help").stdout, f"Usage: reeve {' '.join(name)}", "--json")
        contains(reeve(*name, "--no-such-option", status=2).stderr, "unknown option --no-such-option")
    for program in ("reeve-master", "reeve-agent"):
        contains(run(program, "--help").stdout, "--state-dir", "--config")
    contains(reeve("nodse", status=2).stderr, "did you mean 'nodes'")
    assert json.loads(reeve("facts", "--json").stdout)["os"]["family"]
