"""reeve plan, between two directories and for a master's fleet."""

import json
import shutil

from cluster import Cluster, eventually
from support import contains, reeve, same, write_files

WEB = """\
{% from 'web/map.jinja' import owner %}
{% param port: Integer = 80 %}
{% param mode: String = '0644' %}
{% param motd: String = 'hello' %}
/etc/web.conf:
  file.managed:
    - source: salt://web/web.conf
    - template: jinja
    - watch_in: [service: web]
/etc/motd:
  file.managed:
    - contents: {{ motd }}
/srv:
  file.directory:
    - mode: '{{ mode }}'
/var/web:
  file.directory:
    - user: {{ owner }}
web:
  service.running: []
"""
CONF = "name {{ trusted.certname }}\nport {{ port }}\nlog on\n{% if 'login' in trusted.tags %}\ntls off\n{% endif %}\n"
DATA = "site::all: [web]\nweb::port: 80\nweb::motd: hello\n"
SITE = {
    "inventory.yaml": "nodes:\n  'node[1-4]': {tags: [compute]}\n  login1: {tags: [login]}\n",
    "facts/default.json": "{}",
    "data/common.yaml": DATA,
    "classes/web/init.sls": WEB,
    "classes/web/web.conf": CONF,
    "classes/web/map.jinja": "{# Who runs it. #}\n{% set owner = 'www' %}\n",
}
NODES = ["node1", "node2", "node3", "node4"]
ALL = ["login1", *NODES]


class Sites:
    """SITE with the files of old, and that again with those of new."""

    def __init__(self, tmp, old, new):
        for side in ("old", "new"):
            shutil.rmtree(tmp / side, ignore_errors=True)
        self.old = write_files(tmp / "old", {**SITE, **old})
        self.new = write_files(tmp / "new", {**SITE, **old, **new})

    def run(self, *args, **options):
        return reeve("plan", "--site", self.new, "--against", self.old, *args, **options)

    def text(self, *args, **options):
        return self.run(*args, **options).stdout

    def json(self, *args, **options):
        return json.loads(self.text("--json", *args, **options))

    def changes(self, node="node1", **options):
        return changes_of(self.json(**options), node)


def changes_of(plan, node):
    (group,) = [group for group in plan["groups"] if node in group["nodes"]]
    return group["changes"]


def places(change):
    return [f"{cause.get('side', 'new')} {cause.get('file')}:{cause.get('line')}" for cause in change["causes"]]


def causes(changes):
    return {change["id"]: places(change) for change in changes if "causes" in change}


def kinds(changes):
    return [(change["change"], change.get("id")) for change in changes]


def test_nothing_changes(tmp):
    classes = {f"classes/c{n}.sls": f"/c{n}:\n  file.directory: []\n" for n in range(6)}
    chaos = {"data/common.yaml": "site::all: [web, c0, c1, c2, c3, c4, c5]\nsite::enable_chaos: true\n"}
    sites = Sites(tmp, {**classes, **chaos}, {"classes/web/init.sls": "# A comment.\n" + WEB})
    same(sites.json("--exit-code"), {"groups": [], "unchanged": 5})
    same(sites.text(), "Nothing would change on 5 nodes.\n")


def test_a_shared_change_is_read_once(tmp):
    sites = Sites(
        tmp, {}, {"data/common.yaml": DATA.replace("80", "81"), "data/nodes/node2.yaml": "web::motd: bye\nother: 1\n"}
    )
    plan = sites.json("--exit-code", status=1)
    same([group["nodes"] for group in plan["groups"]], [["login1", "node1", "node3", "node4"], ["node2"]])
    same(
        kinds(changes_of(plan, "node2")), [("changed", "/etc/web.conf"), ("changed", "/etc/motd"), ("triggered", "web")]
    )
    same(
        sites.text("T@compute"),
        """\
node[1-4]  (4 nodes)
  data/common.yaml:2  web::port: 80 -> 81
    ~ file.managed /etc/web.conf
        @@ -1,4 +1,4 @@
         name node1
        -port 80
        +port 81
         log on
         \n\
  then
    > restart web  for /etc/web.conf

node2
  data/nodes/node2.yaml:1  web::motd: "hello" -> "bye"
    ~ file.managed /etc/motd
        @@ -1 +1 @@
        -hello
        +bye

4 of 4 nodes would change.
""",
    )
    contains(sites.run("nobody", status=2).stderr, "no node of either site matches 'nobody'")


