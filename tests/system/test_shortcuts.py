"""What Reeve skips for the sake of speed never changes a result."""

import json
import mmap
import os
import random
import re
import shutil
import socket
import subprocess
import time
import unittest

from cluster import Cluster, eventually
from faults.link import Link
from support import contains, reeve, run, same, write_files

PLAIN = {
    "data/common.yaml": "site::all: [plain]\n",
    "classes/plain.sls": (
        "/etc/dir: {file.directory: [mode: '0750']}\n"
        "/etc/dir/file: {file.managed: [contents: right, mode: '0640', user: keeper]}\n"
        "/etc/link: {file.symlink: [target: dir/file]}\n"
    ),
}


def stamped_agent(cluster):
    """One whose three states are all passed over."""
    if os.geteuid() != 0:
        raise unittest.SkipTest("needs root")
    agent = cluster.agent("node1")
    agent.write("/etc/passwd", "keeper:x:61031:61031::/:/bin/sh\n")
    agent.write("/etc/group", "")
    agent.once()
    if stamps_after_a_run(agent) == 0:
        raise unittest.SkipTest("needs ext4, XFS or Btrfs, and Linux 5.6")
    return agent


def stamps_after_a_run(agent):
    time.sleep(0.02)  # a tick of the clock that dates files
    contains(agent.once().stderr, " 0 changed")
    stamps = agent.state / "stamps"
    return stamps.stat().st_size // 32 if stamps.exists() else 0


def test_every_kind_of_drift_is_found(tmp):
    with Cluster(tmp, PLAIN) as cluster:
        agent = stamped_agent(cluster)
        folder, file, link = (agent.root / "etc" / name for name in ("dir", "dir/file", "link"))

        def edit_keeping_size_and_time():
            before = file.stat()
            file.write_text("wrong\n")
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

        def swap_the_parent():
            folder.rename(tmp / "old")
            subprocess.run(["cp", "-a", tmp / "old", folder], check=True)
            edit_keeping_size_and_time()

        drifts = [
            edit_keeping_size_and_time,
            swap_the_parent,
            lambda: file.chmod(0o644),
            lambda: os.chown(file, 0, 0),
            lambda: folder.chmod(0o777),
            lambda: (link.unlink(), link.symlink_to("dir/else")),
            lambda: agent.write("/etc/passwd", "keeper:x:61032:61032::/:/bin/sh\n"),
        ]
        for drift in drifts:
            same(stamps_after_a_run(agent), 3)
            drift()
            contains(agent.once().stderr, " 1 changed")
        same((file.read_text(), file.stat().st_uid), ("right\n", 61032))


def stamped_run(cluster):
    """A function that makes one more run, without a root, after those that have made the stamps."""
    if os.geteuid() != 0:
        raise unittest.SkipTest("needs root")
    once = ["--state-dir", cluster.tmp / "agent", "--name", "node1", "--join", cluster.token(), "--once"]
    for _ in range(2):
        run("reeve-agent", *once)
        time.sleep(0.02)
    return lambda: run("reeve-agent", *once).stderr


def test_a_directory_that_an_earlier_state_swaps_is_looked_at_anew(tmp):
    folder, order = tmp / "dir", tmp / "swap"
    swap = f"mv {folder} {order}.$$ && cp -a {order}.$$ {folder} && echo wrong >{folder}/second && rm {order}"
    command = f"swap: {{cmd.run: [name: '{swap}', onlyif: test -e {order}, parallel: %s]}}\n"
    guard = f"guarded: {{cmd.run: [name: 'true', onlyif: 'test -e {order} && {swap}; false']}}\n"
    ways = {
        "in turn": (command % "false", "cmd", "", " 2 changed"),
        "in parallel": (command % "true", "cmd", "", " 2 changed"),
        "in a prediction": ("swap: {test.nop: [prereq: [cmd: guarded]]}\n", "test", guard, " 1 changed"),
    }
    for way, (between, module, after, summary) in ways.items():
        site = {
            "data/common.yaml": "site::all: [swap]\n",
            "classes/swap.sls": (
                f"{folder}/first: {{file.managed: [contents: right, makedirs: true]}}\n{between}"
                f"{folder}/second: {{file.managed: [contents: right, require: [{module}: swap]]}}\n{after}"
            ),
        }
        with Cluster(tmp / way, site) as cluster:
            once_more = stamped_run(cluster)
            order.touch()
            contains(once_more(), summary)
            same((folder / "second").read_text(), "right\n")


