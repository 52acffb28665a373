"""reeve check: every error at once, which nodes it tries, and its warnings."""

import json

from secrecy import Pkcs7Key, SealingKey
from support import ROOT, contains, reeve, same, write_files


def check(tmp, files, *options, status=2):
    site = write_files(tmp / "site", {"facts/default.json": "{}", **files})
    return json.loads(reeve("check", "--site", site, "--json", *options, status=status).stdout)


def places(findings):
    return [(f"{each['file']}:{each['line']}", each["nodes"]) for each in findings]


def test_the_demo_site_is_clean(tmp):
    done = reeve("check", "--site", ROOT / "packaging/site", "--strict")
    contains(done.stdout, "0 errors, 0 warnings")


def test_every_error_of_every_node(tmp):
    files = {
        "inventory.yaml": "nodes:\n  'n[01-20]': {}\n  db: {tags: [db]}\n",
        "data/common.yaml": "site::all: [params, states, syntax, gone, lost]\nparams::port: x\nparams::on: 1\n",
        "data/nodes/n07.yaml": "params::port: 1\n",
        "data/tags/db.yaml": "params::name: x\nsite::skip: [syntax, lost]\n",
        "data/nodes/unlisted.yaml": "a: [\n",
        "classes/params.sls": (
            "{% param port: Integer %}\n{% param on: Boolean %}\n{% param name: String %}\n"
            "{% param next: Integer = port + 1 %}\n{{ name | upper }}: test.nop\n"
        ),
        "classes/states.sls": (
            "a: fiel.managed\n/b:\n  file.managed: [mode: rwx]\nc: 3\n/d:\n  file.managed: [source: 'salt://no']\n"
            "e:\n  test.nop: [require: [sls: params]]\nextend: {X: {test: [order: 1]}}\n"
        ),
        "classes/syntax.sls": "\n{% if %}\n",
        "classes/unused.sls": "{% param a: Strng %}\n",
        "classes/unused.jinja": "{{ 1 + }}\n",
    }
    report = check(tmp, files)
    everyone = "db,n[01-20]"
    expected = [
        ("classes/params.sls:3", "n[01-20]"),
        *((f"classes/states.sls:{line}", everyone) for line in (1, 3, 4, 6)),
        ("classes/syntax.sls:2", "n[01-20]"),
        ("classes/unused.jinja:1", None),
        ("classes/unused.sls:1", None),
        ("data/common.yaml:1", everyone),
        ("data/common.yaml:1", "n[01-20]"),
        ("data/common.yaml:2", "db,n[01-06,08-20]"),
        ("data/common.yaml:3", everyone),
        ("data/nodes/unlisted.yaml:2", None),
    ]
    same((report["nodes"], places(report["errors"]), report["warnings"]), (21, expected, []))
    done = reeve("check", "--site", tmp / "site", status=2)
    same(done.stdout, "21 nodes checked: 13 errors, 0 warnings\n")
    contains(done.stderr, "error: classes/states.sls:1:1: ", "did you mean 'file.managed'", "1 | a: fiel.managed")
    contains(done.stderr, "\n  nodes: db,n[01-06,08-20]\n")


def test_every_fault_between_states(tmp):
    files = {
        "inventory.yaml": "nodes: {'n[1-2]': {}}\n",
        "data/common.yaml": "site::all: [a, b]\n",
        "classes/a.sls": (
            "w: {test.nop: [require: [none]]}\nx: {test.nop: [watch: [never]]}\ny: {test.nop: [require: [z]]}\n"
            "z: {test.nop: [require: [y]]}\n/f: {file.managed: [contents: a]}\n"
        ),
        "classes/b.sls": "w: test.nop\nf: {file.managed: [name: /f, contents: b]}\nextend: {q: {test: [order: 1]}}\n",
    }
    errors = check(tmp, files)["errors"]
    same([each["nodes"] for each in errors], ["n[1-2]"] * 6)
    contains(str(errors), "'none'", "'never'", "cycle", "used already", "other content", "cannot extend 'q'")


def test_broken_configuration(tmp):
    files = {"inventory.yaml": "nodez: {}\n", "facts/a.json": "{", "facts/b.json": "[]", "classes/a.sls": "{{"}
    report = check(tmp, files)
    same([each["file"] for each in report["errors"]], sorted(files))
    same(places(check(tmp, {"hiera.yaml": "version: 3\n"})["errors"]), [("hiera.yaml:1", None)])
    contains(reeve("check", "--site", tmp / "none", status=2).stderr, "No such file")


def test_which_nodes_are_compiled(tmp):
    def failing(name, files):
        base = {"data/common.yaml": "site::all: [gone]\n"}
        return [each["nodes"] for each in check(tmp / name, {**base, **files})["errors"]]

    same(failing("bare", {}), ["*"])
    same(failing("facts", {"facts/f1.json": "{}"}), ["f1"])
    inventory = "nodes: {'web*': {}, web1: {}, 'db[ab]?*': {tags: [db]}}\n"
    tagged = {"inventory.yaml": inventory, "data/tags/db.yaml": "site::all: [lost]\n"}
    same(failing("globs", tagged), ["web1", "db[ab]?*"])
    tags = {"data/common.yaml": "site::tags: {a: [gone], b: []}\n", "data/tags/c.yaml": "site::all: [lost]\n"}
    same(failing("tags", tags), ["T@a", "T@c"])
    hiera = "version: 5\nhierarchy: [{name: t, data_hash: terraform_self, path: t.yaml}, {name: c, path: common.yaml}]"
    same(failing("tf", {"hiera.yaml": hiera, "data/t.yaml": "terraform: {instances: {t1: {}, t2: {}}}"}), ["t[1-2]"])


