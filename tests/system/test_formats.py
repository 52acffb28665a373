"""What earlier releases stored opens whole, and what later ones store is refused untouched."""

import functools
import shutil
import subprocess

from cluster import Cluster, eventually
from support import ROOT, contains, reeve, run, same

ARCHIVES = sorted(ROOT.glob("tests/formats/*.tar.xz"))
KEEP_ALL = ["--keep-results", "off", "--keep-audit", "off"]


def unpack(archive, tmp):
    old = tmp / "old"
    old.mkdir()
    subprocess.run(["tar", "-x", "--no-same-owner", "-f", archive, "-C", old], check=True)
    cluster = Cluster(tmp, master_args=["--secret-key", old / "site.key", "--no-run-on-deploy", *KEEP_ALL])
    cluster.master.site, cluster.master.state = old / "site", old / "master/state"
    return old, cluster


def once(state, root, *args, status=0):
    (root / "etc").mkdir(parents=True, exist_ok=True)
    return run("reeve-agent", "--state-dir", state, "--root", root, "--once", *args, status=status).stderr


def holds_the_fleet(cluster):
    nodes = {each["node"]: each for each in cluster.json("nodes")}
    same((sorted(nodes), nodes["node1"]["tags"]), (["node1", "node2"], ["compute", "kept"]))
    same(cluster.sql("SELECT count(DISTINCT revision) FROM runs WHERE node = 'node1'"), [(2,)])
    same(cluster.sql("SELECT kind, succeeded FROM jobs ORDER BY started"), [("run", 3), ("run", 3), ("exec", 1)])
    contains(cluster.reeve("audit").stdout, "key rotate", "key revoke")
    contains(cluster.reeve("key", "list").stdout, "revoked")
    contains(cluster.reeve("nodes", "node2", "--json").stdout, "kept")


def the_fleet_goes_on(archive, tmp):
    old, cluster = unpack(archive, tmp)
    with cluster:
        holds_the_fleet(cluster)
        relay = cluster.relay("east", "")
        relay.state, relay.options = old / "relay0/state", ["--upstream", f"127.0.0.1:{cluster.master.port}"]
        relay.start()
        eventually(lambda: cluster.relay_list()["east"]["online"], "the relay is back")
        said = once(old / "agent0/state", old / "agent0/root", "--upstream", f"127.0.0.1:{relay.port}")
        contains(said, "0 changed")
        same(
            cluster.sql("SELECT status, cached FROM runs ORDER BY received DESC, cached LIMIT 2"),
            [("ok", 0), ("changed", 1)],
        )
        contains(once(old / "agent1/state", tmp / "root", "--upstream", f"127.0.0.1:{relay.port}", status=3), "kept")
        join = f"reeve1:127.0.0.1:{cluster.master.port}/{(old / 'token').read_text().split('/')[1]}"
        cluster.agent("node4", join).once()
        (first,), _ = cluster.sql("SELECT DISTINCT revision FROM runs WHERE node = 'node1' ORDER BY started")[:2]
        cluster.reeve("rollback", first, status=3)
        once(old / "agent0/state", old / "agent0/root", "--upstream", f"127.0.0.1:{relay.port}")
        same((old / "agent0/root/etc/motd").read_text(), "hello node1\n")


def a_node_needs_no_master(archive, tmp):
    old, _ = unpack(archive, tmp)
    nowhere = "--upstream", "127.0.0.1:1"
    once(old / "agent0/state", tmp / "cached", *nowhere)
    once(tmp / "state", tmp / "shared", "--identity", old / "identity", "--from", old / "share", *nowhere)
    same([(tmp / root / "etc/motd").read_text() for root in ("cached", "shared")], ["sealed node1\n"] * 2)


def the_backup_restores(archive, tmp):
    old, cluster = unpack(archive, tmp)
    shutil.move(cluster.master.state / "journal", tmp)
    shutil.rmtree(cluster.master.state)
    reeve("restore", old / "backup", "--state-dir", cluster.master.state, "--journal", tmp / "journal")
    with cluster:
        holds_the_fleet(cluster)


def cases():
    assert ARCHIVES
    for archive in ARCHIVES:
        for test in the_fleet_goes_on, a_node_needs_no_master, the_backup_restores:
            yield f"{archive.name.split('.')[0]}/{test.__name__}", functools.partial(test, archive)


def test_a_newer_state_directory_is_refused_untouched(tmp):
    old, _ = unpack(ARCHIVES[-1], tmp)
    listen = ["--listen", "127.0.0.1:0"]
    for role, home, options in (
        ("master", "master", ["--site", old / "site", *listen]),
        ("relay", "relay0", listen),
        ("agent", "agent0", []),
    ):
        state = old / home / "state"
        (state / "format").write_text(f"reeve {role} 999\n")
        before = {path: path.stat().st_ctime_ns for path in [state, *state.rglob("*")]}
        contains(run(f"reeve-{role}", "--state-dir", state, *options, status=2).stderr, f"marked 'reeve {role} 999'")
        same({path: path.stat().st_ctime_ns for path in [state, *state.rglob("*")]}, before)


def test_a_master_that_has_lost_its_database_does_not_start_afresh(tmp):
    old, cluster = unpack(ARCHIVES[-1], tmp)
    (cluster.master.state / "reeve.db").unlink()
    options = "--site", old / "site", "--state-dir", cluster.master.state, "--listen", "127.0.0.1:0"
    contains(run("reeve-master", *options, status=2).stderr, "reeve.db", "No such file")


def test_a_damaged_enrolment_is_named_as_such(tmp):
    old, _ = unpack(ARCHIVES[-1], tmp)
    path = old / "agent0/state/enrolment"
    path.write_bytes(path.read_bytes().replace(b"node1", b"node2"))
    contains(once(path.parent, tmp / "root", status=2), "the file enrolment is damaged")
