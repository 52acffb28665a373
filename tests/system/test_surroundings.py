"""Programs that are started wrongly, or on a host whose libraries or parent are odd."""

import fcntl
import os
import signal

from cluster import Cluster
from support import contains, reeve, run, same, write_files

NO_ALGORITHMS = "openssl_conf = a\n[a]\nproviders = b\n[b]\nnull = c\n[c]\nactivate = 1\n"


def test_options_that_cannot_be(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")

        def refused(*options, **more):
            done = run("reeve-agent", "--state-dir", agent.state, "--root", agent.root, *options, status=2, **more)
            return done.stderr

        contains(refused("--once"), "has not joined a master")
        agent.once()
        contains(refused("--name", "x" * 300), "--name is too long")
        contains(refused("--name", "node2"), "is enrolled as node1, not node2")
        contains(refused(*["--upstream=127.0.0.1:1"] * 9), "there may be at most 8")
        contains(refused("--pause", ""), "a pause needs a reason")
        contains(refused("--once", "--from", tmp, "--share-user", "no-such-user"), "there is no user")
        contains(refused("--once", "--from", tmp), "nothing was exported to it")
        (agent.state / "catalog").unlink()
        contains(refused("--once", "--upstream", "[::1%none]:1"), "resolving ::1%none")
        broken = {**os.environ, "LD_LIBRARY_PATH": str(write_files(tmp / "lib", {"libzmq.so.5": "text"}))}
        contains(refused("--once", env=broken), "loading ZeroMQ")
        (agent.state / "keys/box.key").write_text("reeve-key-1 AAAA\n")
        contains(refused("--once"), "box.key is damaged")


def test_a_key_that_is_turned_away_needs_a_token_to_join_again(tmp):
    with Cluster(tmp, master_args=["--explain-refusals", "off"]) as cluster:
        agent = cluster.agent("node1")
        agent.once()
        cluster.reeve("key", "revoke", "node1")
        agent.options = agent.options[:4]
        contains(agent.once().stderr, "turned the key of node1 away")


def test_a_libcrypto_without_algorithms(tmp):
    files = {"openssl.cnf": NO_ALGORITHMS, "md5": "{{ 'a' | md5 }}", "hmac": "{{ 'a' | hmac_compute('b') }}"}
    options = {"status": 2, "env": {**os.environ, "OPENSSL_CONF": str(write_files(tmp, files) / "openssl.cnf")}}
    for template in "md5", "hmac":
        contains(reeve("render", tmp / template, "--site", tmp, **options).stderr, "libcrypto offers no such hash")
    contains(reeve("init", "--cluster", tmp / "site", **options).stderr, "could not make a certificate authority")


def test_a_parent_that_ignores_its_children(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.spawn("reeve-agent", *agent.options, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
        cluster.await_online("node1")
        same(cluster.statuses("exec", "node1", "--", "true"), {"node1": "ok"})


def test_a_share_with_odd_things_in_it(tmp):
    with Cluster(tmp) as cluster:
        agent, share = cluster.agent("node1"), tmp / "share"
        agent.once()
        share.mkdir()
        cluster.reeve("export", "node1", share)
        (root,) = share.glob("reeve-1/roots/*")
        strays = write_files(root.parent, {"0" * 32: b"short", "1" * 32: bytes(40), "2" * 32: bytes(76)})
        (strays / ("3" * 32)).symlink_to(root)
        with open(share / "reeve-1/lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            done = cluster.reeve("export", "node1", share, "--timeout", "3s", status=2)
            contains(done.stderr, "another export is still writing")
        cluster.reeve("export", "node1", share)
        same(list(strays.iterdir()), [root])


def test_a_state_too_large_to_send(tmp):
    with Cluster(tmp, {"classes/motd.sls": "a:\n  test.nop: [comment: {{ 'x' * 4000000 }}]\n"}) as cluster:
        contains(cluster.agent("node1").once(status=2).stderr, "classes/motd.sls:1", "exceed 3583 KiB")
