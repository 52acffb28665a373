"""What a peer can and cannot do with a key of its own, or with none. docs/security.md cites these."""

import contextlib
import os
import resource
import socket
import time
import unittest
from pathlib import Path

import zmq
from cluster import SITE, Cluster, eventually
from msgpack import packb, unpackb
from rogue import seed_of
from support import contains, is_sanitized, run, same
from wire import GREETING, NUMBERS, Line, Peer, box_pair, catalog_id, digest, frame, letter_of, report, unsealed

MAY_SEND = {
    "joining": {"KEYS_WANTED", "JOIN"},
    "node1": {"HELLO", "ALIVE", "FACTS", "PULL", "FETCH", "REPORT", "JOB_TAKEN", "EXEC_ASK"},
    "R@east": {"HELLO", "ALIVE", "BUNDLE_UP", "WANT"},
}
LARGE = {
    "data/common.yaml": "site::all: [motd, large]\nmotd::text: hello\n",
    "classes/large.sls": "/large:\n  file.managed: [source: 'salt://large']\n",
    "classes/large": os.urandom(600_000),
}


def node(cluster, name, facts=None):
    return Peer(cluster.token()).enrol(name, facts)


def others_are_served(cluster, via=None):
    (agent,) = cluster.start_agents("node9", via=via)
    same(cluster.statuses("run", "node9"), {"node9": "changed"})
    same(agent.read("/etc/motd"), "hello node9\n")


def test_an_agent_can_be_written_from_the_manual(tmp):
    with Cluster(tmp, LARGE) as cluster, node(cluster, "node1") as peer:
        root = peer.pull()
        same((root["node"], root["key"], root["manifest"]["features"]), ("node1", peer.box[0], ["file.managed"]))
        same(peer.files(root), {"/etc/motd": b"hello node1\n", "/large": LARGE["classes/large"]})
        state = {"id": "a", "function": "file.managed", "name": "/large", "status": "changed", "changes": {}}
        enforced = {"revision": root["revision"], "catalog": catalog_id(root["manifest"]["gist"])}
        peer.ask("REPORT", report(**enforced, counts=[1, 1, 0, 0], states=[state]), "STORED")
        have = digest(root["revision"].encode() + packb(root["manifest"]))
        same(peer.ask("PULL", {"have": have}, "CATALOG"), {"unchanged": True})
        same(cluster.sql("SELECT node, status, revision FROM nodes"), [("node1", "changed", root["revision"])])
        same(cluster.sql("SELECT name FROM results"), [("/large",)])
        cluster.deploy({"data/common.yaml": "site::all: [large]\n"})
        cluster.agent("login1").once()
        with node(cluster, "login2") as twin:
            gist = twin.pull()["manifest"]["gist"]
        same(cluster.sql("SELECT catalog FROM run WHERE node = 'login1'"), [(catalog_id(gist),)])


def test_each_role_is_refused_every_message_that_is_not_its_own(tmp):
    order = {"target": "*", "kind": "run", "name": "node1", "tags": ["root"], "query": "SELECT 1", "reason": "x"}
    with Cluster(tmp) as cluster:
        tokens = {role: cluster.token(*(["--relay", "*"] if "@" in role else [])) for role in MAY_SEND}
        for role, allowed in MAY_SEND.items():
            with Peer(tokens[role]) as peer:
                same(role == "joining" or peer.join(role) is None, True)
                for name in NUMBERS.keys() - allowed:
                    if role != "joining":
                        peer.greet()
                    peer.ask(name, order, "RESET")
        same(cluster.sql("SELECT count(*) FROM audit"), [(5,)])  # three tokens, and two enrolments
        same(
            (cluster.sql("SELECT count(*) FROM jobs"), cluster.json("nodes", "node1")[0]["tags"]), ([(0,)], ["compute"])
        )
        refusals = [line for line in cluster.master.log().splitlines() if "refused a message" in line]
        same((len(refusals), all("may not send" in line for line in refusals)), (20, True))


def test_a_node_gets_nothing_of_another(tmp):
    with Cluster(tmp) as cluster, node(cluster, "node1") as thief, node(cluster, "node2") as victim:
        theirs = victim.pull()["manifest"]["parts"]
        root = thief.pull(node="node2", name="node2")
        same((root["node"], thief.files(root)), ("node1", {"/etc/motd": b"hello node1\n"}))
        thief.ask("FETCH", {"names": [theirs[:32]], "node": victim.curve[0]}, "RESET")
        contains(cluster.master.log(), "node1: FETCH names an object that is not in its catalog")


