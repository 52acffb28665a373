"""Who is let in, and which catalogs an agent accepts."""

import shutil
import time
from pathlib import Path

from cluster import Cluster, eventually
from support import contains, run, same, write_files


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


def test_a_token_has_one_use_unless_it_says_more(tmp):
    with Cluster(tmp) as cluster:
        for uses, options in ((1, []), (2, ["--uses", 2])):
            token = cluster.token(*options)
            for i in range(uses):
                cluster.agent(f"node{uses}{i}", token).once()
            cluster.master.stop()
            cluster.master.start()
            late = cluster.agent("late", token)
            contains(late.once(status=2).stderr, "the token is used up")
            same(late.read("/etc/motd"), None)
        same(cluster.sql("SELECT node FROM nodes ORDER BY node"), [("node10",), ("node20",), ("node21",)])


def test_a_token_expires(tmp):
    with Cluster(tmp) as cluster:
        token = cluster.token("--ttl", "1ms")
        time.sleep(0.01)
        contains(cluster.agent("node1", token).once(status=2).stderr, "the token has expired")


def test_a_token_limits_the_name_and_grants_tags(tmp):
    with Cluster(tmp) as cluster:
        token = cluster.token("--name", "gpu*", "--tags", "compute,fast")
        contains(cluster.agent("login1", token).once(status=2).stderr, "only for names like 'gpu*'")
        contains(cluster.agent("gpu/../1", token).once(status=2).stderr, "not a node name")
        agent = cluster.agent("gpu1", token)
        agent.once()
        assert (agent.root / "scratch").is_dir()
        same(cluster.json("nodes", "T@fast")[0]["tags"], ["compute", "fast"])


def test_a_name_is_taken_once(tmp):
    with Cluster(tmp) as cluster:
        first = cluster.agent("node1")
        first.once()
        contains(cluster.agent("node1").once(status=2).stderr, "another host is enrolled under that name")
        first.once()


def test_a_first_label_is_taken_once_unless_the_token_spells_the_name(tmp):
    with Cluster(tmp) as cluster:
        cluster.agent("node1").once()
        token = cluster.token("--name", "node[1-20],node*.*,NODE1")
        for name in ("node1.x", "NODE1"):
            contains(cluster.agent(name, token).once(status=2).stderr, "same first label")
        cluster.agent("node15", token).once()
        cluster.agent("node1.x", cluster.token("--name", "node1.x")).once()


def test_the_join_string_leaves_the_command_line(tmp):
    with Cluster(tmp) as cluster:
        (agent,) = cluster.start_agents("node1")
        line = Path(f"/proc/{agent.process.pid}/cmdline").read_text()
        assert "--join" in line and "reeve1:" not in line, line