def test_each_state_gets_only_its_own_cause(tmp):
    sites = Sites(
        tmp,
        {},
        {
            "data/common.yaml": DATA.replace("hello", "bye"),
            "classes/web/init.sls": WEB.replace("0644", "0700").replace("'hello'", "'unused'"),
            "classes/web/web.conf": CONF.replace("name {", "{# x #}name {").replace("tls off", "tls on"),
            "classes/web/map.jinja": "{# Who runs it. #}\n{% set owner = 'web' %}\n",
        },
    )
    want = {
        "/etc/motd": ["new data/common.yaml:3"],
        "/srv": ["new classes/web/init.sls:3"],
        "/var/web": ["new classes/web/map.jinja:2"],
    }
    same(causes(sites.changes()), want)
    same(causes(sites.changes("login1")), {**want, "/etc/web.conf": ["new classes/web/web.conf:5"]})
    same(sites.changes()[1]["args"], {"mode": {"old": "0644", "new": "0700"}})

    guarded = WEB.replace("/srv:", "{% if false %}\n/srv:").replace("/var/web:", "{% endif %}\n/var/web:")
    same(causes(Sites(tmp, {}, {"classes/web/init.sls": guarded}).changes()), {"/srv": ["new classes/web/init.sls:13"]})


def test_nodes_with_one_change_keep_their_own_causes(tmp):
    new = {
        "data/tags/compute.yaml": "web::motd: bye\n",
        "data/nodes/login1.yaml": "web::motd: bye\n",
        "data/nodes/node4.yaml": "web::motd: bye\nweb::port: 1\n",
    }
    sites = Sites(tmp, {}, new)
    plan = sites.json()
    same(
        [(cause["file"], cause["nodes"]) for cause in changes_of(plan, "node1")[0]["causes"]],
        [("data/tags/compute.yaml", NODES[:3]), ("data/nodes/login1.yaml", ["login1"])],
    )
    same(causes(changes_of(plan, "node4"))["/etc/motd"], ["new data/nodes/node4.yaml:1"])
    contains(sites.text(), 'compute.yaml:1  web::motd: "hello" -> "bye"  for node[1-3]\n', '"bye"  for login1\n')

    # Here only a trial tells them apart. There are too many nodes for each to have its own.
    branches = "{% if 'login' in trusted.tags %}\nlog on\n{% else %}\nlog on\n{% endif %}\n"
    old = {"classes/web/web.conf": branches, "inventory.yaml": SITE["inventory.yaml"].replace("1-4", "1-900")}
    text = Sites(tmp, old, {"classes/web/web.conf": branches.replace("log on", "log off")}).text()
    contains(text, "web.conf:4  edited  for node[1-900]\n  classes/web/web.conf:2  edited  for login1\n    ~ file")

    text = Sites(tmp, {}, {f"data/nodes/{node}.yaml": f"web::motd: {node}\n" for node in NODES}).text()
    contains(text, "in 4 variants", *(f'{node}.yaml:1  web::motd: "hello" -> "{node}"  for {node}' for node in NODES))


def test_classes_and_nodes_come_and_go(tmp):
    old = {
        "data/common.yaml": "site::all:\n  - hosts\n  - gone\n  - skipped\n",
        "classes/hosts.sls": "/etc/peers:\n  file.managed:\n"
        "    - contents: {{ nodes('T@compute') | map(attribute='name') | list | json }}\n",
        **{f"classes/{name}.sls": f"/{name}:\n  file.directory: []\n" for name in ("gone", "skipped", "part")},
        "classes/fresh.sls": "include: [part]\n",
    }
    new = {
        "data/common.yaml": "site::all:\n  - hosts\n  - skipped\n  - fresh\n"
        "site::skip: [skipped]\nsite::interval: 2h\n",
        "inventory.yaml": SITE["inventory.yaml"].replace("1-4", "2-5"),
    }
    sites = Sites(tmp, old, new)
    same(sites.changes("node1"), [{"change": "node_removed"}])
    same(sites.changes("node5"), [{"change": "node_added"}])
    setting, peers, *rest = sites.changes("node2")
    same(setting, {"change": "setting", "key": "site::interval", "old": None, "new": "2h"})
    same([(cause["added"], cause["removed"]) for cause in peers["causes"]], [(["node5"], ["node1"])])
    same(kinds(rest), [("added", "/part"), ("removed", "/gone"), ("removed", "/skipped")])
    same(
        [places(each) for each in rest],
        [["new data/common.yaml:4"], ["old data/common.yaml:3"], ["new data/common.yaml:5"]],
    )
    contains(sites.text(), 'nodes("T@compute") gains node5; loses node1', "/gone  no longer managed; left as it is")