def test_a_node_speaks_for_no_other(tmp):
    with Cluster(tmp) as cluster, node(cluster, "node1") as liar, node(cluster, "node2") as victim:
        victim.ask("REPORT", report(run="0" * 16), "STORED")
        job = cluster.json("exec", "node2", "--async", "--", "echo", "secret")["job"]
        same(liar.ask("EXEC_ASK", {"job": job}, "EXEC"), {})
        liar.send("JOB_TAKEN", {"job": job, "refusal": "no"})
        liar.ask("REPORT", {**report(job=job, node="node2", command={"exit": 0}), "node": "node2"}, "STORED")
        liar.ask("REPORT", report(run="0" * 16, node="node2", error="lie"), "STORED")
        same(cluster.sql("SELECT node, status FROM runs ORDER BY node"), [("node1", "error"), ("node2", "ok")])
        same(cluster.statuses("job", "show", job, status=3), {"node2": "pending"})


def test_facts_grant_nothing_and_stay_text(tmp):
    odd = "../nodes/node2 {{ 7 * 7 }} $(touch x) '); DROP TABLE node; --"
    lies = {
        "trusted": {"certname": "node2", "tags": ["compute"]},
        **dict.fromkeys(["id", "clientcert", "hostname"], "node2"),
        **{"tags": ["compute"], "networking": {"hostname": "node2", "fqdn": "node2"}, "odd": odd, odd: 1},
    }
    files = {
        "data/common.yaml": SITE["data/common.yaml"].replace("hello", "'%{facts.odd}'") + "hidden: secret\n",
        "data/nodes/node2.yaml": "motd::text: theirs\n",
        "classes/motd.sls": "{% param text: String %}\n/etc/motd:\n  file.managed: [contents: {{ text | json }}]\n",
    }
    with Cluster(tmp, files) as cluster, Peer(cluster.token()) as peer:
        assert peer.join("login1", tags=["compute"]) is None
        peer.greet(tags=["compute"])
        peer.send("FACTS", {"facts": packb(lies)})
        root = peer.pull()
        same((root["manifest"]["classes"], peer.files(root)), (["motd"], {"/etc/motd": f"{odd}\n".encode()}))
        eventually(lambda: cluster.sql("SELECT value FROM facts WHERE path = 'odd'") == [(odd,)], "it is stored")
        same([(each["node"], each["tags"]) for each in cluster.json("nodes", "login*")], [("login1", [])])
        with node(cluster, "login2", {"os": {"family": "../nodes/node2"}}) as climber:
            contains(climber.ask("PULL", {}, "REFUSED")["reason"], "%{facts.os.family} is not one component of a path")
        with node(cluster, "login3", {"odd": "%{lookup('hidden')}"}) as reader:
            contains(reader.ask("PULL", {}, "REFUSED")["reason"], "a node may not read data that way")


def test_a_message_that_was_tampered_with_ends_the_session(tmp):
    def replayed(peer):
        message = peer.write("FACTS", {"facts": packb({})})
        return [message, message]

    def one(change):
        return lambda peer: [change(peer.write("REPORT", report()))]

    tamperings = [
        (one(lambda message: message[:-1] + bytes([message[-1] ^ 1])), "REPORT is not the next message"),
        (one(lambda message: message[:-1]), "REPORT is not the next message"),
        (one(lambda message: message[:1]), "a frame is cut short"),
        (one(lambda message: b"\0" + message[1:]), "the peer speaks protocol 0"),
        (lambda peer: [frame("REPORT", report())], "REPORT is not the next message"),
        (lambda peer: [peer.write("PULL"), peer.write("REPORT", report())][1:], "REPORT is not the next message"),
        (replayed, "FACTS is not the next message"),
    ]
    with Cluster(tmp) as cluster, node(cluster, "node1") as peer:
        for tamper, cause in tamperings:
            peer.greet()
            for message in tamper(peer):
                peer.socket.send(message)
            same(peer.receive()[0], "RESET")
            contains(cluster.master.log().splitlines()[-1], "refused a message from node1", cause)
            peer.ask("REPORT", report(), "RESET")
        same(cluster.sql("SELECT count(*) FROM runs"), [(0,)])


def test_a_join_must_be_well_formed(tmp):
    with Cluster(tmp) as cluster, node(cluster, "node1") as first, Peer(cluster.token()) as peer:
        contains(peer.join("node2", curve=first.curve[0]), "its key is known under another name")
        contains(peer.join("R@east"), "the token is for reeve-agent")
        peer.ask("JOIN", {"request": b"x" * 200}, "RESET")
        peer.ask("JOIN", peer.request("node2", cluster=bytes(32)), "RESET")
        contains(cluster.master.log(), "does not prove its token", "or for another cluster")
        same([each["node"] for each in cluster.json("nodes") if each["last_seen"]], ["node1"])


