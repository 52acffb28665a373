"""reeve init: the starter site, and sites for Salt's trees. The expected classes and data are Salt 3006's."""

import json
import os
import shutil
import subprocess

from cluster import Cluster
from support import BIN, contains, reeve, reeve_json, same, write_files

FACTS = '{"role": "web", "os": {"name": "Debian", "family": "Debian"}}'


def snapshot(top):
    return {path: path.read_bytes() for path in top.rglob("*") if path.is_file()}


def test_starter_works_for_any_user(tmp):
    for part in ("bin", "share"):
        shutil.copytree(BIN.parent / part, tmp / "opt" / part, ignore=shutil.ignore_patterns("reeve-*"))
    tmp.chmod(0o777)
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}

    def as_user(command):
        path = {"PATH": f"{tmp}/opt/bin:{os.environ['PATH']}", "TMPDIR": str(tmp)}
        done = subprocess.run(["sh", "-ec", command], cwd=tmp, env=os.environ | path, capture_output=True, **user)
        assert done.returncode == 0, done
        return done.stdout.decode()

    advice = as_user("reeve init new/site").split("try:\n")[1]
    contains(as_user(f"cd new/site\n{advice}"), "scratch", "data/nodes/node2.yaml", "0 failed")
    for node in ("mgmt1", "node1", "stranger"):
        apply = f"mkdir -p {node}; reeve apply --site new/site --root {node} --node {node}"
        contains(as_user(apply), "0 ok", "0 failed")
        contains(as_user(apply), "0 changed, 0 failed")
    same((tmp / "stranger/etc/motd").read_text(), "Welcome to the demo cluster.\nThis is stranger.\n")
    same((tmp / "mgmt1/etc/compute-nodes").read_text(), "node1\nnode2\n")


def test_nothing_is_overwritten(tmp):
    write_files(tmp, {"salt/top.sls": "", "pillar/top.sls": "", "a/data/x": "mine", "b/states": "mine", "c/notes": ""})
    before = snapshot(tmp)
    contains(reeve("init", tmp / "a", status=2).stderr, "a/data exists already")
    contains(reeve("init", "b", "--from-salt", "salt", "pillar", cwd=tmp, status=2).stderr, "b/states exists already")
    contains(reeve("init", "salt/x", "--from-salt", "salt", "pillar", cwd=tmp, status=2).stderr, "cannot be inside")
    contains(reeve("init", "d", "--from-salt", "salt", "typo", cwd=tmp, status=2).stderr, "typo: No such file")
    contains(reeve("init", "d", "--from-salt", "salt", cwd=tmp, status=2).stderr, "needs two values")
    contains(reeve("init", cwd=tmp / "c", status=2).stderr, "not empty")
    same(snapshot(tmp), before)
    assert "inventory.yaml" in reeve_json("init", tmp / "c")["files"]


def test_where_the_site_goes(tmp):
    write_files(tmp, {"srv/salt/top.sls": "base: {'*': [a]}", "srv/salt/a.sls": "", "srv/pillar/top.sls": ""})
    (tmp / "far/empty").mkdir(parents=True)
    trees = ["--from-salt", tmp / "srv/salt", tmp / "srv/pillar"]
    same(reeve_json("init", tmp / "srv/one", *trees)["links"], {"states": "../salt", "pillar": "../pillar"})
    same(reeve_json("init", *trees, tmp / "srv")["links"], {"states": "salt"})
    same(reeve_json("init", *trees, cwd=tmp / "far/empty")["links"]["states"], str(tmp.resolve() / "srv/salt"))
    for site in ("srv/one", "srv", "far/empty"):
        same(reeve_json("classes", "--site", tmp / site, "--node", "n1"), ["a"])


class Imported:
    def __init__(self, tmp, files, empty_states="", left_over=()):
        write_files(tmp, {"salt/top.sls": "", "pillar/top.sls": "", **files})
        write_files(tmp, {f"salt/{name}.sls": "" for name in empty_states.split()})
        before = snapshot(tmp)
        answer = reeve_json("init", "site", "--from-salt", "salt", "pillar/", cwd=tmp, status=1 if left_over else 0)
        same({path: path.read_bytes() for path in before}, before)
        self.site = write_files(tmp / "site", {"facts/default.json": FACTS})
        same([f"{item['file']}:{item['line']}" for item in answer["left_over"]], [place for place, _ in left_over])
        for item, (_, words) in zip(answer["left_over"], left_over, strict=True):
            contains(item["message"], words)

    def classes(self, node):
        return " ".join(reeve_json("classes", "--site", self.site, "--node", node))

    def lookup(self, node, key):
        return reeve_json("lookup", key, "--site", self.site, "--node", node)


