"""Assignments, staged deploys, rollbacks and run_on_deploy, with a real master and real agents."""

import os
import signal
import subprocess

from cluster import SITE, SLOW, Cluster, eventually
from support import BIN, contains, run, same, write_files

MANUAL = ("--no-auto-deploy",)
COMMON = "site::all: [motd]\nmotd::text: {}\n"
# It fails on a node until the test makes the directory /gate there.
GATED = {
    "data/common.yaml": "site::all: [motd, gated]\nmotd::text: new\n",
    "classes/gated.sls": "/gate/open:\n  file.managed: [contents: open]\n/gate/shut:\n  file.absent: []\n",
}
PEERS = "/etc/peers:\n  file.managed:\n    - contents: {{ nodes('T@compute') | map(attribute='name') | join(' ') }}\n"


def motd(text):
    return {"data/common.yaml": COMMON.format(text)}


def assigned(cluster):
    return dict(cluster.sql("SELECT node, revision FROM assignments"))


def base(cluster):
    return next(row["revision"] for row in cluster.json("revision", "list") if row["base"])


def waves(deploy):
    return {node["node"]: (node["wave"], node["status"]) for node in deploy["nodes"]}


def texts(agents):
    return [(agent.read("/etc/motd") or "-").split()[0] for agent in agents]


def restart(cluster, *args):
    online = cluster.online()
    cluster.master.kill()
    cluster.master.start(*args)
    cluster.await_online(*online)


def told(cluster):
    """How often each node has run because its catalog had changed."""
    query = "SELECT node, count(*) FROM runs JOIN jobs USING (job) WHERE operator = 'run_on_deploy' GROUP BY node"
    return dict(cluster.sql(query))


def behind(cluster):
    return [node["node"] for node in cluster.json("nodes") if node["behind"]]


def start_on_timers(cluster, *names):
    """Agents that have made their first run, and whose timers will not come round during a test."""
    agents = [cluster.agent(name) for name in names]
    for agent in agents:
        agent.start(interval=None)
    eventually(lambda: set(names) <= {row[0] for row in cluster.sql("SELECT node FROM runs")}, "each has run")
    return agents


