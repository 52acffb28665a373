"""reeve compile, classes and render: parameters, file content, secrets, errors, nodes() and --explain."""

import functools
import json

from support import contains, reeve, same, write_files

MARKER = "hunter2-7431"


def node(tmp, files, data="", facts=None):
    """Write a site whose nodes get class a, and return the options that name it and node n1."""
    site = {"data/common.yaml": f"site::all: [a]\n{data}", "facts/default.json": json.dumps(facts or {})}
    for name, text in files.items():
        site[name if name.startswith(("data/", "inventory", "reeve", "formula")) else f"classes/{name}"] = text
    return "--site", write_files(tmp, site), "--node", "n1"


def states(tmp, files, data="", *options, facts=None):
    return json.loads(reeve("compile", *node(tmp, files, data, facts), "--json", *options).stdout)["states"]


def refusal(tmp, files, data=""):
    done = reeve("compile", *node(tmp, files, data), status=2)
    same(done.stdout, "")
    return done.stderr


def managed(*arguments, path="/f"):
    return f"{path}:\n  file.managed:\n" + "".join(f"    - {argument}\n" for argument in arguments)


def text_of(state):
    return state["contents"][0]["text"]


TEMPLATED = managed("source: salt://f.j2", "template: jinja")


def rendered(tmp, template, data="", head="", **files):
    return text_of(states(tmp, {"a.sls": head + TEMPLATED, "f.j2": template, **files}, data, "--reveal")[0])


def test_yaml_keeps_the_order_of_a_context_but_sorts_data(tmp):
    files = {
        "a.sls": managed("source: salt://f.j2", "template: jinja", "context: {c: {z: [{b: 1, a: 2}], k: 3}}"),
        "f.j2": "{{ c|yaml }} {{ c.copy()|yaml }} {{ dict(c)|yaml }} {{ pillar.d|yaml }}",
    }
    written = "{z: [{b: 1, a: 2}], k: 3}"
    same(
        text_of(states(tmp, files, "d: {z: 1, k: 2}")[0]),
        f"{written} {written} {{k: 3, z: [{{b: 1, a: 2}}]}} {{k: 2, z: 1}}",
    )


def test_salt_calculates_networks_and_paths(tmp):
    calls = {
        "network.calc_net('10.1.2.3', '255.255.240.0')": "10.1.0.0/20",
        "network.calc_net('10.1.2.3')": "10.1.2.3/32",
        "network.calc_net('2001:db8:1::5', 'ffff:ffff::')": "2001:db8::/32",
        "network.convert_cidr('10.1.2.3/22').values()|join(' ')": "10.1.0.0 255.255.252.0 10.1.3.255",
        "network.ip_in_subnet('::1', '0.0.0.0/0')": "False",
        "file.normpath('/../a//b/./../c/')": "/a/c",
        "file.normpath('//a/..')": "//",
        "file.normpath('///a')": "/a",
        "file.normpath('a/../../b')": "../b",
        "file.normpath('')": ".",
    }
    same(rendered(tmp, "".join(f"{{{{ salt.{call} }}}}\n" for call in calls)).splitlines(), list(calls.values()))


# Parameters