def test_matches(tmp):
    many = ",".join(f"host{number}" for number in range(300))
    cases = [  # the match, its matcher, who is in, who is out
        ("web*", "", "web web1.example.org", "xweb Web1"),
        ("web[12]", "", "web1 web2", "web12 web3"),
        ("web[1-10].x", "glob", "web0.x web1.x", "web2.x web10.x web1-x"),
        ("db[!1]?", "", "db2a", "db1a db2"),
        ("L@a,b or c*", "", "a b c1", "ab"),
        ("a,b,", "list", "a b", "ab"),
        ("L@a,b", "compound", "a b", "ab"),
        (many, "list", "host0 host299", "host300"),
        ("web* and not L@web1,web2", "", "web3", "web1 db"),
        ("web* not web1", "", "web2", "web1 db"),
        ("not ( a or b* ) and *1 or db", "", "c1 db", "b1 c2"),
        (r"(web|db)\d", "pcre", "web1 db22x", "web xdb1"),
        (r"E@.*\.org$ and not E@(a|b)", "", "c.org", "a.org c.orgx"),
        ("123", "", "123", "1234"),
    ]
    rules = {m: [*([{"match": matcher}] if matcher else []), f"c{i}"] for i, (m, matcher, _, _) in enumerate(cases)}
    top = "base:\n" + "".join(f"  ? '{match}'\n  : {json.dumps(items)}\n" for match, items in rules.items())
    site = Imported(tmp, {"salt/top.sls": top}, " ".join(f"c{i}" for i in range(len(cases))))
    for i, (match, _, inside, outside) in enumerate(cases):
        for node in f"{inside} {outside}".split():
            same((match, node, f"c{i}" in site.classes(node).split()), (match, node, node in inside.split()))


def test_order_of_classes(tmp):
    top = """\
{% import_yaml "roles.yaml" as roles %}
include: [more*]
base:
  'web*': [z, {order: 9}]
  '*': [b, 'app.*', z, {base: c}]
  db: [replaced]
{% for role, name in roles.items() %}
  '{{ role }}*': [{{ name }}]
{% endfor %}
"""
    files = {"salt/top.sls": top, "salt/roles.yaml": "w: app/y", "salt/more.sls": "base: {'d*': [e], db: [d]}"}
    site = Imported(tmp, files, "z b c d e app/y app/x/init app/x/a")
    same(site.classes("web1"), "z b app.x app.x.a app.y c")
    same(site.classes("db"), "b app.x app.x.a app.y z c d e")


def test_order_of_pillar_files(tmp):
    top = """\
base:
  web1: [{order: 1}, last]
  '*': [a, b]
  'web*': [a, 'more.*', gone, {ignore_missing: true}]
"""
    files = {
        "pillar/top.sls": top,
        "pillar/a.sls": "k: {who: a, list: [1, 2], deep: {a: 1}, reset: {a: 1}}",
        "pillar/a/init.sls": "k: {hidden: true}",
        "pillar/b/init.sls": "k: {who: b, list: [3], deep: {b: 0644}, reset: null}",
        "pillar/more/x.sls": "k: {more: x, last: x}",
        "pillar/more/y.sls": "k: {more: y, reset: {y: 1}}",
        "pillar/last.sls": "k: {last: last}",
        "salt/top.sls": "base: {'*': [show]}",
        "salt/show.sls": "{{ pillar.k.who }}-{{ salt['pillar.get']('k:deep:a') }}: test.nop",
    }
    site = Imported(tmp, files)
    common = {"who": "b", "list": [3], "deep": {"a": 1, "b": 644}}
    same(site.lookup("db", "k"), common | {"reset": None})
    same(site.lookup("web2", "k"), common | {"reset": {"y": 1}, "more": "y", "last": "x"})
    same(site.lookup("web1", "k.last"), "last")
    same(reeve_json("compile", "--site", site.site, "--node", "db")["states"][0]["id"], "b-1")


