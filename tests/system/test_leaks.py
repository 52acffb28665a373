"""A marker is planted in each kind of secret and sent every way. Only the files that states write may hold it."""

import base64
import re
import subprocess

from cluster import Cluster
from secrecy import Pkcs7Key, SealingKey
from support import BIN, contains, reeve, same, write_files

CORE = "zq7marker"
MARKERS = {"sealed": f"{CORE}1", "pkcs7": f"{CORE}2", "typed": f"{CORE}3"}
DISGUISES = [CORE, CORE[::-1], CORE.encode().hex(), base64.b64encode(CORE.encode()).decode()]
TRACE = re.compile("|".join(DISGUISES).encode(), re.IGNORECASE)

HEAD = "{% param sealed: String %}{% param pkcs7: String %}{% param typed: Sensitive[String] %}"
MACROS = "{% macro wrap(x) %}<{{ x }}>{% endmacro %}{% macro around() %}({{ caller() }}){% endmacro %}"

# Each prints something that was made from s. " | " parts them, so their filters are written without spaces.
EXPRESSIONS = r"""
s | 'a' ~ s | s + 'a' | s * 2 | s[:9] | s[::-1] | '%s' % s | '%(a)s' % {'a': s} | '{}'.format(s) | '{a}'.format(a=s)
'{0[0]}'.format([s]) | s.upper() | s.title() | s.split('!')[0] | s.partition('!') | s.encode() | s.center(30)
'-'.join([s, 'a']) | s.join('ab') | 'a'.replace('a', s) | [s] | (s, 1) | {s: 1} | {'a': [s]} | dict(a=s)
{s: 1}.keys()|list | {s: 1}.items()|list | {s: 1}|dictsort | {s: 1}|first | dict(**{s: 1}) | dict([[s, 1]]) | s|upper
s|trim | s|string | s|reverse | s|list|join | s|list|batch(20)|first|join | s|indent | s|e | s|safe | s|urlencode
{'a': s}|urlencode | s|truncate(50) | s|wordwrap | s|striptags | '%s'|format(s) | 'a'|replace('a', s)
none|default(s, true) | [s]|map('upper')|list | [s]|select|list | [s]|sort | [s]|unique|list | [s]|max
[[s]]|sum(start=[]) | [{'a': s}]|groupby('a') | [{'a': s}]|map(attribute='a')|join | ['a', 'b']|join(s) | s|pprint
{'a': s}|xmlattr | s|json | {s: 1}|tojson | [s]|yaml | s|yaml_encode | s|yaml_dquote | s|yaml_squote | s|quote
s|regex_escape | s|base64_encode | s|base64_encode|base64_decode | s|regex_replace('!', '')
'a'|regex_replace('a', s) | s|regex_search('(.*)') | s|regex_match('(.*)') | ('a: ' ~ s)|load_yaml
(s ~ ': 1')|load_yaml | {s: 1}|json|load_json | [s]|union(['a']) | [s]|difference([]) | [[s]]|flatten
{'a': s}|traverse('a') | {}|set_dict_key_value(s, 1) | wrap(s) | namespace(a=s) | namespace(a=s).a | cycler(s).next()
{}.get('a', s) | {}.setdefault('a', s) | salt['pillar.get']('no', s) | salt['grains.get']('no', s)
salt['config.get']('no', s) | lookup('no', s) | salt['slsutil.merge']({}, {s: 1})
salt['defaults.merge']({}, {'a': s}) | salt['defaults.deepcopy']({s: 1}) | salt['slsutil.serialize']('json', [s])
salt['slsutil.deserialize']('yaml', s) | salt['file.join']('/a', s) | salt['file.basename'](s)
salt['hashutil.base64_b64encode'](s) | salt['grains.filter_by']({'default': s}) | salt['pillar.item'](s)
salt['grains.item'](s) | salt['slsutil.boolstr'](true, s)
"""
STATEMENTS = [
    "{% set x %}{{ s }}{% endset %}{{ x }}",
    "{% filter upper %}{{ s }}{% endfilter %}",
    "{% call around() %}{{ s }}{% endcall %}",
    "{% for c in s %}{{ c }}{% endfor %}",
    "{% for k in {s: 1} %}{{ k }}{% endfor %}",
    "{% for k in [s, 1] %}{{ loop.previtem | default('') }}{{ loop.cycle(s) }}{% endfor %}",
    "{% set j = joiner(s) %}{{ j() }}{{ j() }}",
    "{% set x = [] %}{% do x.extend(s) %}{{ x | join }}",
    "{% set x = {} %}{% do x.update({s: 1}) %}{{ x }}",
    "{% set x = {'a': 1} %}{% do x.update(**{s: 1}) %}{{ x }}",
    "{% macro m() %}{{ kwargs }}{{ varargs }}{% endmacro %}{{ m(s, **{s: 1}) }}",
    "{% load_yaml as x %}a: {{ s }}{% endload %}{{ x.a }}",
    "{% set x = s.split('!') %}{% set a, b = x + x %}{{ b }}",
    "{% include 'lib/show.jinja' %}",
    "{% from 'lib/vars.jinja' import made with context %}{{ made }}",
]
WAYS = [f"{{{{ {each} }}}}" for line in EXPRESSIONS.strip().split("\n") for each in line.split(" | ")] + STATEMENTS