def test_order_and_requisites_are_quiet(tmp):
    a, b, c = (f"{name}:\n  file.directory:\n    - name: /{name}\n" for name in "abc")
    service = "s:\n  service.running:\n    - watch: [file: /a, file: /b]\n"
    old = {"classes/web/init.sls": a + b + c + service}
    new = {"classes/web/init.sls": c + a.replace("a:", "first:", 1) + b + "    - require: [c]\n" + service}
    changes = Sites(tmp, old, new).changes()
    same(kinds(changes), [("rewired", "first"), ("rewired", "b"), ("reordered", None)])
    same(changes[0]["args"], {"id": {"old": "a", "new": "first"}})
    same(changes[2]["states"], ["c"])


def test_what_a_change_sets_off(tmp):
    web = """\
/conf:
  file.managed:
    - contents: one
    - listen_in: [service: listener]
    - onchanges_in: [cmd: build]
/other:
  file.managed: [contents: same]
build:
  cmd.run: [name: make]
install:
  cmd.run: [name: make install, onchanges: [cmd: build], unless: 'false']
app:
  service.running: [reload: true, watch: [cmd: install]]
listener:
  service.running: []
stopped:
  service.dead: [watch: [file: /conf]]
idle:
  cmd.wait: [name: echo one, watch: [file: /other]]
after_idle:
  service.running: [watch: [cmd: idle]]
"""
    sites = Sites(tmp, {"classes/web/init.sls": web}, {"classes/web/init.sls": web.replace("one", "two")})
    changes = sites.changes()
    same(kinds(changes[:2]), [("changed", "/conf"), ("changed", "idle")])
    same(
        [(each["action"], each["id"], each["by"], each["guarded"]) for each in changes[2:]],
        [
            ("run", "build", ["/conf"], False),
            ("run", "install", ["build"], True),
            ("reload", "app", ["install"], False),
            ("restart", "listener", ["/conf"], False),
        ],
    )
    careful = web.replace("- contents: one", "- contents: one\n    - makedirs: true\n    - check_cmd: test -s")
    sites = Sites(tmp, {"classes/web/init.sls": web}, {"classes/web/init.sls": careful})
    same(kinds(sites.changes()), [("changed", "/conf")])


def test_trees_binaries_and_hostile_text(tmp):
    web = "/t:\n  file.recurse: [source: salt://tree]\n/n:\n  file.managed:\n    - contents_grains: note\n"
    old = {"classes/web/init.sls": web, "classes/tree/a": "1\n", "classes/tree/b": b"\0a", "classes/tree/c": ""}
    new = {"classes/tree/a": "2\n", "classes/tree/b": b"\0ab", "classes/tree/d": "x" * (5 << 20)}
    facts = [{"facts/default.json": json.dumps({"note": note})} for note in ("plain", "\x1b[2Jgone")]
    sites = Sites(tmp, {**old, **facts[0]}, {**new, **facts[1]})
    (sites.new / "classes/tree/c").unlink()
    tree = sites.changes()[0]
    same(tree["tree"], {"changed": 2, "added": 1, "removed": 1})
    same(places(tree)[0], "new classes/tree/a:1")
    text = sites.text()
    contains(text, "files: 2 changed, 1 added, 1 removed", "binary: 2 -> 3 bytes", "large: 5242880 bytes", "+2", "gone")
    assert "\x1b" not in text


def test_many_variants_are_shown_as_one(tmp):
    sites = Sites(tmp, {}, {"classes/web/web.conf": CONF.replace("name {", "host {")})
    same(len(sites.json()["groups"]), 5)
    text = sites.text()
    contains(text, "login1,node[1-4]  (5 nodes)", "in 5 variants; this is the one of login1", "+host login1")
    same((text.count("+host"), text.count("restart web"), sites.text("--full").count("+host")), (1, 1, 5))


def test_nodes_that_do_not_compile(tmp):
    broken = {"classes/web/web.conf": CONF + "{% if 'compute' in trusted.tags %}{{ missing }}{% endif %}\n"}
    sites = Sites(tmp, {}, broken)
    plan = sites.json(status=2)
    same(
        ([group["nodes"] for group in plan["groups"]], changes_of(plan, "node1")[0]["change"]),
        ([NODES, ["login1"]], "broken"),
    )
    contains(
        sites.text(status=2), "node[1-4]  (4 nodes)\n  ! would not compile:\n    classes/web/web.conf:7", "missing"
    )
    same(kinds(Sites(tmp, broken, SITE).changes()), [("fixed", None)])
    same(kinds(Sites(tmp, broken, {}).changes(status=3)), [("still_broken", None)])
    plan = Sites(tmp, {}, {"classes/unused.sls": "{% if %}\n"}).json(status=2)
    contains(plan["refused"], "classes/unused.sls:1")