def test_pillar_includes(tmp):
    files = {
        "pillar/top.sls": "base: {'*': [first, second, app]}",
        "pillar/first.sls": "include: [shared]",
        "pillar/second.sls": "{own: second, inner: second}",
        "pillar/shared.sls": "{include: [inner], own: shared}",
        "pillar/inner.sls": "inner: inner",
        "pillar/app/init.sls": "include: [shared, .part, 'conf.*', {named: {key: 'a:b', defaults: {who: me}}}]",
        "pillar/app/part.sls": "part: {{ sls }}",
        "pillar/conf/1.sls": "conf: [1]",
        "pillar/conf/2.sls": "conf: [2]",
        "pillar/named.sls": "who: {{ who }}",
    }
    site = Imported(tmp, files)
    want = {"own": "shared", "inner": "second", "part": "app.part", "conf": [2], "a": {"b": {"who": "me"}}}
    same({key: site.lookup("n1", key) for key in want}, want)


def test_what_pillar_files_see(tmp):
    app = """\
{% from tpldir ~ "/map.jinja" import app with context %}
app: {{ salt.slsutil.merge(app, {'tls': {'port': 443}}) | json }}
seen: [{{ sls }}, {{ slspath }}, {{ saltenv }}, {{ opts.id }}, {{ salt['config.get']('role') }}]
empty: [{{ salt['pillar.get']('early', 'unset') }}, {{ pillar | length }}]
"""
    app_map = """\
{% import_yaml tpldir ~ "/os.yaml" as table %}
{% set app = salt['grains.filter_by'](table, merge={'tls': {'key': grains.id}}) %}
"""
    files = {
        "pillar/top.sls": "base: {'*': [early, app], bad: [bad], old: [old]}",
        "pillar/early.sls": "#!yaml\nearly: '{{ raw }}'",
        "pillar/app/init.sls": app,
        "pillar/app/map.jinja": app_map,
        "pillar/app/os.yaml": "{Debian: {package: apache2}, RedHat: {package: httpd}}",
        "pillar/bad.sls": "\nx: {{ salt['cmd.run']('id') }}",
        "pillar/old.sls": "#!yaml|gpg\nx: y",
    }
    site = Imported(tmp, files, left_over=[("pillar/old.sls:1", "renderers")])
    same(site.lookup("n1", "app"), {"package": "apache2", "tls": {"key": "n1", "port": 443}})
    same(site.lookup("n1", "seen"), ["app", "app", "base", "n1", "web"])
    same((site.lookup("n1", "empty"), site.lookup("n1", "early")), (["unset", 0], "{{ raw }}"))
    for node, *words in [("bad", "pillar/bad.sls:2", "cmd.run"), ("old", "pillar/old.sls:1", "renderers")]:
        contains(reeve("lookup", "x", "--site", site.site, "--node", node, status=2).stderr, *words)


def test_what_is_left_over(tmp):
    top = """\
base:
  '*': [a]
  'os:Debian': [{match: grain}, b]
  'web* and I@role:web': [b]
  10.0.0.0/8: [{match: ipcidr}, b]
  N@group: [b]
  '(a or b)': [b]
  'a b': [b]
  'web*': [{dev: b}, {subfilter: {web1: [b]}}, c]
  lost: [nowhere]
  12: [b]
dev:
  '*': [b]
"""
    files = {
        "salt/top.sls": top,
        "salt/_modules/mine.py": "",
        "salt/py.sls": "#!py\ndef run(): return {}",
        "pillar/keys.sls": "a: |\n  -----BEGIN PGP MESSAGE-----",
    }
    words = ["grains", "pillar data", "address", "nodegroup", "'(a'", "missing"]
    left_over = [
        ("salt/_modules/mine.py:None", "no Python"),
        ("salt/py.sls:1", "renderers"),
        ("salt/top.sls:12", "environment"),
        *((f"salt/top.sls:{line}", word) for line, word in enumerate(words, 3)),
        ("salt/top.sls:9", "'dev'"),
        ("salt/top.sls:9", "subfilter"),
        ("salt/top.sls:10", "no SLS file 'nowhere'"),
        ("salt/top.sls:11", "as text"),
        ("pillar/keys.sls:2", "GPG"),
    ]
    site = Imported(tmp, files, "a b c", left_over)
    same(site.classes("web1"), "a c")
    inventory = site.site / "inventory.yaml"
    inventory.write_text(inventory.read_text().replace('# "NAMES"', "web1", 1))
    same(site.classes("web1"), "a b c")


def test_a_link_out_of_the_states_is_listed(tmp):
    write_files(tmp, {"formula/init.sls": "", "formula/more.sls": "", "salt/a.sls": ""})
    (tmp / "salt/nginx").symlink_to("../formula")
    (tmp / "salt/b.sls").symlink_to("a.sls")
    Imported(tmp, {}, left_over=[("salt/nginx:None", "leads out")])


