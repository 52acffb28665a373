"""A relay is not trusted: one with real keys misbehaves between a real master and real agents."""

import base64
import math

from cluster import Cluster, eventually
from rogue import OWN_CHANNEL, Kind, Record, Verb, frame, seed_of, start_rogue
from support import contains, same, write_files


def runs(cluster):
    return cluster.sql("SELECT node, status FROM runs ORDER BY received, node")


def await_refusal(daemon, name):
    refusal = f"{name} is not the next message of this session"
    eventually(lambda: refusal in daemon.log(), f"{name} is refused")


def test_it_reads_nothing(tmp):
    site = {
        "data/common.yaml": "site::all: [hidden_class]\n",
        "classes/hidden_class.sls": (
            "/etc/hidden_small: {file.managed: [contents: 'hidden text {{ facts.hidden_fact }}']}\n"
            "/etc/hidden_large: {file.managed: [source: 'salt://large']}\n"
        ),
        "classes/large": "hidden line\n" * 30_000,
    }
    with Cluster(tmp, site) as cluster:
        rogue = start_rogue(cluster, "site", "*")
        agent = cluster.agent("hidden1", cluster.token("--via", "site"))
        write_files(agent.root, {"etc/reeve/facts.d/own.yaml": "hidden_fact: hidden value\n"})
        agent.start()
        cluster.await_online("hidden1")
        same(cluster.statuses("run", "*"), {"hidden1": "changed"})
        same(agent.read("/etc/hidden_small"), "hidden text hidden value\n")
        same(cluster.json("exec", "*", "--", "echo", "hidden output")["nodes"][0]["stdout"], "hidden output\n")

        assert {"JOIN", "FACTS", "JOB", "CATALOG", "OBJECT", "EXEC", "REPORT"} <= {each.name for each in rogue.records}
        same([each.name for each in rogue.records if b"hidden" in each.frame], [])
        kept = [path.read_bytes() for path in (*rogue.state.rglob("*"), rogue.log_path) if path.is_file()]
        assert sum(map(len, kept)) > len(site["classes/large"])
        assert not any(b"hidden" in content for content in kept)


def test_it_alters_nothing_on_the_way_up(tmp):
    with Cluster(tmp) as cluster:
        rogue = start_rogue(cluster, "site", "*")
        rogue.intercept("FACTS", lambda record: [record.spoiled()])
        cluster.start_agents("node1", via="site")
        await_refusal(cluster.master, "FACTS")
        eventually(lambda: cluster.sql("SELECT 1 FROM facts LIMIT 1"), "the facts have come again")
        for name, status in ("PULL", "changed"), ("REPORT", "ok"):
            cluster.await_online("node1")
            rogue.intercept(name, lambda record: [record.spoiled()])
            same(cluster.statuses("run", "*"), {"node1": status})
            await_refusal(cluster.master, name)
        same(runs(cluster), [("node1", "changed"), ("node1", "ok")])
        contains(cluster.master.log(), "refused a message from node1 by way of relay site")
        assert cluster.relay_list()["site"]["faults"] >= 3


def test_it_alters_nothing_on_the_way_down(tmp):
    with Cluster(tmp) as cluster:
        rogue = start_rogue(cluster, "site", "*")
        (agent,) = cluster.start_agents("node1", via="site")
        command = ["exec", "*", "--", "sh", "-c", f"echo ran >>{tmp}/count"]
        for name, job in ("JOB", command), ("EXEC", command), ("CATALOG", ["run", "*"]):
            rogue.intercept(name, lambda record: [record.spoiled()])
            cluster.reeve(*job)
            await_refusal(agent, name)
        same(((tmp / "count").read_text(), agent.read("/etc/motd")), ("ran\nran\n", "hello node1\n"))


def test_a_node_leaves_a_relay_that_alters_objects(tmp):
    with Cluster(tmp) as cluster:
        rogue = start_rogue(cluster, "a", "*")
        cluster.start_relay("b", "*")
        (agent,) = cluster.start_agents("node1", via="a,b")
        rogue.intercept("OBJECT", lambda record: [record.spoiled()], math.inf)
        contains(cluster.reeve("run", "*", status=1).stdout, "an object does not match its name")
        same(agent.read("/etc/motd"), None)
        same(cluster.statuses("run", "R@b"), {"node1": "changed"})


def test_a_relay_caches_no_altered_object(tmp):
    with Cluster(tmp) as cluster:
        rogue = start_rogue(cluster, "site", "*")
        rack = cluster.start_relay("rack", "*", via="site")
        (agent,) = cluster.start_agents("node1", via="rack")
        spoiled = rogue.intercept("OBJECT", lambda record: [record.spoiled()])
        same(cluster.statuses("run", "*"), {"node1": "changed"})
        contains(rack.log(), "an object does not match its name")
        name = spoiled[0].field("name").hex()
        same((rack.state / "objects" / name).read_bytes(), (rogue.state / "objects" / name).read_bytes())


