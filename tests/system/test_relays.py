"""Sub-clusters: real relays between a real master and real agents."""

import random
import re
import signal
from pathlib import Path

from cluster import SLOW, Agent, Cluster, eventually
from rogue import OWN_CHANNEL, Kind, Record, Verb, frame, start_rogue
from support import contains, run, same

BLOB = random.Random(1).randbytes(1 << 20)
LARGE = {
    "data/common.yaml": "site::all: [blob]\n",
    "classes/blob.sls": "/etc/blob:\n  file.managed: [source: salt://blob.bin]\n",
    "classes/blob.bin": BLOB,
}


def nodes_by(cluster, field, *target):
    return {node["node"]: node[field] for node in cluster.json("nodes", *target)}


def connections_to(daemon):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return len({row[1] for row in rows if row[2:4] == [f"0100007F:{daemon.port:04X}", "01"]})


def test_nodes_behind_two_tiers_look_like_direct_ones(tmp):
    with Cluster(tmp) as cluster:
        cluster.start_relay("site", "node*,login*")
        cluster.start_relay("rack", "node*", via="site")
        cluster.start_agents("mgmt1")
        cluster.start_agents("login1", via="site")
        (node1,) = cluster.start_agents("node1", via="rack")
        same(cluster.statuses("run", "*"), dict.fromkeys(["login1", "mgmt1", "node1"], "changed"))
        same(node1.read("/etc/motd"), "hello node1\n")
        same(cluster.json("exec", "node1", "--", "echo", "hi")["nodes"][0]["stdout"], "hi\n")
        ways = {"login1": "site", "mgmt1": None, "node1": "rack"}
        same(nodes_by(cluster, "via"), ways)
        same(dict(cluster.sql("SELECT node, via FROM nodes")), ways)
        same(cluster.sql("SELECT relay, via FROM relays ORDER BY 1"), [("rack", "site"), ("site", None)])
        same(cluster.json("node", "show", "node1")["relays"], ["site", "rack"])
        assert re.search(r"behind +site\n +rack\n", cluster.reeve("node", "show", "node1").stdout)
        same(list(cluster.statuses("ping", "R@site")), ["login1", "node1"])
        same(list(cluster.statuses("ping", "R@site and not R@rack")), ["login1"])
        tree = [line.split("yes")[0].rstrip() for line in cluster.reeve("relay", "list").stdout.splitlines()[1:]]
        same(tree, ["site", "  rack"])
        same([(each["nodes"], each["nodes_online"]) for each in cluster.relay_list().values()], [(2, 2), (1, 1)])

        node1.stop()
        eventually(lambda: "node1" not in cluster.online(), "the hang-up has come up both tiers")
        same(nodes_by(cluster, "cut_off_by", "node1"), {"node1": None})
        cluster.reeve("key", "rotate")
        cluster.master.stop()
        cluster.master.start()
        same(list(nodes_by(cluster, "via", "R@rack")), ["node1"])
        node1.start()
        cluster.await_online("login1", "node1")
        same(set(cluster.statuses("run", "R@site").values()), {"ok"})


def test_tokens_and_scopes(tmp):
    with Cluster(tmp) as cluster:
        contains(cluster.reeve("token", "create", "--via", "site", status=2).stderr, "no relay is enrolled as 'site'")
        contains(cluster.reeve("token", "create", "--relay", "n[2-1]", status=2).stderr, "--relay", "backwards")
        contains(cluster.reeve("token", "create", "--relay", "*", "--tags", "a", status=2).stderr, "for nodes")
        contains(cluster.agent("node1", cluster.token("--relay", "*")).once(status=2).stderr, "is for reeve-relay")
        options = ["--state-dir", tmp / "stray", "--listen", "127.0.0.1:0", "--join", cluster.token()]
        contains(run("reeve-relay", *options, status=2).stderr, "is for reeve-agent")

        cluster.start_relay("site", "node[1-2]")
        cluster.start_relay("rack", "*", via="site")
        refusal = cluster.reeve("token", "create", "--via", "site", "--name", "node[2-3]", status=2).stderr
        contains(refusal, "node3 is outside the scope of relay site")
        join = cluster.token("--via", "rack")
        contains(cluster.agent("node3", join).once(status=2).stderr, "relay site carries only names like 'node[1-2]'")
        cluster.agent("node2", join).once()

        direct = cluster.agent("mgmt1")
        direct.once()
        direct.options += ["--upstream", cluster.relay_list()["rack"]["upstream"]]
        direct.once()
        contains(cluster.master.log(), "mgmt1 is outside the scope of relay site")
        same(cluster.sql("SELECT count(*) FROM runs WHERE node = 'mgmt1'"), [(1,)])

        # One host can be both.
        cluster.agent("site").once()
        contains(cluster.reeve("key", "revoke", "site").stderr, "R@site")
        assert cluster.relay_list()["site"]["online"]


