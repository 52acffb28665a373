"""Bad edits, and masters and agents that die."""

import resource
import sqlite3
import subprocess
from contextlib import closing

from cluster import SITE, SLOW, Cluster, eventually
from support import BIN, contains, run, same, write_files

BAD_EDITS = {
    "data": ("data/common.yaml", "site::all: [motd]\nmotd::text: [unclosed\nother: 1\n", "data/common.yaml:"),
    "unused-data": ("data/nodes/elsewhere.yaml", "a: 1\n\tb: 2\n", "data/nodes/elsewhere.yaml:2"),
    "inventory": ("inventory.yaml", "nodes:\n  node1: {tagz: [a]}\n", "inventory.yaml:2"),
    "jinja": ("classes/motd.sls", "a:\n  test.nop: []\n{% endif %}\n", "classes/motd.sls:3"),
    "plain-yaml": ("classes/scratch.sls", "a:\n  test.nop: []\n b: [\n", "classes/scratch.sls:3"),
    "rendered-yaml": ("classes/motd.sls", "{# one #}\n{{ 'a' }}:\n  test.nop: []\n b: c\n", "classes/motd.sls:4"),
}


def bad_edit_leaves_the_last_good_revision(tmp, path, text, place):
    with Cluster(tmp) as cluster:
        (agent,) = cluster.start_agents("node1")
        good = cluster.json("run", "*")["nodes"][0]["revision"]
        cluster.edit({path: text})
        for _ in ("running", "restarted"):
            agent.write("/etc/motd", "drift\n")
            contains(cluster.reeve("run", "*").stderr, place, f"revision {good} stays in service")
            same(agent.read("/etc/motd"), "hello node1\n")
            cluster.master.stop()
            cluster.master.start()
            cluster.await_online("node1")
        contains(cluster.master.log(), place)
        cluster.edit({path: SITE.get(path, ""), "data/nodes/node1.yaml": "motd::text: mended\n"})
        same(cluster.reeve("run", "*").stderr, "")
        same(agent.read("/etc/motd"), "mended node1\n")


def cases():
    for name, edit in BAD_EDITS.items():
        yield f"bad-edit/{name}", lambda tmp, edit=edit: bad_edit_leaves_the_last_good_revision(tmp, *edit)


def test_one_nodes_facts_cannot_hold_up_a_revision(tmp):
    with Cluster(tmp) as cluster:
        odd = cluster.agent("login1")
        odd.write("/etc/os-release", 'ID=debian\nPRETTY_NAME="Debian: [x"\n')
        odd.start()
        cluster.reeve("run", eventually(lambda: "".join(cluster.online()), "it is online"))
        sls = "/etc/motd:\n  file.managed:\n    - contents: Runs {{ facts.os.distro.description }}\n"
        cluster.edit({"classes/motd.sls": sls})
        answer = cluster.json("run", "*", status=1)
        same((answer["warnings"], answer["nodes"][0]["status"]), ([], "error"))


def test_a_site_that_vanishes_is_refused(tmp):
    with Cluster(tmp) as cluster:
        (agent,) = cluster.start_agents("node1")
        cluster.site.rename(tmp / "unmounted")
        cluster.site.mkdir()
        contains(cluster.json("run", "*")["warnings"][0], "holds no data and no classes")
        same(agent.read("/etc/motd"), "hello node1\n")


def test_a_revision_that_could_not_be_stored_is_tried_again(tmp):
    with Cluster(tmp) as cluster:
        blobs = cluster.master.state / "blobs"
        blobs.rename(tmp / "blobs")
        blobs.touch()
        cluster.edit({"data/nodes/node1.yaml": "motd::text: later\n"})
        eventually(lambda: "storing the revision" in cluster.master.log(), "it has failed")
        blobs.unlink()
        eventually(lambda: "is in service" in cluster.master.log(), "it is in service")


def test_an_agent_that_cannot_spool_refuses_the_job(tmp):
    with Cluster(tmp) as cluster:
        (agent,) = cluster.start_agents("node1")
        (agent.state / "spool/.draft.new").mkdir()
        contains(cluster.reeve("run", "*", status=1).stdout, "could not be reported")
        same(agent.read("/etc/motd"), None)


def test_an_unused_python_class_refuses_nothing(tmp):
    with Cluster(tmp, {"classes/legacy.sls": "#!py\ndef run():\n    return {}\n"}) as cluster:
        cluster.agent("node1").once()


def test_a_master_with_no_good_revision_does_not_start(tmp):
    site = write_files(tmp / "site", {"data/common.yaml": "a: 1\n b: 2\n"})
    done = run("reeve-master", "--site", site, "--state-dir", tmp / "state", "--listen", "127.0.0.1:0", status=2)
    contains(done.stderr, "data/common.yaml:2")


def test_the_cached_catalog_is_enforced_and_reported_later(tmp):
    with Cluster(tmp) as cluster:
        agent, fresh = cluster.agent("node1"), cluster.agent("node2")
        agent.once()
        cluster.master.kill()
        agent.write("/etc/motd", "drift\n")
        agent.once()
        same(agent.read("/etc/motd"), "hello node1\n")
        same(len(agent.spooled()), 1)
        fresh.once(status=2)
        cluster.master.start()
        agent.once()
        same(
            cluster.sql("SELECT status, cached FROM runs ORDER BY started"), [("changed", 0), ("changed", 1), ("ok", 0)]
        )
        contains(cluster.reeve("results").stdout, "from the cached catalog")