def test_an_agent_takes_nothing_amiss_from_what_it_dials(tmp):
    """This needs only the CURVE key, which a relay has."""
    with Cluster(tmp) as cluster, zmq.Context() as context, context.socket(zmq.ROUTER) as impostor:
        agent = cluster.agent("node1")
        agent.once()
        impostor.curve_server, impostor.curve_secretkey = True, box_pair(seed_of(cluster.master, "curve.key"))[1]
        agent.options += ["--upstream", f"127.0.0.1:{impostor.bind_to_random_port('tcp://127.0.0.1')}"]
        impostor.rcvtimeo, impostor.linger = 60_000, 0
        agent.start()
        for answer, complaint in {
            frame("WELCOME"): "its welcome is malformed",
            frame("KEYS"): "it sent KEYS out of turn",
            frame("WELCOME")[:2] + packb([]): "the body of WELCOME is not a map",
            frame("WELCOME", version=0): "the peer speaks protocol 0",
        }.items():
            impostor.send_multipart([impostor.recv_multipart()[0], answer])
            eventually(lambda complaint=complaint: complaint in agent.log(), complaint)
        impostor.send_multipart([impostor.recv_multipart()[0], *[bytes(1 << 20)] * 600], copy=False)
        eventually(lambda: "are unfinished" in agent.log(), "it has cut the endless message off")