# Each fails to render, with s at the heart of the error.
BAD_EXPRESSIONS = r"""
{}[s] | {}[s].a | s.nope | s|attr(s) | s + 1 | s() | [][s] | raise(s) | raise('a' ~ s) | [1]|map(s)|list
[1]|select(s)|list | [{}]|map(attribute=s)|join | [{}]|sort(attribute=s)|join + 1 | [{}, {}]|sum(attribute=s)
{}.pop(s) | [].index(s) | [].remove(s) | s.index('!') | ('%(' ~ s ~ ')s') % {} | ('{' ~ s ~ '}').format()
('{:' ~ s ~ '}').format(1) | '%d' % s | wrap(**{s: 1}) | 'a'|upper(**{s: 1}) | 'a'.encode(s) | ('[' ~ s)|load_json
('*' ~ s)|load_yaml | 'a'|regex_search('(' ~ s) | 1|round(1, s) | lookup(s) | lookup(s ~ '."') | lookup('a', 1, s)
nodes('X@' ~ s ~ ' and') | param(s) | param('a::' ~ s) | salt[s]() | salt[s].a() | salt['cmd.run'](s)
salt['slsutil.merge']({}, {}, s) | salt['slsutil.serialize'](s, 1) | salt['network.calc_net'](s) | pillar[s]
grains[s] | facts[s].a | opts[s] | namespace()[s] | {1: {}[s]} | 'a' ~ {}[s] | lookup('a', **{s: 1}) | range(s)
"""
BAD_CLASSES = [
    *(f"{{{{ {each} }}}}" for line in BAD_EXPRESSIONS.strip().split("\n") for each in line.split(" | ")),
    "{% include s %}",
    "{% include [s, s] %}",
    "{% include '../' ~ s %}",
    "{% import s as x %}",
    "{% import_yaml s as x %}",
    "{% extends s %}",
    "{% set a, b = s %}",
    "{% param n: Integer = s %}",
    "{% param n: Enum[a] = s %}",
    "{% param n: Struct[{a => Any}] = {s: 1} %}",
    "{% param n: Hash[String, String] = {s: 1} %}",
    "{{ s }}",
    "a: [{{ s }}",
    "a: *{{ s }}",
    "a: !{{ s }} b",
    "{{ s }}: 1\n{{ s }}: 2",
    "{{ s }}: 1",
    "{{ s }}: {file: []}",
    "a: {{ s }}.managed",
    "a: file.{{ s }}",
    "a: {file: [{{ s }}]}",
    "a: {file.managed: [{{ s }}]}",
    "a:\n  {{ s }}.b:",
    "a: {test.nop: [{{ s }}: 1]}",
    "a: {test.nop: [names: [b: [{{ s }}: 1]]]}",
    "a: {test.nop: [order: {{ s }}]}",
    "a: {test.nop: [retry: { {{ s }}: 1}]}",
    "a: {test.nop: [require: [{{ s }}]]}",
    "a: {test.nop: [require: [{{ s }}: a]]}",
    "a: {test.nop: [use: [{{ s }}]]}",
    "a: {test.nop: [require: [sls: {{ s }}]]}",
    "{{ s }}: test.nop\nb: {test.nop: [require: [file: {{ s }}]]}",
    "{{ s }}: {test.nop: [require: [b]]}\nb: {test.nop: [require: [{{ s }}]]}",
    "a: {test.nop: [name: {{ s }}, require: [b]]}\nb: {test.nop: [require: [a]]}",
    "/{{ s }}: {file.absent: [listen: [b]]}\nb: test.nop",
    "{{ s }}: file.managed",
    "/a: {file.managed: [mode: {{ s }}]}",
    "/a: {file.managed: [source: 'salt://{{ s }}']}",
    "/a: {file.managed: [source: '{{ s }}://a']}",
    "/a: {file.managed: [contents_pillar: {{ s }}]}",
    "/a: {file.managed: [contents: a, template: {{ s }}]}",
    "/a: {file.managed: [contents: {{ ('{{ ' ~ s ~ ' }}') | json }}, template: jinja]}",
    "/{{ s }}: {file.managed: [source: 'salt://lib/bad.jinja', template: jinja]}",
    "a: {file.managed: [name: /{{ s }}, contents: a]}\nb: {file.managed: [name: /{{ s }}, contents: b]}",
    "a: {pkg.installed: [pkgs: ['{{ s }} *']]}",
    "include: [{{ s }}]",
    "include: [{{ s }}, {{ s }}.b]",
    "include: [....{{ s }}]",
    "extend: { {{ s }}: {test: []} }",
]