def test_a_run_that_waits_for_a_parallel_state_keeps_no_mount_busy(tmp):
    folder = write_files(tmp / "dir", {"file": "right\n"})
    look = f"sleep 0.2; find /proc/[0-9]*/fd -lname {folder} | grep -q ."
    site = {
        "data/common.yaml": "site::all: [look]\n",
        "classes/look.sls": (
            f"look: {{cmd.run: [name: 'for _ in $(seq 20); do {look} || exit 0; done; false', parallel: true]}}\n"
            f"{folder}/file: {{file.managed: [contents: right]}}\n"
        ),
    }
    with Cluster(tmp, site) as cluster:
        contains(stamped_run(cluster)(), " 0 failed")


def say_alive(cluster, agent, times):
    """The agent tells the master of each change in its pause."""
    for options in [["--pause", "a test"], ["--resume"]] * (times // 2):
        run("reeve-agent", "--state-dir", agent.state, *options)
        same(cluster.statuses("ping", "node1"), {"node1": "ok"})


def test_a_worn_connection_is_renewed_without_a_gap(tmp):
    with Cluster(tmp) as cluster:
        (agent,) = cluster.start_agents("node1")

        def sockets():
            links = subprocess.run(["ls", "-l", f"/proc/{agent.process.pid}/fd"], capture_output=True, text=True)
            return set(re.findall(r"socket:\S+", links.stdout))

        if not (first := sockets()):
            raise unittest.SkipTest("needs root")
        say_alive(cluster, agent, 2)
        same(sockets(), first)
        say_alive(cluster, agent, 40)
        eventually(lambda: len(sockets()) == 1 and sockets() != first, "it has one new connection")
        same(agent.log().count("connected to"), 1)
        same(cluster.statuses("run", "node1"), {"node1": "changed"})


def test_a_worn_connection_is_kept_while_no_new_one_can_be_made(tmp):
    with Cluster(tmp) as cluster:
        agent, link = cluster.agent("node1"), Link(cluster.master.port)
        agent.once()
        agent.options += ["--upstream", link.address]
        agent.start()
        eventually(lambda: "connected to" in agent.log(), "it is connected")
        link.listener.shutdown(socket.SHUT_RDWR)
        say_alive(cluster, agent, 42)
        same(agent.log().count("keeping the old connection"), 1)
        same(cluster.statuses("run", "node1"), {"node1": "ok"})


def test_a_file_that_is_mapped_for_writing_is_read_every_time(tmp):
    """Only the first write through a mapping moves the ctime."""
    with Cluster(tmp, PLAIN) as cluster:
        agent = stamped_agent(cluster)
        with open(agent.root / "etc/dir/file", "r+b") as file:
            mapping = mmap.mmap(file.fileno(), 0)
        with mapping:
            mapping[:1] = b"r"
            same(stamps_after_a_run(agent), 2)
            mapping[:1] = b"f"
            contains(agent.once().stderr, " 1 changed")


def test_a_file_system_that_is_not_known_gets_no_stamps(tmp):
    with Cluster(tmp) as cluster:
        agent = cluster.agent("node1")
        root = f"/dev/shm/{tmp.name}"
        os.makedirs(f"{root}/etc")
        try:
            agent.options[agent.options.index(agent.root)] = root
            agent.once()
            same(stamps_after_a_run(agent), 0)
        finally:
            shutil.rmtree(root)


def test_a_large_file_stays_on_disk(tmp):
    large = random.Random(1).randbytes(17 << 20)
    site = {
        "data/common.yaml": "site::all: [large]\n",
        "classes/large.sls": "/etc/large: {file.managed: [source: 'salt://large']}\n",
        "classes/large": large,
    }
    with Cluster(tmp, site, ["--no-auto-deploy"]) as cluster:
        agent, source = cluster.agent("node1"), cluster.site / "classes/large"
        with open(source, "r+b") as file:
            file.write(b"edited in place, and not deployed")
        agent.once()
        assert (agent.root / "etc/large").read_bytes() == large
        for options in [], ["--site", cluster.site]:
            contains(cluster.reeve("plan", *options).stdout, "/etc/large")

        cluster.reeve("backup", tmp / "backup")
        reeve("restore", tmp / "backup", "--state-dir", tmp / "restored", "--site", tmp / "restored-site")
        assert (tmp / "restored-site/classes/large").read_bytes() == large

        (tmp / "root/etc").mkdir(parents=True)
        reeve("apply", "--site", cluster.site, "--root", tmp / "root")
        assert (tmp / "root/etc/large").read_bytes() == source.read_bytes()
        cluster.edit({"classes/large.sls": "/a: {file.managed: [source: 'salt://large', template: jinja]}\n"})
        contains(reeve("compile", "--site", cluster.site, "--node", "a", status=2).stderr, "can only be copied")

        cluster.master.stop()
        with open(max((cluster.master.state / "blobs").iterdir(), key=os.path.getsize), "r+b") as blob:
            blob.write(b"rot")
        cluster.master.start(*cluster.master_args)
        contains(agent.once(status=2).stderr, "is damaged")


def random_edit(dice, cluster, agents):
    """To the data, a class, a template, the inventory or one node's facts."""
    word, node = f"w{dice.randrange(3)}", dice.choice(agents)
    reads = ["lookup('a')", "lookup('b', default=0)", "facts.rack", "trusted.certname", "trusted.tags | join"]
    reads += ["nodes('T@w0') | map(attribute='name') | join", "facts.get('shelf')", "'constant'"]
    said = " ".join("{{ " + read + " }}" for read in dice.sample(reads, 2))
    listed = {
        each.name: {"tags": [f"w{dice.randrange(2)}"], "facts": {"shelf": word}} for each in dice.sample(agents, 2)
    }
    edits = [
        {"data/common.yaml": f"site::all: [one, two]\na: {word}\n"},
        {f"data/nodes/{node.name}.yaml": f"{dice.choice('ab')}: {word}\n"},
        {"classes/two.sls": f"/etc/two: {{file.managed: [contents: 'is {said}']}}\n"},
        {"classes/one.j2": said * dice.choice([1, 2000])},
        {"inventory.yaml": json.dumps({"nodes": listed})},
        None,
    ]
    if edit := dice.choice(edits):
        cluster.edit(edit)
    else:
        write_files(node.root, {"etc/reeve/facts.d/rack.json": json.dumps({"rack": word})})


def test_a_master_that_has_seen_many_edits_agrees_with_a_cold_compile(tmp):
    levels = [{"name": "node", "path": "nodes/%{trusted.certname}.yaml"}, {"name": "all", "path": "common.yaml"}]
    site = {
        "hiera.yaml": json.dumps({"version": 5, "hierarchy": levels}),
        "data/common.yaml": "site::all: [one, two]\na: first\n",
        "classes/one.sls": "/etc/one: {file.managed: [source: 'salt://one.j2', template: jinja]}\n",
        "classes/one.j2": "first",
        "classes/two.sls": "/etc/two: {file.managed: [contents: first]}\n",
    }
    seed = int(os.environ.get("REEVE_SEED", "7"))
    dice, seen = random.Random(seed), set()
    with Cluster(tmp, site) as cluster:
        agents = cluster.start_agents("node1", "node2", "node3")
        for agent in agents:
            write_files(agent.root, {"etc/reeve/facts.d/rack.json": '{"rack": "first"}'})
        for step in range(24):
            random_edit(dice, cluster, agents)
            cluster.reeve("run", "*")
            agent = dice.choice(agents)
            cold = cluster.site, "--node", agent.name, "--root", agent.root
            states = json.loads(reeve("apply", "--test", "--json", "--site", *cold).stdout)["states"]
            assert [state["status"] for state in states] == ["ok", "ok"], f"seed {seed}, step {step}: {states}"
            seen.add((agent.read("/etc/one"), agent.read("/etc/two")))
    assert len(seen) > 8