def test_an_object_crosses_each_link_once(tmp):
    with Cluster(tmp, LARGE) as cluster:
        top = cluster.start_relay("top", "*")
        cluster.start_relay("east", "*", via="top")
        west = cluster.start_relay("west", "*", "--cache-size", "600K", via="top")
        agents = cluster.start_agents("e1", "e2", "e3", "e4", via="east") + cluster.start_agents("w1", via="west")
        same(set(cluster.statuses("run", "*").values()), {"changed"})
        same((connections_to(cluster.master), connections_to(top)), (1, 2))
        assert all((agent.root / "etc/blob").read_bytes() == BLOB for agent in agents)

        def counts():
            return {name: (each["cache_misses"], each["cache_hits"]) for name, each in cluster.relay_list().items()}

        objects = 5  # the class, and four pieces
        cluster.reeve("ping", "*")
        same(counts(), {"top": (objects, objects), "east": (objects, 3 * objects), "west": (objects, 0)})
        assert 0 < sum(path.stat().st_blocks * 512 for path in (west.state / "objects").iterdir()) <= 600 << 10

        # The cache outlasts a restart, and what is damaged in it is fetched again.
        top.stop()
        max((top.state / "objects").iterdir(), key=lambda path: path.stat().st_size).write_bytes(b"rot")
        top.start()
        late = cluster.agent("t1", cluster.token("--via", "top"))
        late.once()
        same(((late.root / "etc/blob").read_bytes() == BLOB, counts()["top"]), (True, (1, objects - 1)))


def test_a_stalled_node_holds_up_no_other(tmp):
    with Cluster(tmp, LARGE) as cluster:
        relay = start_rogue(cluster, "top", "*")
        stalled, _ = cluster.start_agents("n1", "n2", via="top")

        # n1 stops as it fetches the objects that n2 needs too.
        objects = relay.intercept("OBJECT", lambda record: stalled.process.send_signal(signal.SIGSTOP) or [record])
        job = cluster.json("run", "n1", "--async")["job"]
        relay.await_one("OBJECT")
        same(cluster.statuses("run", "n2"), {"n2": "changed"})

        # More than its socket and its queue hold. The relay neither waits for it nor keeps all that.
        channel = objects[0].channel
        relay.do(*[Record(Verb.DOWN, channel=channel, frame=frame("OBJECT", bytes(1 << 16)))] * 1000)
        relay.await_one("GONE", channel)
        same(cluster.statuses("run", "n2"), {"n2": "ok"})
        stalled.process.send_signal(signal.SIGCONT)
        same(cluster.statuses("job", "follow", job), {"n1": "changed"})


def test_presence_goes_up_in_batches(tmp):
    with Cluster(tmp) as cluster:
        relay = start_rogue(cluster, "top", "*")
        agents = cluster.start_agents("n1", "n2", "n3", via="top")
        cluster.reeve("ping", "*")
        relay.do(Record(Verb.STOP_CLOCK))

        def size_of_bundle(name, cause):
            """Each node in turn causes one parcel, and only then does a second pass."""
            relay.records.clear()
            for count, agent in enumerate(agents, 1):
                cause(agent)
                eventually(lambda count=count: len(relay.seen(name)) == count, f"{agent.name}'s {name} has come")
            relay.skip_ahead(1)
            del relay.records[: relay.records.index(relay.seen(name)[0])]
            return eventually(lambda: relay.seen("BUNDLE"), "a bundle has gone up")[0].channel

        # The nodes are idle for half a minute, in which the relay does hear from the master.
        for question in 1, 2:
            relay.skip_ahead(16)
            relay.do(Record(Verb.UP, Kind.KNOCK, OWN_CHANNEL + question))
            relay.await_one("DENY", OWN_CHANNEL + question)

        def say_alive(agent):
            run("reeve-agent", "--state-dir", agent.state, "--pause", "to have news")

        same(size_of_bundle("ALIVE", say_alive), len(agents))
        cluster.reeve("ping", "*")
        same(size_of_bundle("DOUBT", Agent.stop), len(agents))
        eventually(lambda: not cluster.online(), "the master knows that they have gone")