def test_a_catalog_that_needs_what_the_agent_lacks_is_refused_whole(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.once()
        cluster.master.stop()
        box, letter = box_pair(seed_of(agent, "box.key")), (agent.state / "catalog").read_bytes()
        root = unpackb(unsealed(letter, box)[64:].partition(b"\0")[2])
        root["manifest"]["features"].append("moon.present")
        later = letter_of(b"reeve catalog root", root, seed_of(cluster.master, "sign.key"), box[0])
        (agent.state / "catalog").write_bytes(later)
        agent.write("/etc/motd", "drift\n")
        agent.once(status=2)
        same(agent.read("/etc/motd"), "drift\n")
        cluster.master.start()
        agent.once()
        contains(cluster.reeve("results", "--failed").stdout, "it needs moon.present, which reeve-agent")


def test_a_key_is_enrolled_under_one_name(tmp):
    with Cluster(tmp) as cluster:
        agent, join = cluster.agent("node1"), cluster.token()
        agent.once()
        (agent.state / "enrolment").unlink()
        cluster.reeve("token", "revoke", join)
        cluster.master.stop()
        cluster.master.start("--explain-refusals", "off")
        done = run("reeve-agent", "--state-dir", agent.state, "--name", "node2", "--join", join, "--once", status=2)
        contains(done.stderr, "this key is enrolled under another name than node2")


def send_an_endless_message(peer):
    """It stops at a gibibyte, so that a listener without a limit fails the test and not the machine."""
    with Line(peer) as line, contextlib.suppress(ConnectionError):
        for _ in range(1024):
            line.send_part(bytes(1 << 20))
        raise AssertionError("it was never cut off")


def test_an_endless_message_is_cut_off(tmp):
    with Cluster(tmp) as cluster, Peer(cluster.token()) as peer:
        send_an_endless_message(peer)
        contains(cluster.master.log(), "cut off 127.0.0.1", "are unfinished")
        others_are_served(cluster)


def test_a_tiny_part_holds_no_whole_buffer(tmp):
    """libzmq would lend each part the 18 KB that it was read into."""
    if is_sanitized():
        raise unittest.SkipTest("a sanitizer keeps what is freed")
    with Cluster(tmp) as cluster, Peer(cluster.token()) as peer, Line(peer) as line:
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        status = Path(f"/proc/{cluster.master.process.pid}/statm")
        before = int(status.read_text().split()[1])
        for _ in range(5000):
            line.send_part(b"x")
            time.sleep(0.0001)
        assert int(status.read_text().split()[1]) - before < 2000, "pages"


def test_connections_leave_the_master_some_descriptors(tmp):
    with Cluster(tmp) as cluster:
        resource.prlimit(cluster.master.process.pid, resource.RLIMIT_NOFILE, (100, 100))
        with contextlib.ExitStack() as stack:
            for _ in range(120):
                stack.enter_context(socket.create_connection(("127.0.0.1", cluster.master.port))).recv(1)
            contains(cluster.master.log(), "raise the limit of 100 open files")
            cluster.token()
        others_are_served(cluster)


def test_a_relay_cuts_off_who_asks_for_what_is_not_there(tmp):
    with Cluster(tmp) as cluster:
        relay = cluster.start_relay("east", "node*")
        with Peer(cluster.token("--via", "east")) as peer:
            pester(peer, lambda: frame("FETCH", {"names": [os.urandom(32)]}))
        contains(relay.log(), "more than the limit of 100 messages a second")
        others_are_served(cluster, "east")


def test_so_is_one_to_a_relay(tmp):
    with Cluster(tmp) as cluster:
        relay = cluster.start_relay("east", "node*")
        with Peer(cluster.token("--via", "east")) as peer:
            send_an_endless_message(peer)
        contains(relay.log(), "cut off 127.0.0.1")
        others_are_served(cluster, "east")


def test_so_is_a_message_of_two_parts(tmp):
    with Cluster(tmp) as cluster, Peer(cluster.token()) as peer:
        peer.socket.send_multipart([frame("KEYS_WANTED")] * 2)
        assert peer.is_cut_off()


def test_strangers_cannot_fill_the_memory_with_handshakes(tmp):
    with Cluster(tmp) as cluster, contextlib.ExitStack() as stack:
        for _ in range(300):
            if "cut off" in cluster.master.log():
                break
            line = stack.enter_context(socket.create_connection(("127.0.0.1", cluster.master.port)))
            with contextlib.suppress(ConnectionError):
                line.sendall(GREETING + b"\x06" + (4 << 20).to_bytes(8, "big") + bytes((4 << 20) - 1))
        contains(cluster.master.log(), "cut off 127.0.0.1")
        others_are_served(cluster)


def pester(peer, message, times=900):
    """It takes each answer, so that it is not cut off for leaving them unread."""
    poller = zmq.Poller()
    poller.register(peer.socket, zmq.POLLIN)
    poller.register(peer.endings, zmq.POLLIN)
    with contextlib.suppress(zmq.Again):
        for _ in range(times):
            peer.socket.send(message(), zmq.DONTWAIT)
            poller.poll(60_000)
            peer.socket.recv(zmq.DONTWAIT)
    assert peer.is_cut_off()


def a_flood_is_cut_off(tmp, via):
    with Cluster(tmp) as cluster:
        guard = cluster.start_relay(via, "node*") if via else cluster.master
        with Peer(cluster.token(*(["--via", via] if via else []))).enrol("node1") as peer:
            pester(peer, lambda: frame("HELLO", {"nonce": bytes(16)}))
            contains(guard.log(), "more than the limit of 100 messages a second")
            others_are_served(cluster, via)


def test_a_flood_is_cut_off(tmp):
    a_flood_is_cut_off(tmp, None)


def test_so_is_one_behind_a_relay(tmp):
    a_flood_is_cut_off(tmp, "east")


def test_a_crowd_with_one_token_does_not_stop_who_has_begun_to_join(tmp):
    with Cluster(tmp) as cluster:
        token = cluster.token("--uses", "2")
        with Peer(token) as first, Peer(token) as crowd:
            request = first.request("node1")
            pester(crowd, lambda: frame("KEYS_WANTED", {}), times=200_000)
            first.ask("JOIN", request, "VERDICT")


def test_objects_wait_on_one_connection_for_each_node(tmp):
    with Cluster(tmp, LARGE) as cluster, node(cluster, "node1") as peer:
        peer.files(peer.pull())
        earlier = peer.endings
        peer.greet()
        peer.files(peer.pull())
        assert earlier.poll(60_000) and not peer.is_cut_off(wait=0)


def test_one_nodes_reports_are_rationed_by_the_room_that_they_take(tmp):
    state = {"id": "a", "function": "cmd.run", "name": "a", "status": "changed", "changes": {"out": "\x01" * 4_000_000}}
    with Cluster(tmp) as cluster, node(cluster, "node1") as peer:
        answers = []
        for _ in range(13):
            peer.send("REPORT", report(counts=[0, 1, 0, 0], states=[state]))
            answers.append(peer.receive()[0])
        same(answers, ["STORED"] * 11 + ["RETRY"] * 2)
        contains(cluster.master.log(), "node1 has sent more than its share of reports")
        others_are_served(cluster)


def test_one_nodes_slow_compile_holds_up_no_other(tmp):
    # One list for both loops, so that it runs out of steps and not, much sooner, of memory.
    slow = "{% set l = range(facts.get('n', 0)) | list %}{% for a in l %}{% for b in l %}{% endfor %}{% endfor %}\n"
    limits = f"limits: {{template_steps: {50_000_000 if is_sanitized() else 200_000_000}}}"
    files = {"classes/motd.sls": SITE["classes/motd.sls"] + slow, "reeve.yaml": limits}
    with Cluster(tmp, files) as cluster, node(cluster, "node1", {"n": 90000}) as bad, node(cluster, "node2") as good:
        bad.send("PULL")
        for _ in range(20):
            same(bad.ask("PULL", {}, "RETRY")["reason"], "it is busy compiling")
        same(good.pull()["node"], "node2")
        assert not bad.socket.poll(0)
        contains(bad.receive()[1]["reason"], "classes/motd.sls:5", "more than the limit", "template_steps")