def test_it_replays_nothing(tmp):
    with Cluster(tmp) as cluster:
        rogue = start_rogue(cluster, "site", "*")
        (agent,) = cluster.start_agents("node1", via="site")
        rogue.intercept("REPORT", lambda record: [record, record])
        cluster.reeve("run", "*")
        await_refusal(cluster.master, "REPORT")

        cluster.await_online("node1")
        eventually(lambda: not agent.spooled(), "the report is acknowledged")
        cluster.reeve("exec", "*", "--", "sh", "-c", f"echo ran >>{tmp}/count")
        job = rogue.await_one("JOB")
        rogue.do(job, rogue.await_one("EXEC"))
        await_refusal(agent, "JOB")

        # A whole session, from its HELLO on, after the node has gone.
        agent.stop()
        eventually(lambda: not cluster.online(), "it has gone")
        session = [each for each in rogue.records if each[:3] == (Verb.UP, Kind.FRAME, job.channel)]
        same((session[0].name, session[-1].name), ("HELLO", "REPORT"))
        rogue.do(*(each._replace(channel=OWN_CHANNEL) for each in session))
        eventually(lambda: len(rogue.seen("RESET", OWN_CHANNEL)) == len(session) - 1, "all but HELLO are refused")
        same((cluster.online(), runs(cluster), (tmp / "count").read_text()), (set(), [("node1", "changed")], "ran\n"))


def test_it_forges_nothing(tmp):
    with Cluster(tmp) as cluster:
        rogue = start_rogue(cluster, "site", "*")
        (agent,) = cluster.start_agents("node1", via="site")
        hello = rogue.await_one("HELLO")
        job = b"\x82\xa3job\xb0" + b"0" * 16 + b"\xa4kind\xa3run"
        rogue.do(Record(Verb.DOWN, channel=hello.channel, frame=frame("JOB", job)))
        await_refusal(agent, "JOB")
        eventually(lambda: len(rogue.seen("HEARD")) > 2 and cluster.online(), "it is back")

        def pose(channel, seed):
            rogue.do(hello._replace(channel=channel))
            nonces = hello.field("nonce") + rogue.await_one("WELCOME", channel).field("nonce")
            rogue.do(Record(Verb.ALIVE_AS, channel=channel, key=hello.key, frame=seed + nonces))

        # The attempt does not even end the node's own session.
        sessions = len(rogue.seen("HELLO"))
        pose(OWN_CHANNEL, seed_of(rogue, "box.key"))
        rogue.await_one("RESET", OWN_CHANNEL)
        await_refusal(cluster.master, "ALIVE")
        same((cluster.statuses("ping", "*"), len(rogue.seen("HELLO"))), ({"node1": "ok"}, sessions))

        # All that it lacked was the node's key.
        agent.stop()
        pose(OWN_CHANNEL + 1, seed_of(agent, "box.key"))
        rogue.await_one("HEARD", OWN_CHANNEL + 1)


def test_it_cannot_swap_catalogs(tmp):
    with Cluster(tmp) as cluster:
        rogue = start_rogue(cluster, "site", "*")
        agents = cluster.start_agents("node1", "node2", via="site")

        def swap(_):
            return [held[i]._replace(channel=held[1 - i].channel) for i in (0, 1)] if len(held) == 2 else []

        held = rogue.intercept("CATALOG", swap, times=2)
        same(set(cluster.statuses("run", "*").values()), {"changed"})
        for agent in agents:
            await_refusal(agent, "CATALOG")
            same(agent.read("/etc/motd"), f"hello {agent.name}\n")


def test_it_cannot_serve_an_old_catalog(tmp):
    with Cluster(tmp) as cluster:
        rogue = start_rogue(cluster, "site", "*")
        agent = cluster.agent("node1", cluster.token("--via", "site"))
        agent.once()
        old = {name: rogue.await_one(name).frame for name in ("WELCOME", "HEARD", "CATALOG")}
        cluster.deploy({"data/common.yaml": "site::all: [motd]\nmotd::text: newer\n"})

        def old_session(record):
            answer = {"HELLO": "WELCOME", "ALIVE": "HEARD", "PULL": "CATALOG"}.get(record.name)
            return [record._replace(verb=Verb.DOWN, frame=old[answer]) if answer else record]

        def old_catalog(record):
            return [record._replace(frame=old["CATALOG"]) if record.name == "CATALOG" else record]

        # It can withhold the new one, but the node knows that, and its report says so.
        for rogue.tamper, refused in (old_catalog, "CATALOG"), (old_session, "HEARD"):
            contains(agent.once().stderr, f"{refused} is not the next message", "from the cached catalog")
        rogue.behave()
        agent.once()
        same(cluster.sql("SELECT cached FROM runs ORDER BY started"), [(0,), (1,), (1,), (0,)])

        rogue.tamper = old_catalog
        contains(agent.once().stderr, "CATALOG is not the next message")
        same(agent.read("/etc/motd"), "newer node1\n")