STATES = """
/etc/ways{{ n }}: {file.managed: [source: 'salt://lib/ways.jinja', template: jinja, context: {s: {{ s }} }]}
/etc/plain{{ n }}: {file.managed: [contents: 'a {{ s }}']}
/etc/param{{ n }}: {file.managed: [source: 'salt://lib/params.jinja', template: jinja]}
/etc/{{ s }}: file.directory
/etc/missing/{{ s }}: {file.managed: [contents: a]}
after{{ n }}: {test.nop: [require: [/etc/missing/{{ s }}]]}
named{{ n }}: {file.managed: [name: /etc/missing/{{ s }}.b]}
then{{ n }}: {test.nop: [require: [named{{ n }}]]}
names{{ n }}: {test.fail_with_changes: [names: [{{ s }}-a]]}
link{{ n }}: {file.symlink: [name: /etc/link{{ n }}, target: {{ s }}]}
owner{{ n }}: {file.managed: [name: /etc/owned{{ n }}, user: {{ s }}]}
block{{ n }}: {file.blockreplace: [name: /etc/block{{ n }}, content: {{ s }}, append_if_not_found: true]}
say{{ n }}: {test.show_notification: [text: {{ s }}]}
cmd{{ n }}: {cmd.run: [name: 'echo {{ s }}; exit 1']}
heir{{ n }}: {test.show_notification: [use: [say{{ n }}]]}
extended{{ n }}: {test.show_notification: [text: a]}
"""
EACH_SECRET = "{% for s in [sealed, pkcs7, typed] %}{% set n = loop.index %}"
LAST = """
extend: {extended1: {test: [text: {{ sealed }}]}}
/etc/from-data: {file.managed: [contents_pillar: url]}
other-block: {file.blockreplace: [name: /etc/block1, marker_start: '#a', marker_end: '#b', content: c,
                                  append_if_not_found: true]}
hard-{{ typed }}: {test.fail_without_changes: [failhard: true]}
never: test.nop
"""