def test_environment(tmp):
    files = {"hiera.yaml": "version: 5\nhierarchy: [{name: e, path: '%{environment}.yaml'}]\n"}
    check(tmp, {**files, "data/test.yaml": "site::all: [gone]\n"}, status=0)
    check(tmp, {}, "--environment", "test")


def test_keys_that_match_nothing(tmp):
    doubtful = ["app::prot", "app::colour", "ap::port", "app:port", "site::al", "site::banner", "sit::tags"]
    fine = ["app::port", "app::extra", "app::by::x", "site::motd", "other::port", "port", "app::sub::size"]
    files = {
        "data/common.yaml": "".join(f"{key}: 1\n" for key in doubtful + fine) + "x: \"%{lookup('site::motd')}\"\n",
        "classes/app/init.sls": "{% param port = 1 %}{% do lookup('app::extra') ~ lookup('app::by::' ~ 'x') %}",
        "classes/app/sub.sls": "{% param size %}",
    }
    warnings = check(tmp, files, status=0)["warnings"]
    same([each["line"] for each in warnings], list(range(1, len(doubtful) + 1)))
    hints = [each["message"].partition("did you mean ")[2].strip("'?") for each in warnings]
    same(hints, ["app::port", "", "app::port", "app::port", "site::all", "", "site::tags"])
    same(check(tmp, files, "--strict")["errors"], [])


def test_a_formula_counts_where_it_is_used(tmp):
    files = {"reeve.yaml": "class_paths: [f]\n", "f/bad.sls": "{% if %}"}
    same(places(check(tmp, files, status=0)["warnings"]), [("f/bad.sls:1", None)])
    report = check(tmp, {"data/common.yaml": "site::all: [bad]\n"})
    same((places(report["errors"]), report["warnings"]), ([("f/bad.sls:1", "*")], []))


def test_secrets_that_a_fact_selects(tmp):
    secret = f"plain: 1\nk: {SealingKey(tmp / 'key')('x')}\n"
    paths = ["n/%{facts.networking.fqdn}", "both/%{trusted.certname}-%{role}", "%{facts.role}", "os/%{os.family}"]
    levels = [
        {"name": "paths", "paths": [f"{path}.yaml" for path in [*paths, "common"]]},
        {"name": "tags", "mapped_paths": ["trusted.tags", "t", "tags/%{t}.yaml"]},
        {"name": "groups", "mapped_paths": ["facts.groups", "g", "groups/%{g}.yaml"]},
    ]
    files = {f"data/{name}.yaml": secret for name in ("n/a", "both/a-b", "db", "common", "tags/a", "groups/a")}
    files |= {"data/web.yaml": "plain: 1\n", "data/os/Debian.yaml": "a::pw: x\n"}
    files["classes/a.sls"] = "{% param pw: Sensitive[String] %}"
    files["hiera.yaml"] = json.dumps(
        {"version": 5, "defaults": {"lookup_key": "eyaml_lookup_key"}, "hierarchy": levels}
    )
    warnings = check(tmp, files, status=0)["warnings"]
    same([place for place, _ in places(warnings)], ["data/db.yaml:2", "data/groups/a.yaml:2", "data/os/Debian.yaml:1"])
    contains(warnings[0]["message"], "%{facts.role}")


def test_it_needs_no_key_and_uses_one(tmp):
    key, pkcs7 = SealingKey(tmp / "key"), Pkcs7Key(tmp / "key.pem")
    files = {
        "data/common.yaml": f"site::all: [a]\na::pin: {key('12x4')}\na::user: {pkcs7('bob')}\n",
        "classes/a.sls": (
            "{% param pin: Sensitive[Pattern[/^\\d{4}$/]] %}{% param user: String[1, 8] %}\n"
            "{{ pin }}: test.nop\n{{ user }}: user.present\n"
        ),
    }
    same(check(tmp, files, status=0)["errors"], [])
    same(places(check(tmp, {}, *key.options, *pkcs7.options)["errors"]), [("data/common.yaml:2", "*")])
    contains(str(check(tmp, {}, *pkcs7.options)["errors"]), key.id)
    damaged = {"data/nodes/x.yaml": f"a: {key('x')[:-9]}]\nb: ENC[PKCS7,AAAA]\n"}
    same(places(check(tmp, damaged)["errors"]), [("data/nodes/x.yaml:1", None), ("data/nodes/x.yaml:2", None)])


def test_a_directory_that_is_no_site_fails(tmp):
    write_files(tmp, {"site/data/common.yaml": ""})
    contains(reeve("check", "--site", tmp, status=2).stderr, "is not a site")
    reeve("check", "--site", tmp / "site")


def test_variables_that_only_puppet_sets(tmp):
    empty = ["trusted.extensions.pp_role", "trusted.external.cmdb.0", "server_facts.servername", "::site::role"]
    paths = "".join(f"  - '%{{{name}}}.yaml'\n" for name in [*empty, "::role", "server_facts.environment"])
    warnings = check(tmp, {"hiera.yaml": f"version: 5\nhierarchy:\n- name: a\n  paths:\n{paths}"}, status=0)["warnings"]
    found = [(each["line"], each["message"].split(" is always empty")[0]) for each in warnings]
    same(found, [(line, f"%{{{name}}}") for line, name in enumerate(empty, 5)])