def test_it_cannot_steal_a_token(tmp):
    with Cluster(tmp) as cluster:
        rogue = start_rogue(cluster, "site", "*")
        join = cluster.token("--via", "site", "--uses", 2)
        secret = base64.urlsafe_b64decode(join.split("/")[1] + "==")[32:64]
        cluster.agent("node1", join).once()
        request = rogue.await_one("JOIN")
        assert not any(secret in each.key + each.frame for each in rogue.records)

        def names():
            return [node["node"] for node in cluster.json("nodes")]

        def join_as(channel, guess):
            rogue.do(Record(Verb.JOIN_AS, channel=channel, key=request.key, frame=guess + b"thief"))

        join_as(OWN_CHANNEL, request.key)
        rogue.await_one("RESET", OWN_CHANNEL)
        rogue.do(request._replace(channel=OWN_CHANNEL + 1))
        rogue.await_one("VERDICT", OWN_CHANNEL + 1)
        same(names(), ["node1"])

        # All that it lacked was the secret, and it has not spent the token's second use.
        join_as(OWN_CHANNEL + 2, secret)
        rogue.await_one("VERDICT", OWN_CHANNEL + 2)
        same(names(), ["node1", "thief"])


def test_it_cannot_speak_outside_its_scope(tmp):
    with Cluster(tmp) as cluster:
        wide = start_rogue(cluster, "wide", "*")
        rogue = start_rogue(cluster, "narrow", "node*")
        (outsider,) = cluster.start_agents("mgmt1", via="wide")
        hello = wide.await_one("HELLO")

        rogue.do(Record(Verb.UP, Kind.KNOCK, OWN_CHANNEL, key=hello.key))
        rogue.await_one("DENY", OWN_CHANNEL)
        rogue.do(Record(Verb.UP, Kind.GONE, hello.channel), hello)
        rogue.await_one("RESET", hello.channel)
        contains(cluster.master.log(), "mgmt1 is outside the scope of relay narrow")
        same((cluster.statuses("ping", "*"), len(wide.seen("HELLO"))), ({"mgmt1": "ok"}, 1))

        # Nor does it help to let the real node in against the master's word.
        outsider.stop()
        rogue.intercept("DENY", lambda record: [record._replace(kind=Kind.ADMIT)], math.inf)
        outsider.options += ["--upstream", cluster.relay_list()["narrow"]["upstream"]]
        contains(outsider.once(status=2).stderr, "it ended the session")
        same((rogue.seen("WELCOME"), runs(cluster)), ([], []))


def test_dropping_is_noticed(tmp):
    with Cluster(tmp) as cluster:
        rogue = start_rogue(cluster, "a", "*")
        cluster.start_relay("b", "*")
        (agent,) = cluster.start_agents("node1", via="a,b")

        # A report that it swallows stays with the node.
        rogue.intercept("REPORT")
        job = cluster.json("run", "*", "--async")["job"]
        report = rogue.await_one("REPORT")
        same((len(agent.spooled()), cluster.statuses("job", "show", job, status=3)), (1, {"node1": "running"}))
        rogue.do(Record(Verb.DOWN, channel=report.channel, frame=frame("RESET")))
        same(cluster.statuses("job", "follow", job), {"node1": "changed"})
        eventually(lambda: not agent.spooled(), "the report is acknowledged")

        # One whose receipt it swallows is sent again, and stored once.
        rogue.intercept("STORED", lambda record: [record._replace(frame=frame("RESET"))])
        sent = len(rogue.seen("REPORT"))
        cluster.reeve("run", "*")
        eventually(lambda: len(rogue.seen("REPORT")) == sent + 2 and not agent.spooled(), "it has come again")

        # The frame after a lost one does not open.
        rogue.intercept("JOB")
        same(cluster.statuses("ping", "*", "--timeout", "300ms", status=3), {"node1": "timeout"})
        cluster.reeve("ping", "*")
        await_refusal(agent, "JOB")
        same(list(cluster.statuses("ping", "R@b")), ["node1"])
        same(runs(cluster), [("node1", "changed"), ("node1", "ok")])


def test_a_node_that_hears_nothing_is_not_online(tmp):
    with Cluster(tmp) as cluster:
        rogue = start_rogue(cluster, "a", "*")
        cluster.start_relay("b", "*")
        rogue.tamper = lambda record: [] if record.name in ("HEARD", "PROBE") else [record]
        cluster.agent("node1", cluster.token("--via", "a,b")).start()
        rogue.await_one("PROBE")
        same(eventually(lambda: [node["via"] for node in cluster.json("nodes") if node["online"]], "it is back"), ["b"])


def test_revocation_needs_no_help_from_the_relay(tmp):
    with Cluster(tmp) as cluster:
        rogue = start_rogue(cluster, "site", "*")
        (agent,) = cluster.start_agents("node1", via="site")
        rogue.do(Record(Verb.DEAF))
        rogue.intercept("REPORT")
        cluster.reeve("run", "*", "--async")
        report = rogue.await_one("REPORT")
        cluster.reeve("key", "revoke", "site")
        same(cluster.online(), set())

        rogue.await_one("RESET")
        resets = len(rogue.seen("RESET"))
        rogue.do(report)
        eventually(lambda: len(rogue.seen("RESET")) > resets, "its next bundle is refused")
        same((runs(cluster), len(agent.spooled()), rogue.seen("STORED")), ([], 1, []))