TYPES = [
    ("String", ["a", "''"], ["1", "[a]", "true"]),
    ("String[2, 3]", ["ab", "ééé"], ["a", "abcd"]),
    ("Integer[1, 65535]", ["1", "65535"], ["0", "65536", "'80'", "1.0"]),
    ("Integer[default, -1]", ["-9223372036854775807"], ["0"]),
    ("Float[0.1, 0.3]", ["0.1", "0.3"], ["0.31", "0"]),
    ("Numeric", ["1", "1.5"], ["a"]),
    ("Boolean", ["false"], ["'false'", "0"]),
    ("Scalar", ["1", "a", "true"], ["[]"]),
    ("Enum['a b', c]", ["a b", "c"], ["a", "C"]),
    (r"Pattern[/^a\/\d+$/, 'z']", ["a/12", "xzx"], ["a/", "1"]),
    ("Variant[Boolean, Array[Integer]]", ["true", "[1]"], ["1", "[a]"]),
    ("Array[Optional[String], 1, 2]", ["[a]", "[a, ~]"], ["[]", "[a, b, c]", "[1]", "a"]),
    ("Array[NotUndef]", ["[1]"], ["[~]"]),
    ("Array[Undef]", ["[~]"], ["[1]"]),
    ("Hash[String, Integer, 1]", ["{a: 1}"], ["{}", "{1: 1}", "{a: b}"]),
    ("Tuple[String, Integer]", ["[a, 1]"], ["[a]", "[a, 1, 2]", "[1, a]"]),
    ("Tuple[String, Integer, 1, default]", ["[a]", "[a, 1, 2]"], ["[]", "[a, 1, b]"]),
    (
        "Struct[{a => Integer, Optional['b'] => String, 'c' => Optional[Data]}]",
        ["{a: 1}", "{a: 1, b: x, c: [1]}"],
        ["{}", "{a: 1, b: ~}", "{a: 1, d: 1}"],
    ),
    ("Sensitive[String[1]]", ["a"], ["''", "1"]),
    ("Stdlib::Port", ["22"], ["70000"]),
    ("Stdlib::Absolutepath", ["/a/b"], ["a/b"]),
    ("Stdlib::Host", ["a.example.org", "10.0.0.1", "'::1'"], ["a b", "-a"]),
    ("Stdlib::IP::Address::V4::CIDR", ["10.0.0.0/8"], ["10.0.0.0", "10.0.0.0/33", "'::/0'"]),
    ("Stdlib::Filemode", ["'0644'", "u=rw,g+r"], ["'0999'"]),
    ("Stdlib::HTTPSUrl", ["https://a/b"], ["http://a/b"]),
]


def check_type(name, good, bad, tmp):
    files = {"a.sls": f"{{% param p: {name} %}}\nx: test.nop\n"}
    for value in good:
        same(len(states(tmp, files, f"a::p: {value}")), 1)
    for value in bad:
        contains(refusal(tmp, files, f"a::p: {value}"), "data/common.yaml:2:", "parameter a::p", name)


def test_parameter_comes_from_data_else_default(tmp):
    head = "{% param host: String = trusted.certname %}{% param port: Integer = 1 %}{% param url = host ~ port %}\n"
    same(rendered(tmp, "{{ url }}", head=head), "n11")
    same(rendered(tmp, "{{ url }}", "a::port: 2\na::host: ~", head), "n12")


def test_wrong_value_is_named_down_to_the_leaf(tmp):
    files = {"a.sls": "include: [p::q]", "p/q.sls": "\n{% param users: Hash[String, Struct[{uid => Integer}]] %}"}
    message = refusal(tmp, files, "p::q::users:\n  ann: {uid: 1}\n  bob: {uid: x}\n")
    contains(message, "data/common.yaml:4:", "p::q::users['bob']['uid'] expects Integer, but is a string")
    contains(message, "classes/p/q.sls:2", "included from classes/a.sls:1")


def test_param_reads_another_class_without_including_it(tmp):
    other = "{% param key: String %}{% param base = 10 %}{% param port = base + 1 %}\nother: {{ fails }}"
    same(rendered(tmp, "{{ param('b::port') }}", **{"b.sls": other}), "11")
    same(rendered(tmp, "{{ param('b::port') }}", "b::base: 20", **{"b.sls": other}), "21")


# Content


def test_content_forms(tmp):
    forms = {
        ("contents: a",): "a\n",
        ("contents: [a, 2]",): "a\n2\n",
        ("contents: 8080",): "8080\n",
        ("contents: ''",): "",
        ('contents: "a\\r\\nb\\n"', "contents_newline: false"): "a\nb",
        ("contents_pillar: app:motd",): "hi\n",
        ("contents_pillar: [app:motd, app:lines]",): "hi\nx\ny\n",
        ("contents_grains: rack",): "r1\n",
        ("contents: '{% raw %}{{ v }} {{ name }}{% endraw %}'", "template: jinja", "context: {v: 1}"): "1 /f\n",
        ("source: [salt://none, salt://plain, salt://f.j2]",): "{{ as is }}",
        ("source: salt://f.j2", "template: jinja", "defaults: {m: {a: 1, b: 1}}", "context: {m: {b: 2}}"): "1 2",
    }
    files = {"plain": "{{ as is }}", "f.j2": "{{ m.a }} {{ m.b }}"}
    for arguments, text in forms.items():
        files["a.sls"] = managed(*arguments, "mode: 644")
        [state] = states(tmp, files, "app: {motd: hi, lines: [x, y]}", facts={"rack": "r1"})
        same(bool(state["args"].pop("source", None)), arguments[0].startswith("source"))
        same((text_of(state), state["args"]), (text, {"mode": 644}))