def test_a_join_whose_answer_was_lost_is_completed(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.once()
        (agent.state / "enrolment").unlink()
        contains(agent.once().stderr, "joined as node1")


def test_a_mistyped_join_string_is_named_as_such(tmp):
    with Cluster(tmp) as cluster:
        token = cluster.token()
        for typo in (token[:-1], token[:-20] + token[-20:].swapcase(), token[1:]):
            contains(cluster.agent("node1", typo).once(status=2).stderr, "join string")
        cluster.agent("node1", f" {token}\r\n").once()


def test_an_unknown_key_is_never_served(tmp):
    with Cluster(tmp) as cluster:
        agent, donor = cluster.agent("node1"), cluster.agent("node2", cluster.token("--name", "none"))
        agent.once()
        donor.once(status=2)
        shutil.copy(donor.state / "keys/curve.key", agent.state / "keys")
        (agent.state / "catalog").unlink()
        agent.once(status=2)
        contains(cluster.master.log(), "turned away 127.0.0.1")
        assert not (agent.state / "catalog").exists()
        same(cluster.sql("SELECT count(*) FROM runs"), [(1,)])


def test_a_curve_key_alone_grants_nothing(tmp):
    with Cluster(tmp) as cluster:
        victim, thief = cluster.agent("node1"), cluster.agent("node2")
        victim.once()
        thief.once()
        shutil.copy(victim.state / "keys/curve.key", thief.state / "keys")
        (thief.state / "catalog").unlink()
        thief.once(status=2)
        contains(cluster.master.log(), "refused a message from node1")
        same(cluster.sql("SELECT count(*) FROM runs"), [(2,)])


def test_another_master_on_the_same_port_is_not_trusted(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.once()
        cluster.master.stop()
        shutil.rmtree(cluster.master.state)
        cluster.edit({"data/nodes/node1.yaml": "motd::text: impostor\n"})
        cluster.master.start()
        contains(agent.once().stderr, "from the cached catalog")
        same(agent.read("/etc/motd"), "hello node1\n")
        contains(
            run("reeve-agent", "--state-dir", agent.state, "--join", cluster.token(), status=2).stderr,
            "enrolled with another master",
        )


def test_an_altered_catalog_is_refused_before_anything_changes(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.once()
        cluster.master.stop()
        agent.write("/etc/motd", "drift\n")
        files = [agent.state / "catalog", *(agent.state / "objects").iterdir()]
        for path in files:
            flip(path, 20)
            contains(agent.once(status=2).stderr, "refusing the cached catalog", "altered")
            same(agent.read("/etc/motd"), "drift\n")
            flip(path, 20)
        # With the master back, the refusals are reported and a damaged cache mends itself.
        flip(files[-1], 20)
        cluster.master.start()
        agent.once()
        same(agent.read("/etc/motd"), "hello node1\n")
        same(cluster.sql("SELECT count(*) FROM runs WHERE status = 'error'"), [(len(files),)])


def test_another_nodes_catalog_is_refused(tmp):
    with Cluster(tmp) as cluster:
        first, second = cluster.agent("node1"), cluster.agent("node2")
        first.once()
        second.once()
        cluster.master.stop()
        shutil.copy(second.state / "catalog", first.state)
        shutil.copytree(second.state / "objects", first.state / "objects", dirs_exist_ok=True)
        contains(first.once(status=2).stderr, "another node")
        same(first.read("/etc/motd"), "hello node1\n")


def test_an_older_catalog_is_refused(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.once()
        old = {
            path.relative_to(agent.state): path.read_bytes()
            for path in [agent.state / "catalog", *(agent.state / "objects").iterdir()]
        }
        cluster.master.stop()
        cluster.edit({"data/nodes/node1.yaml": "motd::text: newer\n"})
        cluster.master.start()
        agent.once()
        cluster.master.stop()
        write_files(agent.state, old)
        contains(agent.once(status=2).stderr, "is older than")
        same(agent.read("/etc/motd"), "newer node1\n")


def test_a_fact_that_chooses_a_level_is_pinned(tmp):
    hierarchy = (
        "version: 5\nhierarchy:\n  - {name: key, path: 'keys/%{facts.ssh.ed25519.key}.yaml'}\n"
        "  - {name: common, path: common.yaml}\n"
    )
    files = {
        "hiera.yaml": hierarchy,
        "data/keys/AAAA.yaml": "motd::text: own\n",
        "data/keys/BBBB.yaml": "motd::text: other\n",
    }
    with Cluster(tmp, files) as cluster:
        agent = cluster.agent("login1")
        for key in ("AAAA", "BBBB"):
            write_files(agent.root, {"etc/ssh/ssh_host_ed25519_key.pub": f"ssh-ed25519 {key}\n"})
            agent.once()
            same(agent.read("/etc/motd"), "own login1\n")
            cluster.master.stop()
            cluster.master.start()
        cluster.reeve("node", "repin", "login1")
        agent.once()
        same(agent.read("/etc/motd"), "other login1\n")


def test_keys_are_private_and_the_root_key_can_go_offline(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.once()
        for path in [*cluster.master.state.rglob("*"), *agent.state.rglob("*"), agent.state, cluster.master.state]:
            same((path, path.stat().st_mode & 0o077), (path, 0))
        cluster.master.stop()
        (cluster.master.state / "keys/root.key").unlink()
        cluster.master.start()
        cluster.agent("node2").once()
        assert not (cluster.master.state / "keys/root.key").exists()


def test_a_state_directory_has_one_owner(tmp):
    with Cluster(tmp) as cluster:
        (agent,) = cluster.start_agents("node1")
        contains(agent.once(status=2).stderr, "another process is using it")
        agent.stop()
        eventually(lambda: not cluster.online(), "the node is offline")
        done = run(
            "reeve-master", "--site", cluster.site, "--state-dir", agent.state, "--listen", "127.0.0.1:0", status=2
        )
        contains(done.stderr, "it is marked 'reeve agent 1'")
        agent.state.chmod(0o777)
        contains(agent.once(status=2).stderr, "any user can write to it")
