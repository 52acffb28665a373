"""reeve export, reeve-master --export, reeve-agent --from, and hosts whose disks are wiped."""

import json
import os
import shutil
import subprocess
import time
import unittest

from cluster import Cluster, eventually
from support import BIN, contains, on_hung_mount, run, same

LARGE = "".join(f"legible line {i}\n" for i in range(200_000))
WITH_LARGE = {
    "data/common.yaml": "site::all: [motd, large]\nmotd::text: hello\n",
    "classes/large.sls": "/etc/large:\n  file.managed: [source: 'salt://large']\n",
    "classes/large": LARGE,
}


def says(text):
    return {"data/common.yaml": f"site::all: [motd]\nmotd::text: {text}\n"}


def enrolled(cluster, *names):
    """Agents that the master knows the facts of, and that have never had a catalog."""
    agents = cluster.start_agents(*names)
    for agent in agents:
        eventually(lambda name=agent.name: cluster.json("node", "show", name)["facts"], "it has sent its facts")
        agent.stop()
    return agents


def read_share(agent, share, *options, status=0):
    """One run, and what it logged."""
    agent.options += ["--from", share, *options]
    try:
        return agent.once(status).stderr
    finally:
        del agent.options[-2 - len(options) :]


def files_of(share, folder="*"):
    return {path: (path.stat().st_ino, path.read_bytes()) for path in share.glob(f"reeve-1/{folder}/*")}


def root_of(cluster, share, name):
    (key,) = [key["fingerprint"] for key in cluster.json("key", "list") if key["node"] == name]
    return share / "reeve-1/roots" / key


def counts(result):
    return [result[folder][what] for folder in ("roots", "objects") for what in ("written", "removed")]


def test_a_node_converges_with_the_master_stopped(tmp):
    with Cluster(tmp, WITH_LARGE) as cluster:
        one, two = enrolled(cluster, "node1", "node2")
        contains(cluster.reeve("export", "*", tmp / "share").stdout, "node[1-2]: exported\n", "2 roots and ")
        cluster.master.stop()
        for agent in one, two:
            contains(read_share(agent, tmp / "share"), "from the share: 2 changed")
            same((agent.read("/etc/motd"), agent.read("/etc/large")), (f"hello {agent.name}\n", LARGE))
        for path, (_, data) in files_of(tmp / "share").items():
            for word in b"legible", b"hello", b"node1", b"file.managed", b"/etc/":
                assert word not in data + bytes(path.relative_to(tmp)), f"{path} shows {word}"

        cluster.master.start()
        contains(read_share(one, tmp / "share"), "from the share: 0 changed")
        same(cluster.sql("SELECT node, status, from_share, cached FROM runs ORDER BY started"),
             [("node1", "changed", 1, 0), ("node1", "ok", 1, 0)])  # fmt: skip
        contains(cluster.reeve("results", "node1").stdout, "(from a share)")
        contains(cluster.reeve("audit").stdout, f"export '*' {tmp}/share")