def test_source_on_the_node_stays_an_argument(tmp):
    [state] = states(tmp, {"a.sls": managed("source: /srv/f")})
    same((state["args"], "contents" in state), ({"source": "/srv/f"}, False))


def test_check_pillar_sends_types_but_no_data(tmp):
    text = "x:\n  test.check_pillar:\n    - present: [app:port, app:none]\n    - dictionary: app\n"
    [state] = states(tmp, {"a.sls": text}, "app: {port: 1}")
    same(state["args"]["found_types"], {"app:port": "an integer", "app": "a map"})


def test_two_states_may_agree_on_a_file(tmp):
    both = managed("name: /f", "contents: x", path="one") + managed("source: salt://f")
    same(len(states(tmp, {"a.sls": both, "f": "x\n"})), 2)
    contains(refusal(tmp, {"a.sls": both, "f": "y\n"}), "classes/a.sls:5:", "/f gets other content from 'one'")


def test_site_comes_before_class_paths(tmp):
    files = {
        "reeve.yaml": "class_paths: [formula]",
        "formula/b.sls": "theirs: test.nop",
        "formula/c.sls": "c: test.nop",
    }
    files |= {"a.sls": "include: [b, c]", "b/init.sls": "ours: test.nop"}
    same([state["id"] for state in states(tmp, files)], ["ours", "c"])


def test_extend_by_name_and_with_a_new_module(tmp):
    files = {"b.sls": managed("name: /f", "contents: x", path="conf") + "last: test.nop\n"}
    files["a.sls"] = "include: [b]\nextend:\n  /f:\n    file: [{mode: 600}]\n  conf:\n    test.nop: []\n"
    got = [(state["id"], state["function"], state["args"]) for state in states(tmp, files)]
    same(got, [("conf", "file.managed", {"mode": 600}), ("last", "test.nop", {}), ("conf", "test.nop", {})])


def test_files_as_people_save_them(tmp):
    clean = "#!jinja|yaml\n{% param p = 1 %}\ninclude: [b]\n" + managed("contents: {{ p }}")
    for text in clean, clean.replace("\n", "\r\n"), "\ufeff" + clean, clean.rstrip():
        for other in "", "# nothing\n", "---\n...\n", "\ufeff":
            [state] = states(tmp, {"a.sls": text, "b.sls": other})
            same((text_of(state), state["line"]), ("1\n", 4))


# What templates see


def test_nodes_and_has_class(tmp):
    inventory = "nodes:\n  'n[1-2]': {tags: [node], facts: {rack: r1}}\n  m1: {tags: [mgmt]}\n"
    template = "{% for n in nodes('T@node') %}{{ n.name }}@{{ n.facts.rack }} {% endfor %}"
    template += "{{ nodes('C@b')|map(attribute='name')|join }} {{ has_class('a') }} {{ has_class('b') }}"
    files = {"inventory.yaml": inventory, "b.sls": ""}
    same(rendered(tmp, template, "site::tags: {mgmt: [b]}", **files), "n1@r1 n2@r1 m1 True False")


def test_lookup_merges_and_defaults(tmp):
    template = "{{ lookup('l') }} {{ lookup('l', merge='unique') }} {{ lookup('no', default=3) }} {{ lookup('m.k') }}"
    same(rendered(tmp, template, "l: [1]\nm: {k: v}", **{"data/nodes/n1.yaml": "l: [2]"}), "[2] [2, 1] 3 v")


