"""An administrator's first months with twenty hosts, by the commands of docs/operating.md and in their order."""

import json
import os
import re
import shlex
import shutil

from cluster import Cluster, eventually
from support import ROOT, contains, reeve, same

COMPUTE = [f"node{number:02}" for number in range(1, 20)]
BROKEN = "/scratch:\n  file.directory: []\n/missing/parent:\n  file.managed: [contents: x]\n"


class Page:
    """Runs the page's next `reeve` command, which must be the one that the test expects."""

    def __init__(self, cluster):
        blocks = re.findall(r"^```sh\n(.*?)^```$", (ROOT / "docs/operating.md").read_text(), re.MULTILINE | re.DOTALL)
        self.commands = re.findall(r"^reeve (.*)$", "".join(blocks), re.MULTILINE)
        self.cluster = cluster

    def step(self, start, *more, status=0):
        command = self.commands.pop(0)
        assert command.startswith(start), f"the page goes on with 'reeve {command}'"
        environment = os.environ | {"REEVE_STATE_DIR": str(self.cluster.master.state)}
        return reeve(*shlex.split(command), *more, status=status, cwd=self.cluster.tmp, env=environment).stdout


def edit_motd(cluster, text, **files):
    cluster.edit({"data/common.yaml": f"site::all: [motd]\nsite::tags: {{compute: [scratch]}}\nmotd::text: {text}\n"})
    cluster.edit({f"classes/{name}.sls": content for name, content in files.items()})


def showing(agents, text):
    return [name for name, agent in agents.items() if agent.read("/etc/motd") == f"{text} {name}\n"]


def enrol(cluster, page):
    shared, held = page.step("token create").strip(), page.step("token create").strip()
    agents = {name: cluster.agent(name, held if name == "login1" else shared) for name in ["login1", *COMPUTE]}
    for agent in agents.values():
        agent.start(interval=None)
    eventually(lambda: "waits for approval" in agents["login1"].log(), "login1 waits")
    fingerprint = re.search(r"the key (\w+) of login1", agents["login1"].log())[1]
    assert re.search(rf"login1 +pending +{fingerprint}", page.step("key list"))
    same(agents["login1"].read("/etc/motd"), None)
    contains(page.step("key accept"), fingerprint)
    eventually(lambda: cluster.sql("SELECT count(status) FROM nodes") == [(20,)], "all have run")
    contains(page.step("nodes"), "login1", "node[01-19]")
    same(showing(agents, "hello"), list(agents))
    return agents


def change(cluster, page, agents):
    edit_motd(cluster, "welcome")
    contains(page.step("plan"), 'motd::text: "hello" -> "welcome"', "-hello ", "+welcome ", "20 of 20 nodes")
    same(showing(agents, "welcome"), [])
    deploy = json.loads(page.step("deploy --canary", "--json"))
    waves = [node["wave"] for node in deploy["nodes"]]
    same([waves.count(wave) for wave in sorted(set(waves))], [1, 3, 10, 6])
    same(showing(agents, "welcome"), list(agents))


def fail_and_roll_back(cluster, page, agents):
    edit_motd(cluster, "oops", scratch=BROKEN)
    deploy = cluster.json("deploy", "--canary", "login1", "--waves", "3,50%", status=1)
    same(deploy["status"], "halted")
    agents["node10"].stop()
    agents["node10"].once()  # as its timer would
    agents["node10"].start(interval=None)
    failing = lambda: [node["node"] for node in cluster.json("nodes", "--failing")]  # noqa: E731
    eventually(lambda: ["login1", *failing()] == showing(agents, "oops"), "the wave has reported")
    assert set(failing()) <= set(COMPUTE[:3])
    contains(page.step("nodes --failing"), "failing since", "/missing/parent")
    contains(page.step("results --failed"), "/missing/parent")
    page.step("rollback")
    same((showing(agents, "welcome"), failing()), (list(agents), []))


def pause(page, agents):
    page.step("pause node07")
    for name in ("node06", "node07"):
        agents[name].write("/etc/motd", "by hand\n")
    contains(page.step("run", status=3), "node06: ", "[drift]", "node07: paused", "disk swap")
    same([agents[name].read("/etc/motd") for name in ("node06", "node07")], ["welcome node06\n", "by hand\n"])
    page.step("resume node07")


def reimage_and_revoke(cluster, page, agents):
    old = agents["node07"]
    old.stop()
    contains(cluster.agent("node07").once(status=2).stderr, "another host is enrolled under that name")
    agents["node07"] = cluster.agent("node07", page.step("token create --replace").strip())
    agents["node07"].start(interval=None)
    eventually(lambda: "node07" in showing(agents, "welcome"), "the new host has converged")
    contains(old.once(status=2).stderr, "was replaced")

    page.step("key revoke node19")
    lost = agents.pop("node19")
    same(lost.process.wait(60), 2)
    lost.process = None
    contains(lost.log(), "was revoked")


def rotate(cluster, page, agents):
    agents["node12"].stop()
    page.step("key rotate")
    agents["node12"].start(interval=None)
    cluster.await_online(*agents)
    same(set(cluster.statuses("run", "*").values()), {"ok"})


def move(cluster, page, agents):
    page.step("backup")
    edit_motd(cluster, "forgotten", scratch="/scratch:\n  file.directory: []\n")
    cluster.reeve("deploy")
    agents.pop("node18").stop()
    cluster.reeve("key", "revoke", "node18")
    cluster.master.stop()
    shutil.rmtree(cluster.master.state)
    shutil.rmtree(cluster.site)

    contains(page.step("restore", "--state-dir", cluster.master.state), "reeve-master")
    cluster.master.start(*cluster.master_args)
    cluster.await_online(*agents)
    same(sorted(cluster.statuses("run", "*")), sorted(agents))
    same(showing(agents, "welcome"), list(agents))


def test_first_months(tmp):
    options = ("--no-auto-deploy", "--journal", tmp / "reeve.journal")
    with Cluster(tmp, master_args=options) as cluster:
        page = Page(cluster)
        agents = enrol(cluster, page)
        change(cluster, page, agents)
        fail_and_roll_back(cluster, page, agents)
        pause(page, agents)
        reimage_and_revoke(cluster, page, agents)
        rotate(cluster, page, agents)
        move(cluster, page, agents)
        contains(page.step("audit"), "key accept login1", "deploy --canary login1", "rollback", "key revoke node19")
        history = page.step("results node07")
        # The first run and the deploy on the old host, then the new host's first run, and its run after the restore.
        same(re.findall(r"\+(\w+) node07", history), ["hello", "welcome", "welcome", "welcome"])
        same(page.commands, [])