def test_an_agent_that_starts_first_waits_for_its_master(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        cluster.master.stop()
        agent.start(interval="1h")
        eventually(lambda: "nothing answers there" in agent.log(), "it has tried")
        cluster.master.start()
        eventually(lambda: agent.read("/etc/motd"), "it has converged")


def test_a_master_that_is_killed_loses_no_report(tmp):
    with Cluster(tmp) as cluster:
        agents = [cluster.agent(f"node{i}") for i in range(2)]
        for agent in agents:
            agent.start(interval="100ms")
        for _ in range(5):
            stored = cluster.sql("SELECT count(*) FROM runs")[0][0]
            eventually(lambda n=stored: cluster.sql("SELECT count(*) FROM runs")[0][0] > n + 2, "reports flow")
            cluster.master.kill()
            cluster.master.start()
        for agent in agents:
            agent.stop()
            made = {
                line.split()[2].rstrip(":") for line in agent.log().splitlines() if line.startswith("reeve-agent: run ")
            }
            agent.once()
            stored = [run for (run,) in cluster.sql(f"SELECT run FROM runs WHERE node = '{agent.name}'")]
            assert made and made < set(stored), made - set(stored)
            same(len(stored), len(made) + 1)


def test_a_report_that_is_sent_twice_is_stored_once(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.once()
        cluster.master.stop()
        agent.write("/etc/motd", "drift\n")
        agent.once()
        (path,) = agent.spooled()
        report = path.read_bytes()
        cluster.master.start()
        agent.once()
        path.write_bytes(report)
        agent.once()
        same(cluster.sql("SELECT count(*), (SELECT count(*) FROM results) FROM runs"), [(4, 3)])


def test_a_damaged_report_is_counted_as_lost(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.once()
        (agent.state / "spool/0000000000000001.run").write_bytes(b"\x81")
        agent.once()
        agent.once()
        agent.once()
        same(cluster.sql("SELECT lost FROM runs ORDER BY started"), [(0,), (0,), (1,), (0,)])


def test_a_job_outlives_the_master_and_runs_once(tmp):
    with Cluster(tmp, SLOW) as cluster:
        (agent,) = cluster.start_agents("login1")
        command = [BIN / "reeve", "run", "*", "--state-dir", cluster.master.state]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as operator:
            eventually(lambda: agent.read("/etc/begun"), "the run has begun")
            cluster.master.kill()
            cluster.master.start()
            (agent.root / "gate").mkdir()
            contains(operator.communicate()[1], "the master went away")
        same((operator.returncode, cluster.sql("SELECT succeeded FROM jobs")), (0, [(1,)]))
        cluster.reeve("run", "*", "--test")  # it would queue behind a repeat
        same(cluster.sql("SELECT count(*) FROM runs WHERE NOT test"), [(1,)])


def test_a_run_that_is_cut_short_says_so(tmp):
    with Cluster(tmp, SLOW) as cluster:
        agent = cluster.agent("login1")
        agent.start(interval="1h")
        eventually(lambda: agent.read("/etc/begun"), "the run has begun")
        agent.kill()
        agent.start()
        (run,) = eventually(lambda: cluster.json("results"), "the report is in")
        same(run["status"], "error")
        contains(run["error"], "interrupted")


def test_a_master_that_cannot_write_serves_on_and_acknowledges_nothing(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        agent.once()
        limits = resource.prlimit(cluster.master.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(cluster.master.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
        (agent.state / "catalog").unlink()
        agent.write("/etc/motd", "drift\n")
        contains(agent.once().stderr, "reports stay in the spool")
        same(agent.read("/etc/motd"), "hello node1\n")
        same(len(agent.spooled()), 1)
        contains(cluster.reeve("run", "*", status=2).stderr, "could not be stored")
        resource.prlimit(cluster.master.process.pid, resource.RLIMIT_FSIZE, limits)
        agent.once()
        same(cluster.sql("SELECT status FROM runs ORDER BY started"), [("changed",), ("changed",), ("ok",)])


def test_a_damaged_table_is_named_as_such_and_costs_no_report(tmp):
    with Cluster(tmp) as cluster:
        agent, path = cluster.agent("node1"), cluster.master.state / "reeve.db"
        agent.once()
        cluster.master.stop()
        with closing(sqlite3.connect(path)) as database:
            query = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'result'"
            page, size = database.execute(query).fetchone()
        good = path.read_bytes()
        path.write_bytes(good[: (page - 1) * size] + bytes(size) + good[page * size :])
        cluster.master.start()
        agent.write("/etc/motd", "drift\n")
        contains(agent.once().stderr, "reports stay in the spool")
        contains(cluster.master.log(), "the database is damaged")
        contains(cluster.reeve("results", status=2).stderr, "the database is damaged")
        cluster.master.stop()
        for each in path.parent.glob("reeve.db*"):
            each.unlink()
        path.write_bytes(good)
        cluster.master.start()
        agent.once()
        same(cluster.sql("SELECT count(*) FROM runs"), [(3,)])


def test_a_newer_database_is_refused_untouched(tmp):
    with Cluster(tmp) as cluster:
        cluster.master.stop()
        path = cluster.master.state / "reeve.db"
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 999")
        before = path.read_bytes()
        done = run(
            "reeve-master", "--site", cluster.site, "--state-dir", path.parent, "--listen", "127.0.0.1:0", status=2
        )
        contains(done.stderr, "version 999")
        assert path.read_bytes() == before