def test_jinja_that_needs_the_node(tmp):
    top = """\
{% set id = grains['id'] %}
base:
  '*':
    - a
{% if false %}
    - x
{% elif salt['grains.get']('role') == 'web' %}
    - x
{% endif %}
    - hosts.{{ id }}
    - b
  '{{ opts.id }}':
    - x
  {%- if pillar.get('big') %}
  'db*':
  {%- else %}
  'web*':
  {%- endif %}
    - x
  'w*':
    - c
    {% if grains is not defined %}- x{% endif %}
"""
    lines = {1: "this line", 7: "lines 5 to 9", 10: "this line", 12: "this line", 14: "lines 14 to 18", 22: "asks"}
    pillar_top = "{% set all = [] %}\n{% do all.append(grains.id) %}\nbase: {'*': {{ all }} }"
    left_over = [(f"salt/top.sls:{line}", words) for line, words in lines.items()] + [("pillar/top.sls:2", "all of")]
    site = Imported(tmp, {"salt/top.sls": top, "pillar/top.sls": pillar_top}, "a b c x", left_over)
    same(site.classes("web1"), "a b c")


def test_jinja_that_cannot_be_left_out_in_part(tmp):
    tops = [
        "{% set who = '*' %}\n{% if grains.x %}\n{% set who = 'db' %}\n{% endif %}\nbase: {'{{ who }}': [a]}",
        "{% set skip = ['x'] %}\n{% set _ = skip.append(grains.id) %}\nbase: {'not L@{{ skip|join(',') }}': [a]}",
        "base:\n{% if grains.x %}'web': {% endif %}{% do 1 %}\n  - a",
    ]
    for number, top in enumerate(tops):
        same(Imported(tmp / str(number), {"salt/top.sls": top}, "a", [("salt/top.sls:2", "all of")]).classes("n1"), "")


def test_a_broken_top_file_writes_nothing(tmp):
    write_files(tmp, {"salt/top.sls": "base:\n\t'*': [a]", "pillar/top.sls": ""})
    contains(reeve("init", "site", "--from-salt", "salt", "pillar", cwd=tmp, status=2).stderr, "salt/top.sls:2", "tab")
    assert not (tmp / "site").exists()


def test_files_as_people_save_them(tmp):
    files = {
        "salt/top.sls": "---\n# café\nbase:\n  '*':\n    - 'a*'\n{% if grains.x %}\n\n    - b\n{% endif %}\n...",
        "salt/a.sls": "# nothing yet",
        "salt/a.sls~": "{% broken",
        "salt/.#a.sls": "{% broken",
        "pillar/top.sls": "#!yaml\nbase:\n  '*':\n    - 'p*'",
        "pillar/p.sls": "k: |\n  café {{ 1 }}\n",
        "pillar/p.sls.bak": "k: old",
    }
    windows = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    site = Imported(tmp, windows, left_over=[("salt/top.sls:6", "lines 6 to 9")])
    same((site.classes("n1"), site.lookup("n1", "k")), ("a", "café 1\n"))


def test_a_master_serves_an_imported_site(tmp):
    files = {
        "salt/top.sls": "base: {'web* not web9': [motd]}",
        "salt/motd.sls": "/etc/motd: {file.managed: [contents_pillar: motd]}",
        "pillar/top.sls": "base: {'web[0-9]': [web]}",
        "pillar/web.sls": "motd: hello {{ grains.id }}",
    }
    site = Imported(tmp / "srv", files).site
    cluster = Cluster(tmp)
    cluster.master.site = site
    with cluster:
        (agent,) = cluster.start_agents("web1")
        for greeting in ("hello", "goodbye"):
            write_files(tmp / "srv", {"pillar/web.sls": f"motd: {greeting} {{{{ grains.id }}}}"})
            reeve("run", "*", "--state-dir", cluster.master.state)
            same(agent.read("/etc/motd"), f"{greeting} web1\n")


def test_the_inventory_reads_only_names(tmp):
    write_files(tmp, {"inventory.yaml": "nodes:\n  a or G@os:x: {tags: [t]}", "facts/default.json": FACTS})
    contains(reeve("classes", "--site", tmp, "--node", "a", status=2).stderr, "inventory.yaml:2", "by name")


def test_a_top_file_is_not_cut_at_a_nul(tmp):
    write_files(tmp, {"salt/top.sls": "base:\n  a: []\n\0\n  b: []\n", "pillar/top.sls": ""})
    done = reeve("init", tmp / "site", "--from-salt", tmp / "salt", tmp / "pillar", status=2)
    contains(done.stderr, "salt/top.sls", "NUL")