def test_secrets_are_withheld(tmp):
    web = """\
{% param password: String %}
/etc/pw:
  file.managed:
    - contents: 'password {{ password }}'
login:
  cmd.run:
    - name: login {{ password }}
    - env: {PW: {{ password }}}
key:
  file.directory:
    - name: /keys/{{ password }}
root:
  user.present:
    - password: {{ lookup('hash') }}
"""
    secret = web.replace("String", "Sensitive[String]")
    data = "site::all: [web]\nweb::password: hush{0}\nhash: hush{0}x\n"
    for old, new in (web, secret), (secret, web), (secret, secret):
        sites = Sites(
            tmp,
            {"classes/web/init.sls": old, "data/common.yaml": data.format(1)},
            {
                "classes/web/init.sls": new,
                "data/common.yaml": data.format(2),
                "data/nodes/node1.yaml": "web::password: hush3\n",
            },
        )
        text, plan = sites.text("--full"), sites.json()
        assert "hush" not in text + json.dumps(plan), text
        same([group["nodes"] for group in plan["groups"]], [ALL])
        same({change["id"] for change in plan["groups"][0]["changes"]}, {"/etc/pw", "login", "key", "root"})
        contains(text, "data/common.yaml:2  web::password is changed [withheld]", "content: changes [withheld]")


def test_the_fleet_of_a_master(tmp):
    with Cluster(tmp) as cluster:
        contains(cluster.reeve("plan", status=2).stderr, "no node is enrolled")
        agents = [cluster.agent(name) for name in ("node1", "node2")]
        for agent in agents:
            agent.once()
        same(cluster.json("plan", "--exit-code"), {"groups": [], "unchanged": 2})

        def stored():
            return sorted(
                path for folder in ("blobs", "revisions") for path in (cluster.master.state / folder).iterdir()
            )

        before = stored()
        new = shutil.copytree(cluster.site, tmp / "checkout")
        write_files(new, {"classes/scratch.sls": "/scratch:\n  file.directory: [mode: '0700']\n"})
        plan = cluster.json("plan", "--site", new, "--exit-code", status=1)
        same([group["nodes"] for group in plan["groups"]], [["node1", "node2"]])
        same(causes(changes_of(plan, "node1")), {"/scratch": ["new classes/scratch.sls:2"]})
        same(cluster.json("plan", "--site", new, "node2")["groups"][0]["nodes"], ["node2"])
        contains(cluster.reeve("plan", "--site", new, "nobody", status=2).stderr, "no enrolled node matches")
        contains(cluster.reeve("plan", "--environment", "x", status=2).stderr, "go with --against")
        write_files(new, {"classes/scratch.sls": "/scratch:\n  file.directry: []\n"})
        contains(cluster.reeve("plan", "--site", new, status=1).stdout, "would not compile", "file.directory")
        same(stored(), before)
        same(cluster.sql("select count(*) from runs"), [(2,)])

        # The master keeps its revision, and the plan shows what stands in the way of its files.
        cluster.edit({"classes/scratch.sls": "{% if %}\n"})
        plan = cluster.json("plan", status=1)
        same(kinds(changes_of(plan, "node1")), [("broken", None)])
        contains(plan["refused"], "classes/scratch.sls:1")


def test_a_large_site_is_planned_with_one_audit_entry(tmp):
    bulk = {f"classes/bulk{number}": str(number) * (1 << 19) for number in range(10, 20)}
    with Cluster(tmp, bulk) as cluster:
        new = shutil.copytree(cluster.site, tmp / "checkout")
        contains(cluster.reeve("plan", "--site", new, status=2).stderr, "no node is enrolled")
        cluster.agent("node1").once()
        same(cluster.json("plan", "--site", new)["unchanged"], 1)
        write_files(new, {"classes/scratch.sls": "/scratch:\n  file.directory: [mode: '0700']\n"})
        same(kinds(changes_of(cluster.json("plan", "--site", new), "node1")), [("changed", "/scratch")])
        entries = cluster.json("audit", "--action", "plan")
        same([entry["outcome"] for entry in entries], ["error", "ok", "ok"])


def test_a_plan_before_a_deploy(tmp):
    with Cluster(tmp, master_args=["--no-auto-deploy"]) as cluster:
        cluster.agent("node1").once()
        # It is accepted after it has stopped, and so never gets to report.
        silent = cluster.agent("node2", cluster.token("--approve"))
        silent.start()
        eventually(lambda: "node2" in cluster.reeve("key", "list").stdout, "node2 has asked to join")
        silent.stop()
        cluster.reeve("key", "accept", "node2")
        cluster.edit({"data/common.yaml": "site::all: [motd]\nsite::tags: {compute: [scratch]}\nmotd::text: bye\n"})
        plan = cluster.json("plan")
        same(
            [causes(changes_of(plan, node)) for node in ("node1", "node2")],
            [{"/etc/motd": ["new data/common.yaml:3"]}] * 2,
        )
        same(plan["without_facts"], ["node2"])