def read_or_empty(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def test_a_staged_deploy_halts_survives_a_restart_and_resumes(tmp):
    with Cluster(tmp, master_args=MANUAL) as cluster:
        agents = cluster.start_agents("n1", "n2", "n3", "n4")
        for agent in agents[:2] + agents[3:]:
            (agent.root / "gate").mkdir()
        old = base(cluster)
        cluster.edit(GATED)
        cluster.reeve("run", "*")
        same(texts(agents), ["hello"] * 4)

        halted = cluster.json("deploy", "--canary", "n2", "--waves", "1,25%", status=1)
        new = halted["revision"]
        same(halted["status"], "halted")
        same(waves(halted), {"n2": (1, "changed"), "n1": (2, "changed"), "n3": (3, "failed")})
        contains(cluster.reeve("deploy", status=2).stderr, halted["deploy"], "is halted", "reeve deploy resume")

        restart(cluster, *MANUAL)
        late = cluster.agent("n5")
        (late.root / "gate").mkdir()
        late.once()
        cluster.reeve("run", "n[1,4]")
        same(texts([*agents, late]), ["new", "new", "new", "hello", "hello"])
        same(assigned(cluster), {"n1": new, "n2": new, "n3": new, "n4": old, "n5": old})
        same([(row["revision"], row["nodes"]) for row in cluster.json("revision", "list")], [(new, 3), (old, 2)])
        shown = cluster.reeve("deploy", "follow", status=1).stdout
        contains(shown, "Wave 1 (canary): 1 node\nn2: changed\nWave 2: 1 node", "n3: failed", "1 node failed")

        contains(cluster.reeve("deploy", "resume", status=1).stdout, "/gate/open", "is halted")
        (agents[2].root / "gate").mkdir()
        late.start()
        cluster.await_online("n5")
        done = cluster.json("deploy", "resume")
        same((done["deploy"], done["status"], waves(done)["n5"]), (halted["deploy"], "done", (4, "changed")))
        same((base(cluster), set(assigned(cluster).values())), (new, {new}))
        same(cluster.sql("SELECT status, nodes, succeeded, failed FROM deploys"), [("done", 5, 5, 0)])
        contains(cluster.reeve("deploy", "resume", status=2).stderr, "no deploy is halted")


def test_a_silent_canary_halts_and_is_not_left_with_the_revision(tmp):
    with Cluster(tmp, master_args=MANUAL) as cluster:
        canary, other = cluster.start_agents("n1", "n2")
        old = base(cluster)
        cluster.edit(motd("new"))
        canary.process.send_signal(signal.SIGSTOP)
        halted = cluster.json("deploy", "--canary", "n1", "--max-fail", "9", "--timeout", "500ms", status=3)
        same((halted["status"], halted["reason"]), ("halted", "a canary gave no result"))
        same(assigned(cluster), {"n1": old, "n2": old})
        canary.stop()
        canary.once()
        same(texts([canary, other]), ["hello", "-"])
        cluster.reeve("deploy", "abort")

        cluster.reeve("deploy", "--canary", "n1", status=3)
        done = cluster.json("deploy", "resume", "--skip", status=3)
        same((done["status"], waves(done)), ("done", {"n1": (1, "offline"), "n2": (2, "changed")}))
        canary.once()
        same(texts([canary, other]), ["new", "new"])


def test_a_running_deploy_outlives_its_command_and_the_master(tmp):
    with Cluster(tmp, master_args=MANUAL) as cluster:
        first, second = cluster.start_agents("n1", "n2")
        cluster.edit(SLOW)
        command = [BIN / "reeve", "deploy", "--waves", "1", "--state-dir", cluster.master.state]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watcher:
            contains(watcher.stdout.readline(), "Wave 1")
            eventually(lambda: first.read("/etc/begun"), "the first wave has begun")
            watcher.send_signal(signal.SIGINT)
            contains(watcher.stderr.read(), "reeve deploy follow")
        contains(cluster.reeve("deploy", status=2).stderr, "still running")
        command[2:4] = ["follow"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watcher:
            contains(watcher.stdout.readline(), "Wave 1")
            restart(cluster, *MANUAL)
            same(second.read("/etc/begun"), None)
            for agent in (first, second):
                (agent.root / "gate").mkdir()
            same(watcher.stdout.read().splitlines()[:3], ["n1: changed", "Wave 2: 1 node", "n2: changed"])
            same(watcher.wait(), 0)
        same(waves(cluster.json("deploy", "follow")), {"n1": (1, "changed"), "n2": (2, "changed")})
        same(cluster.sql("SELECT count(*) FROM runs"), [(2,)])
        same(cluster.sql("SELECT DISTINCT revision FROM jobs"), [(base(cluster),)])


def test_abort_leaves_nodes_as_they_are_and_rollback_says_what_stays(tmp):
    with Cluster(tmp, master_args=MANUAL) as cluster:
        agents = cluster.start_agents("n1", "n2", "n3")
        old = cluster.json("deploy")["revision"]
        agents[0].write("/etc/precious", "data")
        cluster.edit({**GATED, "classes/gated.sls": GATED["classes/gated.sls"] + "/etc/precious: file.absent\n"})
        new = cluster.json("deploy", "--waves", "1", "--max-fail", "2", status=1)["revision"]
        contains(cluster.reeve("deploy", "abort").stdout, new, "keep it")
        same(assigned(cluster), {"n1": new, "n2": new, "n3": old})

        cluster.edit({"classes/motd.sls": SITE["classes/motd.sls"] + "/etc/extra: file.directory\n"})
        third = cluster.json("deploy", "--canary", "n1", status=1)["revision"]
        same(assigned(cluster), {"n1": third, "n2": new, "n3": old})
        shown = cluster.reeve("rollback").stdout
        contains(shown, "n[1-2]: changed", "left as they are:", "file.directory /etc/extra on n1")
        contains(shown.split("Removed, and not restored")[1], "file.absent /etc/precious on n1")
        same((texts(agents), set(assigned(cluster).values())), (["hello"] * 3, {old}))
        history = [(row["kind"], row["status"]) for row in cluster.json("deploy", "list")]
        same(history, [("rollback", "done"), ("deploy", "aborted"), ("deploy", "aborted"), ("deploy", "done")])

        (agents[2].root / "gate").mkdir()
        again = cluster.json("deploy", "--revision", new[:6], status=1)
        same((again["status"], again["failed"], base(cluster)), ("done", 2, new))


def test_a_rollback_lists_the_commands_that_only_the_newer_revision_ran(tmp):
    files = {"data/common.yaml": "site::all: [commands]\n", "classes/commands.sls": "echo old: cmd.run\n"}
    with Cluster(tmp, files) as cluster:
        agent = cluster.agent("n1")
        agent.options = [option for option in agent.options if option not in ("--root", agent.root)]
        agent.start()
        cluster.await_online("n1")
        cluster.reeve("deploy")
        cluster.edit({"classes/commands.sls": "echo new: cmd.run\necho never:\n  cmd.run: [onlyif: 'false']\n"})
        cluster.reeve("deploy")
        ran = {"kind": "command", "function": "cmd.run", "name": "echo new", "nodes": ["n1"]}
        same(cluster.json("rollback")["not_undone"], [ran])


def test_a_restore_halts_a_deploy_and_a_removed_node_leaves_it(tmp):
    with Cluster(tmp, master_args=MANUAL) as cluster:
        first, second, third = cluster.start_agents("n1", "n2", "n3")
        old = base(cluster)
        cluster.edit(motd("new"))
        second.process.send_signal(signal.SIGSTOP)
        new = cluster.json("deploy", "--waves", "1", "--async")["revision"]
        eventually(lambda: assigned(cluster)["n2"] == new, "the second wave has begun")
        cluster.reeve("backup", tmp / "backup")
        second.kill()
        cluster.master.stop()
        cluster.master.state = tmp / "restored"
        cluster.reeve("restore", tmp / "backup")
        cluster.master.start(*MANUAL)
        halted = cluster.json("deploy", "follow", status=3)
        same((halted["status"], halted["reason"]), ("halted", "the master was restored"))
        same(assigned(cluster), {"n1": new, "n2": old, "n3": old})

        cluster.reeve("node", "remove", "n2")
        cluster.await_online("n3")
        same(cluster.json("deploy", "resume", status=3)["status"], "done")
        same((assigned(cluster), texts([first, third])), ({"n1": new, "n3": new}, ["new", "new"]))


def test_a_restore_aborts_a_deploy_without_waves(tmp):
    with Cluster(tmp, master_args=MANUAL) as cluster:
        first, second = cluster.start_agents("n1", "n2")
        (first.root / "gate").mkdir()
        cluster.edit(SLOW)
        new = cluster.json("deploy", "--async")["revision"]
        eventually(lambda: cluster.json("deploy", "list")[0]["succeeded"] == 1, "n1 has run it")
        eventually(lambda: second.read("/etc/begun"), "n2 has begun")
        cluster.reeve("backup", tmp / "backup")
        cluster.master.stop()
        cluster.master.state = tmp / "restored"
        cluster.reeve("restore", tmp / "backup")
        cluster.master.start(*MANUAL)
        for deploy in cluster.json("deploy", "follow", status=3), cluster.json("deploy", "list")[0]:
            same((deploy["status"], deploy["reason"]), ("aborted", "the master was restored"))
            same((deploy["succeeded"], deploy["failed"], deploy["no_result"]), (1, 0, 1))
        same(assigned(cluster), {"n1": new, "n2": new})
        contains(cluster.reeve("deploy", "resume", status=2).stderr, "no deploy is halted")
        (second.root / "gate").mkdir()
        cluster.await_online("n1", "n2")
        same(cluster.json("deploy")["status"], "done")


def test_a_damaged_revision_is_mended_only_from_the_same_files(tmp):
    with Cluster(tmp, master_args=MANUAL) as cluster:
        old = base(cluster)
        cluster.master.stop()
        (cluster.master.state / "revisions" / old).write_text("damaged")
        cluster.edit(motd("not deployed"))
        options = ("--state-dir", cluster.master.state, "--site", cluster.site, "--listen", "127.0.0.1:0", *MANUAL)
        contains(run("reeve-master", *options, status=2).stderr, f"loading revision {old}", "Restore a backup")
        cluster.edit(SITE)
        cluster.master.start(*MANUAL)
        same(base(cluster), old)


def test_a_rollback_sticks_until_the_files_change(tmp):
    with Cluster(tmp) as cluster:
        (agent,) = cluster.start_agents("n1")
        contains(cluster.reeve("rollback", status=2).stderr, "no revision came before")
        contains(cluster.reeve("deploy", "--waves", "1", status=2).stderr, "nothing to stage", "--no-auto-deploy")
        for text in ("second", "third"):
            cluster.edit(motd(text))
            cluster.reeve("run", "n1")
        cluster.reeve("rollback")
        same(texts([agent]), ["second"])
        restart(cluster)
        os.utime(cluster.site / "data/common.yaml")
        cluster.reeve("run", "n1")
        same(texts([agent]), ["second"])
        contains(cluster.reeve("revision", "list").stderr, "held back")
        cluster.reeve("rollback")
        same(texts([agent]), ["hello"])
        for text in ("fourth", "third"):
            cluster.edit(motd(text))
            cluster.reeve("run", "n1")
            same(texts([agent]), [text])


def test_a_deploy_that_cannot_start_says_why_and_changes_nothing(tmp):
    with Cluster(tmp, master_args=MANUAL) as cluster:
        cluster.agent("n1").once()
        old = base(cluster)
        cluster.edit(motd("new"))
        for args, message in {
            ("deploy", "--waves", "10,0"): "'0' is neither",
            ("deploy", "--waves", "101%"): "'101%' is neither",
            ("deploy", "--waves", "1,,2"): "'' is neither",
            ("deploy", "--waves", "-1"): "'-1' is neither",
            ("deploy", "--canary", "n9"): "no enrolled node matches 'n9'",
            ("deploy", "--canary", "n1 and"): "--canary",
            ("deploy", "--revision", "../current"): "no stored revision",
            ("deploy", "follow"): "there has been no deploy",
            ("deploy", "abort"): "no deploy is running",
            ("rollback", ""): "no stored revision",
        }.items():
            contains(cluster.reeve(*args, status=2).stderr, message)
        cluster.edit({"data/common.yaml": "site::all: [motd]\nmotd::text: a: b\n"})
        contains(cluster.reeve("deploy", status=2).stderr, "data/common.yaml:2", "nothing was deployed")
        same((assigned(cluster), cluster.json("deploy", "list")), ({"n1": old}, []))


def test_old_revisions_are_pruned_but_not_the_assigned(tmp):
    with Cluster(tmp, master_args=(*MANUAL, "--keep-revisions", "1")) as cluster:
        cluster.start_agents("n1", "n2")
        state = cluster.master.state
        cluster.edit(motd("doomed"))
        doomed = cluster.json("deploy")["revision"]
        cluster.edit(motd("kept"))
        kept = cluster.json("deploy")["revision"]
        cluster.edit(GATED)
        staged = cluster.json("deploy", "--canary", "n1", status=1)["revision"]
        eventually(lambda: not any(b"doomed" in read_or_empty(blob) for blob in (state / "blobs").iterdir()), "it goes")
        same(set(os.listdir(state / "revisions")), {"current", kept, staged})
        contains(cluster.reeve("rollback", doomed, status=2).stderr, "no stored revision")
        same(cluster.sql(f"SELECT stored FROM revisions WHERE revision = '{doomed}'"), [(0,)])
        restart(cluster, *MANUAL)
        same(cluster.json("rollback")["revision"], kept)


def test_a_revision_records_its_git_commit(tmp):
    loose, packed, detached, linked = "a" * 40, "b" * 40, "c" * 64, "d" * 40
    layouts = [
        (loose, {".git/HEAD": "ref: refs/heads/main\n", ".git/refs/heads/main": f"{loose}\n"}),
        (packed, {".git/HEAD": "ref: refs/heads/p\n", ".git/packed-refs": f"#\n{packed} refs/heads/p\n^{loose}\n"}),
        (detached, {".git/HEAD": f"{detached}\r\n"}),
        (None, {".git/HEAD": "ref: refs/heads/unborn\n"}),
        (None, {".git/HEAD": "ref: HEAD\n"}),
        (
            linked,
            {
                "site/.git": "gitdir: ../.git/worktrees/site\n",
                ".git/worktrees/site/HEAD": "ref: refs/heads/linked\n",
                ".git/worktrees/site/commondir": "../..\n",
                ".git/refs/heads/linked": linked,
            },
        ),
    ]
    with Cluster(tmp) as cluster:
        for number, (commit, files) in enumerate(layouts):
            write_files(tmp, files)
            cluster.edit(motd(f"v{number}"))
            cluster.reeve("deploy")
            same(cluster.json("revision", "list")[0]["git_commit"], commit)
        write_files(tmp, {".git/refs/heads/linked": loose})
        eventually(lambda: cluster.json("revision", "list")[0]["git_commit"] == loose, "a later commit is noticed")
        contains(cluster.reeve("revision", "list").stderr, "also holds any uncommitted edits")


def test_only_nodes_whose_catalog_changed_are_told_to_run(tmp):
    files = {
        "data/common.yaml": COMMON.format("hello") + "site::tags: {head: [peers]}\nsite::enable_chaos: true\n",
        "classes/peers.sls": PEERS,
        "data/nodes/idle.yaml": "site::interval: off\n",
        "inventory.yaml": "nodes:\n  'node*': {tags: [compute]}\n  head: {tags: [head]}\n",
    }
    with Cluster(tmp, files) as cluster:
        (manual,) = cluster.start_agents("node0")
        cluster.reeve("run", "node0")
        idle = cluster.agent("idle")
        idle.start(interval=None)
        head, away = start_on_timers(cluster, "head", "away")
        cluster.await_online("idle")
        cluster.reeve("run", "idle")
        start_on_timers(cluster, "node1", "node2")
        eventually(lambda: head.read("/etc/peers") == "node0 node1 node2\n", "the head lists its new peers")
        same(set(told(cluster)) - {"head"}, set())

        away.stop()
        cluster.edit({"data/common.yaml": files["data/common.yaml"].replace("hello", "new")})
        eventually(lambda: told(cluster).keys() >= {"node1", "node2"} and texts([head]) == ["new"], "they have run")
        same(texts([manual, idle, away]), ["hello"] * 3)
        same(cluster.sql("SELECT count(*) FROM jobs WHERE operator = 'run_on_deploy' AND nodes = 3"), [(1,)])

        # One catalog fails, one does not compile and one changes. Each later change shows that the first two rest.
        cluster.edit({"classes/gated.sls": GATED["classes/gated.sls"], "data/nodes/node1.yaml": "site::all: [gated]\n"})
        cluster.edit({"data/nodes/node2.yaml": "site::all: [missing]\n"})
        eventually(lambda: told(cluster)["node1"] == 2, "the failing catalog has run")
        cluster.edit({"data/nodes/head.yaml": "motd::text: last\n"})
        eventually(lambda: texts([head]) == ["last"], "the head has run")
        same((told(cluster)["node1"], told(cluster)["node2"]), (2, 1))
        contains(cluster.master.log(), "the catalog of node2 no longer compiles")

        cluster.edit({"data/nodes/idle.yaml": "site::interval: 1h\n"})
        eventually(lambda: texts([idle]) == ["new"], "the node whose interval is on again has run")


def test_a_node_catches_up_after_a_pause_and_a_lost_connection(tmp):
    with Cluster(tmp) as cluster:
        paused, free = start_on_timers(cluster, "n1", "n2")
        cluster.reeve("pause", "n1", "--reason", "repairs")
        cluster.master.stop()
        cluster.edit(motd("new"))
        cluster.master.start()
        eventually(lambda: texts([free]) == ["new"], "the node that was cut off has run")
        cluster.await_online("n1")
        same(texts([paused]), ["hello"])
        cluster.reeve("resume", "n1")
        eventually(lambda: texts([paused]) == ["new"], "the paused node has run")

        restart(cluster, "--no-run-on-deploy")
        cluster.edit({"data/nodes/n1.yaml": "motd::text: own\n"})
        eventually(lambda: behind(cluster) == ["n1"], "n1 alone is behind")


def test_the_master_does_not_overtake_a_run_in_batches(tmp):
    with Cluster(tmp) as cluster:
        first, second, outside = start_on_timers(cluster, "n1", "n2", "other")
        (outside.root / "gate").mkdir()
        cluster.edit(SLOW)
        job = cluster.json("run", "n*", "--batch", "1", "--async")["job"]
        eventually(lambda: told(cluster) == {"other": 1}, "the node outside the job has run")
        same(second.read("/etc/begun"), None)
        for agent in (first, second):
            (agent.root / "gate").mkdir()
        cluster.reeve("job", "follow", job)
        same(told(cluster), {"other": 1})

        cluster.edit({"classes/slow.sls": "/missing/file:\n  file.managed: [contents: x]\n"})
        spent = cluster.statuses("run", "n*", "--batch", "1", "--max-fail", "1", status=1)
        same(spent, {"n1": "failed", "n2": "cancelled"})
        eventually(lambda: told(cluster).get("other") == 2, "the node outside the job has run again")
        restart(cluster)
        cluster.edit({"data/nodes/other.yaml": "site::all: []\n"})
        eventually(lambda: told(cluster).get("other") == 3, "it has run after the restart")
        same(cluster.sql("SELECT sum(nodes) FROM jobs WHERE operator = 'run_on_deploy'"), [(3,)])

        # The catalog that n2 was spared is news again, once another has come between.
        cluster.edit(SLOW)
        eventually(lambda: told(cluster).get("n1") == 1, "the node that failed has run the earlier catalog")
        cluster.edit({"classes/slow.sls": "/missing/file:\n  file.managed: [contents: x]\n"})
        eventually(lambda: told(cluster).get("n2") == 1, "the node that was cancelled has run")


def test_runs_that_change_each_others_catalogs_come_to_rest(tmp):
    echo = (
        "/etc/ssh/ssh_host_rsa_key.pub:\n  file.managed:\n    - makedirs: true\n"
        "    - contents: ssh-rsa AAAA"
        "{% for node in nodes('*') %}{{ node.facts.get('ssh', {}).get('rsa', {}).get('key', '') }}{% endfor %}\n"
    )
    with Cluster(tmp, {"classes/echo.sls": echo}) as cluster:
        start_on_timers(cluster, "n1", "n2")
        cluster.edit({"data/common.yaml": "site::all: [echo]\n"})
        eventually(lambda: told(cluster) == {"n1": 1, "n2": 1}, "each has written a key")
        cluster.reeve("run", "n1")
        eventually(lambda: "it is left to its timer" in cluster.master.log(), "the master gives up")
        assert max(told(cluster).values()) <= 3 + 3 * 2 * 2  # three, and as many again for each piece of news


def test_hosts_that_gain_their_keys_one_by_one_are_no_echo(tmp):
    keys = "/keys: {file.managed: [contents: \"{{ nodes('*') | map(attribute='facts.ssh', default='') | list }}\"]}"
    names = [f"n{i}" for i in range(1, 6)]
    with Cluster(tmp, {"classes/keys.sls": keys, "data/nodes/first.yaml": "site::all: [keys]\n"}) as cluster:
        first, *others = start_on_timers(cluster, "first", *names)
        for count, (name, agent) in enumerate(zip(names, others, strict=True), 1):
            write_files(agent.root, {"etc/ssh/ssh_host_rsa_key.pub": "ssh-rsa AAAA\n"})
            cluster.reeve("run", name)
            eventually(lambda count=count: (first.root / "keys").read_text().count("AAAA") == count, "it has the key")


def test_the_splay_spreads_the_runs_after_an_edit(tmp):
    days = 3000
    with Cluster(tmp, master_args=["--deploy-splay", f"{days}d"]) as cluster:
        for name in "node1", "node2":
            agent = cluster.agent(name)
            agent.once()
            agent.start("30m")
        eventually(lambda: cluster.sql("SELECT count(*) FROM runs") == [(4,)], "each has made its own runs")
        cluster.deploy({"classes/motd.sls": "/etc/new:\n  file.managed: [contents: x]\n"})
        waits = "SELECT (not_before / 1000 - strftime('%s')) / 86400.0 FROM job_node WHERE status IS NULL"
        eventually(lambda: len(cluster.sql(waits)) == 2, "both are to be told")
        (first,), (second,) = cluster.sql(waits)
        assert first != second and 0 < min(first, second) and max(first, second) <= days
        same(cluster.statuses("ping", "*"), {"node1": "ok", "node2": "ok"})
        same([agent.read("/etc/new") for agent in cluster.agents], [None, None])