def test_salt_functions(tmp):
    calls = {
        "file.dirname('/a/b//c')": "/a/b",
        "file.dirname('/a')": "/",
        "file.basename('/a/b')": "b",
        "file.join('a', '/b', 'c')": "/b/c",
        "file.normpath('/../a/./b/../c/')": "/a/c",
        "file.normpath('../a/..')": "..",
        "hashutil.md5_digest('a')": "0cc175b9c0f1b6a831c399e269772661",
        "hashutil.base64_b64decode(salt.hashutil.base64_b64encode('é'))": "é",
        "network.calc_net('172.17.0.5', '255.255.255.240')": "172.17.0.0/28",
        "network.ip_in_subnet('10.1.2.3', '10.0.0.0/8')": "True",
        "network.ip_in_subnet('11.1.2.3', '10.0.0.0/8')": "False",
        "pkg.version_cmp('1.10', '1.9')": "1",
        "pkg.version_cmp('1.0~rc1', '1.0')": "-1",
        "pkg.version_cmp('1:1.0-1', '1:1.00-1')": "0",
        "slsutil.serialize('json', {'b': 1, 'a': [2]})": '{"b": 1, "a": [2]}',
        "slsutil.serialize('yaml', {'a': [2]}, default_flow_style=False)": "a:\n- 2",
        "slsutil.deserialize('yaml', 'a: 1')": "{'a': 1}",
        "slsutil.merge_all([{'a': {'b': 1}}, {'a': {'c': 2}}])": "{'a': {'b': 1, 'c': 2}}",
        "slsutil.boolstr(0, 'on', 'off')": "off",
        "defaults.update({'x': {'a': 2}}, {'a': 1, 'b': 1})": "{'x': {'a': 2, 'b': 1}}",
        "pillar.get('ports:80')": "http",
        "pillar.keys('ports')": "[80]",
        "pillar.filter_by({'h*': 1}, 'ports:80')": "1",
        "grains.item('id', 'no')": "{'id': 'n1', 'no': ''}",
        "cp.list_master(prefix='f')": "['f.j2']",
    }
    template = "".join(f"{{{{ salt.{call} }}}}|" for call in calls)
    same(dict(zip(calls, rendered(tmp, template, "ports: {80: http}").split("|"), strict=False)), calls)


# Secrets

SECRET = "{% param pw: Sensitive[String] %}{% param m: Hash[String, Sensitive] = {'k': pw} %}\n"


def test_secret_is_withheld_wherever_it_goes(tmp):
    text = SECRET + TEMPLATED + "{{ pw }}: test.nop\nnamed:\n  cmd.run:\n    - name: echo {{ pw|upper|lower }}\n"
    text += managed("contents: {{ m.k }}", path="/g") + managed("contents: public", path="/h")
    options = node(tmp, {"a.sls": text, "f.j2": "pw={{ pw }}"}, f"a::pw: {MARKER}")
    for extra in [], ["--json"], ["--low"], ["--explain", "/f"], ["--explain", "named", "--json"]:
        done = reeve("compile", *options, *extra)
        assert MARKER not in done.stdout + done.stderr, done.stdout
        contains(done.stdout, "[withheld]")
    contains(reeve("compile", *options).stdout, "| public")
    same(reeve("compile", *options, "--reveal").stdout.count(MARKER), 4)


def test_secret_that_becomes_a_key_or_a_function(tmp):
    for body, extra in (
        (managed("contents: {{ salt['slsutil.deserialize']('yaml', pw ~ ': 1')|first }}"), []),
        (managed("contents: {{ salt['pillar.get'](['m', pw], 1) }}"), ["--explain", "/f"]),
        (managed("contents: {{ salt['match.pillar']('m:' ~ pw) }}"), ["--explain", "/f"]),
        ("x: cmd.{{ pw }}", ["--low"]),
    ):
        shown = reeve("compile", *node(tmp, {"a.sls": SECRET + body}, f"a::pw: {MARKER}\nm: {{k: 1}}"), *extra).stdout
        assert MARKER not in shown, shown
        contains(shown, "[withheld]")


def test_errors_quote_no_secret(tmp):
    for body in (
        "x: [{{ pw }}",
        "{{ pw }}: 1",
        "include: [{{ pw }}]",
        "x: {{ pw }}.run",
        "x:\n  test.nop:\n    - require: [{{ pw }}]",
        "x:\n  cmd.run:\n    - {{ pw }}: 1",
        "extend:\n  {{ pw }}:\n    test: []",
        "{{ lookup(pw) }}",
        "{{ nodes(pw ~ ' and') }}",
        "{{ param(pw ~ '::x') }}",
        "{{ salt[pw ~ '.x']() }}",
        "{{ opts[pw] }}",
        "{{ [{'a': {}}]|map(attribute='a.' ~ pw)|join }}",
        "{% param n: Struct[{a => Integer}] = {pw: 1} %}",
        managed("source: salt://{{ pw }}"),
        managed("contents_pillar: {{ pw }}"),
        managed("contents: \"{{ '{{ x[\\'' ~ pw ~ '\\'] }}' }}\"", "template: jinja", "context: {x: {}}"),
        managed("contents: a", path="{{ '/' ~ pw }}") + managed("contents: b", "name: /{{ pw }}", path="two"),
    ):
        message = refusal(tmp, {"a.sls": SECRET + body}, f"a::pw: {MARKER}")
        assert MARKER not in message, message
        contains(message, "classes/a.sls:")
    assert MARKER not in refusal(tmp, {"a.sls": SECRET}, f"a::pw: [{MARKER}]")