class Planted:
    def __init__(self, tmp):
        seal, encrypt = SealingKey(tmp / "key"), Pkcs7Key(tmp / "key.pem")
        self.keys = [*seal.options, *encrypt.options]
        self.values = {"sealed": seal(MARKERS["sealed"]), "pkcs7": encrypt(MARKERS["pkcs7"]), "typed": MARKERS["typed"]}

    def data(self, *classes):
        lines = [f"{each}::{name}: {text}" for each in classes for name, text in self.values.items()]
        return "\n".join([f"site::all: [{', '.join(classes)}]", "url: \"db://%{lookup('a::pkcs7')}@h\"", *lines, ""])

    def files(self):
        return {
            "facts/default.json": "{}",
            "data/common.yaml": self.data("a"),
            "classes/a.sls": HEAD + EACH_SECRET + STATES + "{% endfor %}" + LAST,
            "classes/lib/ways.jinja": MACROS + "\n".join(WAYS),
            "classes/lib/params.jinja": "{{ sealed }} {{ pkcs7 }} {{ typed }} {{ param('a::typed') }}",
            "classes/lib/show.jinja": "{{ s }}",
            "classes/lib/vars.jinja": "{% set made = s ~ 'a' %}",
            "classes/lib/bad.jinja": "{{ {}[name] }}",
        }


def assert_clean(outputs):
    """outputs maps where a text was found to that text."""
    texts = {place: text if isinstance(text, bytes) else text.encode() for place, text in outputs.items()}
    lines = {place: [line[:300] for line in text.split(b"\n") if TRACE.search(line)] for place, text in texts.items()}
    leaks = [f"{place}: {found[:3]}" for place, found in lines.items() if found]
    assert not leaks, "the marker shows in\n" + "\n".join(leaks)


def output(*args, status):
    done = reeve(*args, status=status)
    return done.stdout + done.stderr


def prepare_root(root):
    write_files(root, {f"etc/block{n}": "first\n" for n in (1, 2, 3)})
    return root


def test_every_way_through_a_template(tmp):
    planted = Planted(tmp)
    site = write_files(tmp / "site", planted.files())
    for kind in MARKERS:
        ways = "\0".join(WAYS)
        template = write_files(tmp, {"t": f"{MACROS}{{% set s = param('a::{kind}') %}}{ways}"}) / "t"
        render = ["render", template, "--site", site, *planted.keys]
        revealed, shown = (reeve(*render, *flag).stdout.split("\0") for flag in (["--reveal"], []))
        same([way for way, text in zip(WAYS, revealed, strict=True) if not TRACE.search(text.encode())], [])
        assert_clean(dict(zip(WAYS, shown, strict=True)))


def test_compile_errors(tmp):
    planted, names = Planted(tmp), [f"c{number}" for number in range(len(BAD_CLASSES))]
    files = {**planted.files(), "data/common.yaml": planted.data("a", *names)}
    for kind in MARKERS:
        for name, text in zip(names, BAD_CLASSES, strict=True):
            files[f"classes/{name}.sls"] = f"{HEAD}{MACROS}{{% set s = {kind} %}}\n{text}\n"
        site = ["--site", write_files(tmp / "site", files), *planted.keys]
        outputs = {
            "check": output("check", *site, status=2),
            "check --json": output("check", *site, "--json", status=2),
        }
        for name, text in zip(names, BAD_CLASSES, strict=True):
            outputs[text] = output("compile", *site, "--node", "n1", "--class", name, status=2)
            contains(outputs[text], "classes/")
            assert text == "{{ s }}" or "a class must be a map" not in outputs[text], f"{text} renders"
        assert_clean(outputs)