def test_two_relays_serve_one_sub_cluster(tmp):
    with Cluster(tmp, SLOW) as cluster:
        first = cluster.start_relay("a", "node*")
        cluster.start_relay("b", "node*")
        cluster.start_relay("rack", "node*", via="a,b")
        agents = cluster.start_agents("node1", via="a,b") + cluster.start_agents("node2", via="rack")
        same(list(nodes_by(cluster, "via", "R@a")), ["node1", "node2"])

        job = cluster.json("run", "*", "--async")["job"]
        eventually(lambda: all(agent.read("/etc/begun") for agent in agents), "both are in the middle of the job")
        first.kill()
        for agent in agents:
            (agent.root / "gate").mkdir()
        same(cluster.statuses("job", "follow", job), {"node1": "changed", "node2": "changed"})
        same(cluster.sql("SELECT node, job FROM runs ORDER BY 1"), [("node1", job), ("node2", job)])
        same(nodes_by(cluster, "via", "R@b"), {"node1": "b", "node2": "rack"})


def test_while_the_link_is_down(tmp):
    with Cluster(tmp) as cluster:
        top = cluster.start_relay("site", "node*")
        rack = cluster.start_relay("rack", "node*", via="site")
        agents = [cluster.agent(name, cluster.token("--via", "rack")) for name in ("node1", "node2", "node3")]
        for agent in agents:
            agent.once()
        top.kill()
        eventually(lambda: not cluster.relay_list()["rack"]["online"] and "master at" in rack.log(), "all know")

        cause = "relay site is not connected, which cuts off node[1-3]"
        for done in (cluster.reeve("nodes"), cluster.reeve("run", "*", status=3)):
            same((done.stdout + done.stderr).count("site"), 1)
            contains(done.stderr, cause)

        # A day has 48 runs, which is more than an agent delivers in one turn.
        agent = agents[0]
        agent.write("/etc/motd", "drift\n")
        agent.start(interval="1ms")
        eventually(lambda: len(agent.spooled()) >= 48, "reports pile up")
        agent.stop()
        same(agent.read("/etc/motd"), "hello node1\n")
        made = re.findall(r"run (\w+) from the cached catalog", agent.log())
        top.start()
        eventually(lambda: cluster.relay_list()["rack"]["online"], "the link is back")
        agent.start()
        eventually(lambda: not agent.spooled(), "all are delivered")
        same(sorted(run_id for (run_id,) in cluster.sql("SELECT run FROM runs WHERE cached")), sorted(made))


def test_revoking_a_relay_cuts_it_off(tmp):
    with Cluster(tmp) as cluster:
        relay = cluster.start_relay("site", "node*")
        (agent,) = cluster.start_agents("node1", via="site")
        cluster.reeve("key", "revoke", "site")
        same((cluster.online(), nodes_by(cluster, "cut_off_by")), (set(), {"node1": "site"}))
        same(relay.process.wait(60), 2)
        contains(relay.log(), "R@site was revoked")

        # It comes back with new keys, so its nodes need a new way to it.
        relay.options[-1] = cluster.token("--relay", "node*", "--replace", "--name", "site")
        relay.start()
        eventually(lambda: cluster.relay_list().get("site", {}).get("online"), "it is back")
        agent.stop()
        agent.options += ["--upstream", cluster.relay_list()["site"]["upstream"]]
        agent.once()
        same(nodes_by(cluster, "status"), {"node1": "changed"})
        cluster.reeve("relay", "remove", "site")
        same((relay.process.wait(60), cluster.relay_list()), (2, {}))
        relay.process = None


def test_relays_outlast_a_restore(tmp):
    with Cluster(tmp, master_args=("--journal", tmp / "journal")) as cluster:
        cluster.start_relay("site", "node*")
        cluster.reeve("backup", tmp / "backup")
        cluster.start_relay("rack", "node*", via="site")
        cluster.start_agents("node1", via="rack")
        cluster.master.stop()
        cluster.master.state = tmp / "restored"
        cluster.reeve("restore", tmp / "backup", "--journal", tmp / "journal")
        cluster.master.start(*cluster.master_args)
        cluster.await_online("node1")
        same(cluster.statuses("run", "R@rack"), {"node1": "changed"})