def test_an_export_writes_what_changed_and_prunes(tmp):
    share = tmp / "share"
    with Cluster(tmp, WITH_LARGE) as cluster:
        enrolled(cluster, "node1", "node2")
        pieces = -(-len(LARGE) // 262144)
        same(counts(cluster.json("export", "*", share)), [2, 0, 2 + 1 + pieces, 0])
        before = files_of(share)
        same(cluster.statuses("export", "*", share), {"node1": "ok", "node2": "ok"})
        same(files_of(share), before)

        cluster.edit({"data/common.yaml": WITH_LARGE["data/common.yaml"].replace("hello", "again")})
        same(counts(cluster.json("export", "node1", share)), [1, 0, 1, 1])
        other = root_of(cluster, share, "node2")
        same(files_of(share)[other], before[other])

        (share / "reeve-1/objects/README").write_text("not Reeve's")
        cluster.edit(says("small"))
        cluster.reeve("key", "revoke", "node2")
        same(counts(cluster.json("export", "node1", share)), [1, 1, 1, 2 + 1 + pieces])
        same(len(files_of(share)), 3)


def test_an_export_mends_a_damaged_share(tmp):
    share = tmp / "share"
    with Cluster(tmp) as cluster:
        (agent,) = enrolled(cluster, "node1")
        cluster.reeve("export", "*", share)
        part, root = min(files_of(share, "objects")), root_of(cluster, share, "node1")
        harms = [
            (part, lambda: part.write_bytes(b"x" + part.read_bytes()), "does not match its name"),
            (part, part.unlink, "No such file"),
            (part, lambda: (part.unlink(), os.mkfifo(part)), "not a regular file"),
            (root, lambda: root.write_bytes(root.read_bytes()[:-1]), "was altered"),
            (root, lambda: (root.unlink(), root.symlink_to("/etc/passwd")), "not a regular file"),
            (root, root.unlink, "no catalog for node1"),
        ]
        for path, harm, complaint in harms:
            shutil.rmtree(agent.state / "objects")
            harm()
            contains(read_share(agent, share, status=2), f"share {share}", complaint)
            same(cluster.statuses("export", "*", share), {"node1": "changed"})
            assert path.is_file() and not path.is_symlink()
            read_share(agent, share)
        same(cluster.sql("SELECT count(*) FROM runs WHERE status = 'error' AND from_share"), [(len(harms),)])


def test_a_node_refuses_what_is_not_its_current_root(tmp):
    share = tmp / "share"
    with Cluster(tmp) as cluster:
        one, _ = enrolled(cluster, "node1", "node2")
        cluster.reeve("export", "*", share)
        old = shutil.copytree(share, tmp / "old")
        cluster.edit(says("newer"))
        cluster.reeve("export", "*", share)
        read_share(one, share)
        contains(read_share(one, old, status=2), "is older than")

        shutil.copy(root_of(cluster, share, "node2"), root_of(cluster, share, "node1"))
        contains(read_share(one, share, status=2), "sealed for another node")

        cluster.edit(says("expired"))
        cluster.reeve("export", "*", share, "--ttl", "1s")
        time.sleep(1)
        contains(read_share(one, share, status=2), "it expired at")
        same(one.read("/etc/motd"), "newer node1\n")


def test_a_node_refuses_another_masters_root(tmp):
    (tmp / "a").mkdir()
    (tmp / "b").mkdir()
    with Cluster(tmp / "a") as ours, Cluster(tmp / "b", says("theirs")) as theirs:
        (agent,) = enrolled(ours, "node1")
        twin = theirs.agent("node1")
        twin.state.mkdir(mode=0o700)
        shutil.copy(agent.state / "format", twin.state)
        shutil.copytree(agent.state / "keys", twin.state / "keys")
        twin.once()
        theirs.reeve("export", "*", tmp / "share")
        contains(read_share(agent, tmp / "share", status=2), "refusing the catalog")
        same(agent.read("/etc/motd"), None)


def test_two_masters_may_use_one_directory(tmp):
    (tmp / "a").mkdir()
    (tmp / "b").mkdir()
    with Cluster(tmp / "a") as first, Cluster(tmp / "b", says("second")) as second:
        agents = enrolled(first, "node1") + enrolled(second, "node1")
        for cluster in first, second, first:
            cluster.reeve("export", "*", tmp / "share")
        for agent in agents:
            read_share(agent, tmp / "share")
        same([agent.read("/etc/motd") for agent in agents], ["hello node1\n", "second node1\n"])


def test_jobs_and_the_share_take_turns(tmp):
    share = tmp / "share"
    with Cluster(tmp) as cluster:
        (agent,) = enrolled(cluster, "node1")
        cluster.reeve("export", "*", share)
        agent.once()
        read_share(agent, share)  # older, but the same catalog

        original = (cluster.site / "data/common.yaml").read_text()
        cluster.deploy(says("by job"))
        agent.once()
        contains(read_share(agent, share, status=2), "until it is exported again")
        cluster.edit({"data/common.yaml": original})
        same(cluster.statuses("export", "*", share), {"node1": "changed"})
        read_share(agent, share)
        same(agent.read("/etc/motd"), "hello node1\n")


def test_a_node_that_does_not_compile_keeps_its_root(tmp):
    share = tmp / "share"
    picky = "{% if trusted.certname == 'node2' %}{{ missing.word }}{% endif %}\n/etc/picky: file.managed\n"
    with Cluster(tmp) as cluster:
        one, two = enrolled(cluster, "node1", "node2")
        cluster.reeve("export", "*", share)
        cluster.edit({"data/common.yaml": "site::all: [picky]\n", "classes/picky.sls": picky})
        said = cluster.reeve("export", "*", share, status=1).stdout
        contains(said, "node1: exported\n", "node2: not exported: ", "classes/picky.sls:1")
        for agent in one, two:
            read_share(agent, share)
        same((one.read("/etc/picky"), two.read("/etc/motd")), ("", "hello node2\n"))


def test_pauses_and_rotations_reach_a_node_by_the_share(tmp):
    share = tmp / "share"
    with Cluster(tmp) as cluster:
        (agent,) = enrolled(cluster, "node1")

        def offline(status=0):
            cluster.master.stop()
            said = read_share(agent, share, status=status)
            cluster.master.start()
            return said

        cluster.reeve("export", "*", share)
        unpaused = shutil.copytree(share, tmp / "unpaused")
        cluster.reeve("pause", "node1", "--reason", "disk swap")
        cluster.reeve("export", "*", share)
        contains(offline(status=3), "disk swap")
        share, current = unpaused, share
        contains(offline(status=3), "disk swap")
        same(agent.read("/etc/motd"), None)

        share = current
        cluster.reeve("resume", "node1")
        cluster.reeve("key", "rotate", "--drop-old")
        cluster.reeve("export", "*", share)
        offline()
        same(agent.read("/etc/motd"), "hello node1\n")


def test_the_master_keeps_an_export_current(tmp):
    share = tmp / "mount/share"
    with Cluster(tmp, master_args=["--export", share, "--export-target", "node*", "--export-ttl", "4s"]) as cluster:
        one, _ = enrolled(cluster, "node1", "login1")
        eventually(lambda: f"exporting to {share}: " in cluster.master.log(), "it complains")
        (tmp / "mount").mkdir()
        root = root_of(cluster, share, "node1")
        eventually(root.exists, "it has tried again")
        same(list(files_of(share, "roots")), [root])
        first = root.read_bytes()
        eventually(lambda: root.read_bytes() != first, "it is renewed before it expires")

        cluster.master.stop()
        cluster.master.start("--export", share, "--no-run-on-deploy")
        one.options += ["--from", share]
        one.start("1s")
        cluster.deploy(says("by itself"))
        eventually(lambda: one.read("/etc/motd") == "by itself node1\n", "the change has come through the share")
        same(cluster.sql("SELECT DISTINCT from_share FROM runs"), [(1,)])
        same(cluster.statuses("run", "node1"), {"node1": "ok"})

        one.stop()
        cluster.reeve("node", "remove", "node1")
        eventually(lambda: not root.exists(), "a removed node's root has gone")


def test_a_daemon_waits_for_its_share(tmp):
    with Cluster(tmp) as cluster:
        (agent,) = enrolled(cluster, "node1")
        cluster.reeve("export", "*", tmp / "later")
        cluster.master.stop()
        agent.options += ["--from", tmp / "share"]
        agent.start("1h")
        eventually(lambda: "No such file" in agent.log(), "it complains")
        (tmp / "later").rename(tmp / "share")
        eventually(lambda: agent.read("/etc/motd"), "it has tried again")
        cluster.master.start()
        eventually(lambda: ("changed",) in cluster.sql("SELECT status FROM runs"), "the report has come")


def test_a_hung_share_fails_at_a_deadline(tmp):
    with Cluster(tmp) as cluster:
        (agent,) = enrolled(cluster, "node1")
        for how in "dead", "statfs":
            options = ["--state-dir", agent.state, "--root", agent.root, "--once", "--path-timeout", "300ms"]
            done = on_hung_mount(how, tmp / how, "reeve-agent", *options, "--from", tmp / how, status=2)
            contains(done.stderr, f"share {tmp / how}", "does not answer")
        options = ["--state-dir", cluster.master.state, "--timeout", "300ms"]
        done = on_hung_mount("dead", tmp / "hung", "reeve", "export", "*", tmp / "hung", *options, status=2)
        contains(done.stderr, "does not answer")


def test_a_killed_export_leaves_a_whole_catalog(tmp):
    share = tmp / "share"
    with Cluster(tmp) as cluster:
        (agent,) = enrolled(cluster, "node1")
        cluster.reeve("export", "*", share)
        before = len(files_of(share))
        cluster.edit({**WITH_LARGE, "data/common.yaml": "site::all: [motd, large]\nmotd::text: later\n"})
        with subprocess.Popen([BIN / "reeve", "export", "*", share, "--state-dir", cluster.master.state]) as export:
            while export.poll() is None and len(os.listdir(share / "reeve-1/objects")) <= before:
                pass
            export.kill()
        read_share(agent, share)
        found = agent.read("/etc/motd"), agent.read("/etc/large")
        assert found in [("hello node1\n", None), ("later node1\n", LARGE)]
        cluster.reeve("export", "*", share)
        read_share(agent, share)
        same((agent.read("/etc/large"), sorted(os.listdir(share / "reeve-1"))), (LARGE, ["lock", "objects", "roots"]))


def test_a_share_is_used_as_its_owner(tmp):
    if os.geteuid() != 0:
        raise unittest.SkipTest("needs root")
    tmp.chmod(0o755)
    (tmp / "mount").mkdir()
    os.chown(tmp / "mount", 61021, 61022)
    share = tmp / "mount/share"
    with Cluster(tmp) as cluster:
        (agent,) = enrolled(cluster, "node1")
        contains(cluster.reeve("export", "*", share, "--owner", "no-such", status=2).stderr, "no user 'no-such'")
        cluster.reeve("export", "*", share, "--owner", "61021:61022")
        owners = {(status.st_uid, status.st_gid, status.st_mode & 0o77) for status in map(os.stat, share.rglob("*"))}
        same(owners, {(61021, 61022, 0)})
        contains(read_share(agent, share, "--share-user", "61023", status=2), "as uid 61023: Permission denied")
        read_share(agent, share, "--share-user", "61021")
        same((agent.root / "etc/motd").stat().st_uid, 0)


def make_identity(cluster, name):
    path = cluster.tmp / f"{name}.identity"
    options = ["--name", name, "--join", cluster.token(), "--save-identity", path]
    run("reeve-agent", "--state-dir", cluster.tmp / f"{name}.maker", *options)
    return path


def test_a_wiped_host_boots_from_an_identity(tmp):
    share, root = tmp / "share", tmp / "root"
    classes = {"classes/motd.sls": "/motd:\n  file.managed: [contents: 'on {{ facts.os.family }}']\n"}
    with Cluster(tmp, {**classes, "data/common.yaml": "site::all: [motd]\n"}) as cluster:
        identity = make_identity(cluster, "node1")
        same(identity.stat().st_mode & 0o777, 0o600)
        contains(cluster.reeve("export", "*", share, status=1).stdout, "has reported no facts", "facts/default.json")
        cluster.edit({"facts/default.json": json.dumps({"os": {"family": "Sample"}})})
        cluster.reeve("export", "*", share)

        def boot():
            for folder in root, tmp / "state":
                shutil.rmtree(folder, ignore_errors=True)
            root.mkdir()
            options = ["--root", root, "--identity", identity, "--from", share, "--once"]
            run("reeve-agent", "--state-dir", tmp / "state", *options)
            return (root / "motd").read_text()

        cluster.master.stop()
        same(boot(), "on Sample\n")
        cluster.master.start()
        same(boot(), "on Sample\n")
        same(cluster.sql("SELECT node, status FROM runs"), [("node1", "changed")])
        cluster.reeve("export", "*", share)
        assert boot() != "on Sample\n", "its own facts count from then on"


def test_a_wiped_host_does_not_repeat_a_command(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.options = ["--root", agent.root, "--identity", make_identity(cluster, "node1")]
        agent.start()
        cluster.await_online("node1")
        job = cluster.json("exec", "node1", "--async", "--", "sh", "-c", f"echo >>{tmp}/boots; sleep 60")["job"]
        eventually((tmp / "boots").exists, "the command has begun")
        agent.kill()
        shutil.rmtree(agent.state)
        cluster.master.stop()
        cluster.master.start()
        agent.start()
        contains(cluster.reeve("job", "follow", job, status=1).stdout, "has no record of the job")
        same((tmp / "boots").read_text(), "\n")


def test_identities_as_they_are_pasted(tmp):
    with Cluster(tmp) as cluster:
        line = make_identity(cluster, "node1").read_text().strip()
        (tmp / "root/etc").mkdir(parents=True)

        def start(state, text, status=0, mode=0o600):
            (tmp / "given").write_bytes(text if isinstance(text, bytes) else text.encode())
            (tmp / "given").chmod(mode)
            options = ["--root", tmp / "root", "--identity", tmp / "given", "--once"]
            return run("reeve-agent", "--state-dir", tmp / state, *options, status=status).stderr

        start("windows", f"\ufeff{line}\r\n")
        start("wrapped", "\n  " + "\n  ".join(line[at : at + 72] for at in range(0, len(line), 72)))
        contains(start("wrapped", line, mode=0o644), "every user can read")
        contains(start("bad", line[:-20], status=2), "given", "mistyped or cut short")
        contains(start("bad", "", status=2), "starts with 'reeve-identity:'")
        contains(start("bad", line.encode("utf-16"), status=2), "UTF-16")
        contains(start("wrapped", make_identity(cluster, "node2").read_text(), status=2), "another identity")
        (tmp / "given").unlink()
        for state, status in ("wrapped", 0), ("bad", 2):
            options = ["--root", tmp / "root", "--identity", tmp / "given", "--once"]
            run("reeve-agent", "--state-dir", tmp / state, *options, status=status)


def test_options_that_would_do_nothing_are_refused(tmp):
    state = ["--state-dir", tmp / "state"]
    contains(run("reeve-agent", *state, "--share-user", "301", status=2).stderr, "goes with --from")
    contains(run("reeve-agent", *state, "--from", tmp, "--interval", "off", status=2).stderr, "needs --once or")
    with Cluster(tmp) as cluster:
        contains(cluster.reeve("export", "*", tmp / "share", status=2).stderr, "no enrolled node matches")
        master = ["--site", cluster.site, "--listen", "127.0.0.1:0", "--state-dir", tmp / "other"]
        contains(run("reeve-master", *master, "--export-ttl", "1h", status=2).stderr, "go with --export")
        bad = ["--export", tmp / "share", "--export-target", "node1 and"]
        contains(run("reeve-master", *master, *bad, status=2).stderr, "--export-target")