def test_render_withholds_only_the_secret(tmp):
    options = node(tmp, {"a.sls": SECRET, "t": "pw={{ param('a::pw') }}!\n"}, f"a::pw: {MARKER}")
    same(reeve("render", tmp / "classes/t", *options).stdout, "pw=[withheld]!\n")
    same(reeve("render", tmp / "classes/t", *options, "--reveal").stdout, f"pw={MARKER}!\n")


# Errors

SELF = "{% set l = {} %}{% do l.update(l=l) %}"
ERRORS = {
    "renderer": ("#!py\n", "a.sls:1:3: these renderers are not supported"),
    "node-call": ("{{ salt['cmd.run']('id') }}", "salt['cmd.run'] needs the node", "'onlyif'"),
    "mine": ("{{ salt.mine.get('*', 'x') }}", "use nodes(TARGET)"),
    "absent-function": ("{{ salt['mysql.query']() }}", "a.sls:1:8: there is no salt['mysql.query']", "read a fact"),
    "misspelt-function": ("{{ salt.pillar.gte('a') }}", "did you mean 'pillar.get'?"),
    "replaced-function": ("{{ salt['cp.get_file_str']('x') }}", "use import_text"),
    "minion-option": ("{{ opts.cachedir }}", "a setting of a Salt minion"),
    "netmask-with-a-gap": ("{{ salt.network.calc_net('10.1.2.3', '255.0.255.0') }}", "expected a netmask"),
    "netmask-of-other-version": ("{{ salt.network.convert_cidr('2001:db8::/255.0.0.0') }}", "expected a netmask"),
    "bad-match": ("{{ salt['match.compound']('a or') }}", "a compound target is"),
    "slow-function": (
        "{% set s = '#' * 10**7 %}{% for i in range(50) %}{% do salt.slsutil.deserialize('yaml', s) %}{% endfor %}",
        "steps",
    ),
    "requisite-beside-function": ("x:\n  test.nop: []\n  require: [y]", "a.sls:3:3: 'require' is an argument"),
    "missing-key": ("{{ lookup('no') }}", "the key 'no' is not set for this node"),
    "bad-data-behind-a-default": ("{{ pillar.get('loop', 1) }}", "loop"),
    "missing-parameter": ("{% param p: String %}", "a.sls:1:", "a::p has no default"),
    "wrong-default": ("{% param p: String = 1 %}", "a.sls:1:", "a::p expects String"),
    "unknown-type": ("{% param p: Strng = 'a' %}", "did you mean 'String'"),
    "bad-type": ("{% param p: Integer[5, 1] = 1 %}", "lower bound"),
    "unknown-parameter": ("{% param port = 1 %}{{ param('a::prot') }}", "did you mean 'port'"),
    "parameter-cycle": ("{% param p = param('a::p') %}", "depends on itself"),
    "parameter-holds-itself": (SELF + "{% param p = l %}", "itself"),
    "merge-holds-itself": (SELF + "{{ salt['slsutil.update'](l, l) }}", "itself"),
    "missing-source": (managed("source: salt://a.sl"), "a.sls:3:", "salt://a.sl does not exist; did you mean 'a.sls'"),
    "source-outside": (managed("source: salt://../data/common.yaml"), "does not exist"),
    "two-contents": (managed("source: salt://a.sls", "contents: x"), "'source' and 'contents'"),
    "missing-pillar": (managed("contents_pillar: no:key"), "'no:key' is not set for this node"),
    "number-as-delimiter": (managed("contents_pillar: a", "contents_delimiter: 1"), "a.sls:4:", "must be a string"),
    "number-as-dataset-key": (
        "/f:\n  file.serialize:\n    - serializer: json\n    - dataset_pillar: 5",
        "a.sls:4:",
        "takes a key, not an integer",
    ),
    "other-engine": (managed("contents: x", "template: mako"), "a.sls:4:", "jinja"),
    "remote-template": (managed("source: /srv/f", "template: jinja"), "templates render on the master"),
    "fact-as-template": (managed("contents_grains: id", "template: jinja"), "never run as a template"),
    "unknown-argument": (managed("mdoe: 644"), "a.sls:3:", "did you mean 'mode'"),
    "missing-requisite": ("x:\n  test.nop:\n    - require: [nope]", "a.sls:", "nope"),
}