def test_local_commands(tmp):
    planted = Planted(tmp)
    site = ["--site", write_files(tmp / "site", planted.files()), *planted.keys]
    node, root = [*site, "--node", "n1"], prepare_root(tmp / "root")
    assert TRACE.search(reeve("compile", *node, "--reveal").stdout.encode())
    commands = [
        (["check", *site], 0),
        (["doc", "a", *site[:2]], 0),
        (["lookup", "url", *node, "--explain"], 0),
        *((["lookup", *node, "--explain", f"a::{kind}"], 0) for kind in MARKERS),
        (["compile", *node], 0),
        (["compile", *node, "--low"], 0),
        *((["compile", *node, "--explain", state], 0) for state in ("/etc/ways3", "/etc/param3", "/etc/from-data")),
        (["compile", *node, "--explain", f"/etc/{CORE[1:]}1"], 2),
        (["apply", *node, "--root", root, "--test"], 1),
        (["apply", *node, "--root", root], 1),
    ]
    outputs = {}
    for args, status in commands:
        for flags in ([], ["--json"]):
            prepare_root(root)
            outputs[str([args[0], *args[-2:], *flags])] = output(*args, *flags, status=status)
    contains((root / "etc/param1").read_text(), *MARKERS.values())
    assert_clean(outputs)


def test_commands_and_their_output(tmp):
    planted = Planted(tmp)
    states = (
        "a{{ n }}: {cmd.run: [name: 'echo {{ s }} | tee -a seen; exit 1', cwd: TMP]}\n"
        "b{{ n }}: {cmd.run: [name: 'echo $S >&2', env: {S: {{ s }} }]}\n"
        "c{{ n }}: {cmd.run: [name: cat, stdin: {{ s }}]}\n"
        "TMP/d{{ n }}: {file.managed: [contents: {{ s }}, check_cmd: 'sh -c \"cat $0; false\"']}\n"
    ).replace("TMP", str(tmp))
    files = {**planted.files(), "classes/a.sls": HEAD + EACH_SECRET + "\n" + states + "{% endfor %}"}
    apply = ["apply", "--site", write_files(tmp / "site", files), *planted.keys]
    assert_clean({"text": output(*apply, status=1), "json": output(*apply, "--json", status=1)})
    contains((tmp / "seen").read_text(), *MARKERS.values())


def test_a_master_and_an_agent(tmp):
    planted = Planted(tmp)
    files = {**planted.files(), "data/common.yaml": planted.data("a", "bad").replace("[a, bad]", "[a]")}
    files["data/nodes/n2.yaml"] = "site::all: [bad]\n"
    files["classes/bad.sls"] = HEAD + "{{ {}[sealed ~ pkcs7 ~ typed] }}"
    with Cluster(tmp, files, planted.keys) as cluster:
        agent = cluster.agent("n1")
        prepare_root(agent.root)
        done = agent.once(status=1)
        outputs = {"--once": done.stdout + done.stderr}
        contains(agent.read("/etc/param1"), *MARKERS.values())
        agent.start()
        (broken,) = cluster.start_agents("n2")
        cluster.await_online("n1")
        same(cluster.statuses("run", "*", status=1), {"n1": "failed", "n2": "error"})
        for args in (["run", "*", "--test"], ["run", "*"], ["results"], ["nodes"]):
            for flags in ([], ["--json"]):
                prepare_root(agent.root)
                agent.write("/etc/plain1", f"{MARKERS['sealed']} drifted\n")
                command = [BIN / "reeve", *args, *flags, "--state-dir", cluster.master.state]
                done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120)
                contains(done.stdout.decode(), "n1")
                outputs[str(args + flags)] = done.stdout
        assert cluster.sql("select count(*) from results where status = 'failed'")[0][0] > 0
        outputs |= {str(path): path.read_bytes() for path in cluster.master.state.glob("*.db*")}
    done = subprocess.run(
        [BIN / "reeve-agent", "--state-dir", agent.state, *agent.options, "--once"], capture_output=True
    )
    assert agent.spooled(), done.stderr
    outputs["from the cache"] = done.stdout + done.stderr
    kept = [path for daemon in (cluster.master, agent, broken) for path in (daemon.log_path, *daemon.state.rglob("*"))]
    # A revision is a copy of the site, and there the Sensitive parameter is written in the clear.
    data = files["data/common.yaml"].encode()
    outputs |= {f"{path} at rest": path.read_bytes().replace(data, b"") for path in kept if path.is_file()}
    assert_clean(outputs)