def check_error(text, parts, tmp):
    contains(refusal(tmp, {"a.sls": text}, "loop: \"%{lookup('loop')}\""), *parts)


def test_error_shows_the_line_and_the_includes(tmp):
    files = {"a.sls": "\ninclude: [b]", "b.sls": "include: [c]", "c.sls": TEMPLATED, "f.j2": "ok\n  a {{ nope }}\n"}
    lines = refusal(tmp, files).splitlines()
    contains(lines[0], "classes/f.j2:2:8:", "nope")
    same(lines[1:3], ["    2 |   a {{ nope }}", "      |        ^"])
    chain = ["rendered for classes/c.sls:1", "included from classes/b.sls:1", "included from classes/a.sls:2"]
    same([line.strip() for line in lines[3:]], [*chain, "listed in data/common.yaml:1"])


def test_yaml_error_points_at_the_template(tmp):
    text = "{% for i in range(9) %}\nx{{ i }}: test.nop\n{% endfor %}\nbad: a: b\n"
    contains(refusal(tmp, {"a.sls": text}), "classes/a.sls:4:", "4 | bad: a: b")


def test_one_error_names_all_missing_classes(tmp):
    files = {
        "data/nodes/n1.yaml": "site::all:\n  - a\n  - web::sever\n",
        "a.sls": "include: [gone]",
        "web/server.sls": "",
    }
    message = refusal(tmp, files)
    contains(message, "classes/a.sls:1: there is no class 'gone'")
    contains(message, "data/nodes/n1.yaml:3: there is no class 'web::sever'; did you mean 'web::server'?")
    many = [f"profile::missing::m{i}x" for i in range(100)]
    contains(refusal(tmp, {"data/nodes/n1.yaml": f"site::all: {json.dumps(many)}"}), *many)


# The commands


def test_explain(tmp):
    files = {"a.sls": "{% param port = 1 %}\nother: test.nop\n" + TEMPLATED}
    files["f.j2"] = "{{ port }} {{ lookup('app').name }} {{ facts.get('gpu') }}"
    data = "a::port: 2\napp:\n  name: x\n  unread: y"
    [state] = states(tmp, files, data, "--explain", "/f")
    same((state["class"], state["file"], state["line"], state["source"]), ("a", "classes/a.sls", 3, "salt://f.j2"))
    same(state["class_reads"], [{"query": 'lookup("a::port")', "value": 2, "file": "data/common.yaml", "line": 2}])
    reads = [(read["query"], read.get("value"), read.get("line")) for read in state["content_reads"]]
    same(reads, [('parameters["port"]', 2, 2), ('lookup("app")["name"]', "x", 4), ('facts["gpu"]', None, None)])
    options = node(tmp, files, data)
    contains(reeve("compile", *options, "--explain", "/f").stdout, '["name"] = "x"  (data/common.yaml:4)', "| 2 x None")
    contains(reeve("compile", *options, "--explain", "othr", status=2).stderr, "did you mean 'other'")


def test_classes(tmp):
    options = node(tmp, {"inventory.yaml": "nodes: {n1: {tags: [t]}}"}, "site::tags: {t: ['p::q', a]}")
    same(reeve("classes", *options).stdout, "a\np::q\n")
    same(json.loads(reeve("classes", *options, "--json").stdout), ["a", "p::q"])


def cases():
    for name, good, bad in TYPES:
        yield f"type/{name}", functools.partial(check_type, name, good, bad)
    for name, (text, *parts) in ERRORS.items():
        yield f"error/{name}", functools.partial(check_error, text, parts)
