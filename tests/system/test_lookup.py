"""reeve lookup: its output, secrets, rendered pillars, and files as people save them."""

import base64
import subprocess

from support import contains, reeve, reeve_json, same, write_files

MARKER = "marker-3f9a"
PILLAR_HIERA = "version: 5\nhierarchy:\n  - {name: pillar, data_hash: pillar_data, datadir: pillar, path: app.sls}\n"


def make_site(tmp, files):
    write_files(tmp, {"facts/default.json": '{"role": "web", "os": {"name": "Debian", "family": "Debian"}}', **files})
    return ["--site", tmp, "--node", "n1"]


def make_key(tmp, name):
    """Write NAME.pem, and return a function that encrypts for it as eyaml does."""

    def openssl(*args, data=None):
        return subprocess.run(["openssl", *args], input=data, cwd=tmp, check=True, capture_output=True).stdout

    def encrypt(text):
        der = openssl("smime", "-encrypt", "-binary", "-aes256", "-outform", "DER", f"{name}.crt", data=text.encode())
        return f"ENC[PKCS7,{base64.b64encode(der).decode()}]"

    files = ["-keyout", f"{name}.pem", "-out", f"{name}.crt"]
    openssl("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/", *files)
    return encrypt


def test_prints_yaml(tmp):
    node = make_site(tmp, {"data/common.yaml": 'k: {a: [1, {b: "yes"}], text: "x\\ny\\n", raw: "\\e[0m"}'})
    same(reeve("lookup", "k", *node).stdout, 'a:\n  - 1\n  - b: "yes"\ntext: |\n  x\n  y\nraw: "\\u001B[0m"\n')


def test_a_missing_key_exits_1(tmp):
    done = reeve("lookup", "ntp::server", *make_site(tmp, {"data/common.yaml": "ntp::servers: []"}), status=1)
    same(done.stdout, "")
    contains(done.stderr, "did you mean 'ntp::servers'")


def test_explain_shows_files_and_lines(tmp):
    common = "lookup_options:\n  k: {merge: deep}\nk:\n  a: 1\n  b: 1\n"
    node = make_site(tmp, {"data/common.yaml": common, "data/nodes/n1.yaml": "\nk: {b: 2}"})
    text = " ".join(reeve("lookup", "k", *node, "--explain").stdout.split())
    contains(text, "'deep' from data/common.yaml:2", "no such file data/os/Debian.yaml", "found data/nodes/n1.yaml:2")
    contains(text, "a: 1 # data/common.yaml:4 b: 2 # data/nodes/n1.yaml:2")
    explained = reeve_json("lookup", "k", *node, "--explain", "--merge", "first")
    same(explained["parts"], [{"path": ["b"], "file": "data/nodes/n1.yaml", "line": 2}])
    same(explained["levels"][-1]["files"], [{"file": "data/common.yaml", "line": 4, "outcome": "overridden"}])


def test_secrets_are_withheld(tmp):
    encrypt = make_key(tmp, "key")
    data = f"""
lookup_options: {{typed: {{convert_to: Sensitive}}}}
password: {encrypt(MARKER)}
typed: {{{MARKER}: 1}}
broken: {encrypt("%{lookup('" + MARKER + "..')}")}
k:
  plain: 1
  url: db://%{{lookup('password')}}@host
  same: "%{{alias('password')}}"
  typed: "%{{alias('typed')}}"
  "%{{lookup('password')}}": 2
"""
    node = [*make_site(tmp, {"data/common.yaml": data}), "--pkcs7-key", tmp / "key.pem"]
    hidden = "[withheld]"
    same(
        reeve_json("lookup", "k", *node), {"plain": 1, "url": hidden, "same": hidden, "typed": hidden, f"{hidden} 5": 2}
    )
    same(reeve_json("lookup", "k.url", *node, "--reveal"), f"db://{MARKER}@host")
    for key, status in (("k", 0), ("typed", 0), ("password.x", 2), ("broken", 2)):
        for flags in ([], ["--explain"], ["--explain", "--json"]):
            done = reeve("lookup", key, *node, *flags, status=status)
            assert MARKER not in done.stdout + done.stderr


def test_a_secret_needs_its_own_key(tmp):
    encrypt = make_key(tmp, "right")
    make_key(tmp, "wrong")
    data = f"k: {encrypt('x')}\ncut: {encrypt('x')[:-1]}\ngpg: ENC[GPG,AAAA]\n"
    node = make_site(tmp, {"data/common.yaml": data})
    wrong, right = (["--pkcs7-key", tmp / f"{name}.pem"] for name in ("wrong", "right"))
    contains(reeve("lookup", "k", *node, status=2).stderr, "data/common.yaml:1", "there is no private key")
    contains(reeve("lookup", "k", *node, *wrong, status=2).stderr, "no private key fits")
    same(reeve_json("lookup", "k", *node, *wrong, *right, "--reveal"), "x")
    contains(reeve("lookup", "cut", *node, *right, status=2).stderr, "lacks its ']'")
    contains(reeve("lookup", "gpg", *node, *right, status=2).stderr, "its method is GPG")
    contains(reeve("lookup", "k", *node, "--pkcs7-key", tmp / "right.crt", status=2).stderr, "is not a private key")


def test_pillar_files_are_rendered(tmp):
    app = """
{% from "map.jinja" import port %}
include: [base, {extra: {key: "app:more", defaults: {who: me}}}]
app:
  name: {{ trusted.certname }}-{{ grains.os }}-{{ salt['grains.get']('role') }}-{{ salt.grains.get('a:b', 'x') }}
  ports: [{{ port }}]
"""
    files = {
        "hiera.yaml": PILLAR_HIERA,
        "pillar/app.sls": app,
        "pillar/map.jinja": "{% set port = 80 %}",
        "pillar/base/init.sls": "include: [.log, app]\napp: {ports: [1]}",
        "pillar/base/log.sls": "app: {log: '%{x}'}",
        "pillar/extra.sls": "who: {{ who }}",
    }
    node = make_site(tmp, files)
    same(
        reeve_json("lookup", "app", *node),
        {"log": "%{x}", "ports": [80], "more": {"who": "me"}, "name": "n1-Debian-web-x"},
    )
    write_files(tmp, {"pillar/extra.sls": "\nwho: {{ nobody }}"})
    contains(reeve("lookup", "app", *node, status=2).stderr, "pillar/extra.sls:2", "included from pillar/app.sls:3")


def test_files_as_windows_saves_them(tmp):
    files = {
        "hiera.yaml": "---\nversion: 5\nhierarchy:\n  - name: rack\n    path: '%{environment}/%{rack}.yaml'\n",
        "inventory.yaml": "environment: test\nnodes:\n  n[1-2]:\n    facts:\n      rack: r1\n",
        "reeve.yaml": "# nothing yet",
        "data/test/r1.yaml": "k: |\n  café\n...",
    }
    node = make_site(tmp, {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()})
    same(reeve_json("lookup", "k", *node), "café\n")
    reeve("lookup", "k", *node, "--environment", "production", status=1)


def test_this_hosts_facts_stand_in_but_not_its_name(tmp):
    hiera = "version: 5\nhierarchy:\n  - {name: host, path: '%{facts.networking.hostname}.yaml'}\n"
    write_files(tmp, {"hiera.yaml": hiera, "data/n1.yaml": "k: '%{kernel}'"})
    done = reeve("lookup", "k", "--site", tmp, "--node", "n1.example.org")
    same(done.stdout, "Linux\n")
    contains(done.stderr, "this host's facts")


def test_explain_shows_the_lines_of_json(tmp):
    hiera = "version: 5\nhierarchy: [{name: j, data_hash: json_data, path: a.json}]\n"
    data = '\ufeff{"k": [[0]], "s": "\\\\\\"]",\r\n"\\u006b": {\n"a":\n[1,{},\n"x"],\n\n"b": null}}'
    node = make_site(tmp, {"hiera.yaml": hiera, "data/a.json": data})
    lines = [(part["path"], part["line"]) for part in reeve_json("lookup", "k", *node, "--explain")["parts"]]
    same(lines, [(["a", 0], 4), (["a", 1], 4), (["a", 2], 5), (["b"], 7)])


def test_facts_as_salt_and_puppet_write_them(tmp):
    node = make_site(tmp, {"data/common.yaml": "k: '%{facts.role}%{facts.local.role}'"})
    for facts in (
        '{"local": {"saltversion": "3006.0", "role": "db"}}',
        '{"name": "n1", "values": {"role": "db"}, "timestamp": "2024-01-01T00:00:00Z"}',
        '{"local": {"role": "db"}}',
    ):
        write_files(tmp, {"facts/n1.json": facts})
        same(reeve_json("lookup", "k", *node), "db")
        same(reeve_json("lookup", "k", *node, "--facts", tmp / "facts/n1.json"), "db")


def test_the_servers_environment(tmp):
    node = make_site(tmp, {"data/common.yaml": "k: '%{server_facts.environment}'"})
    same(reeve_json("lookup", "k", *node, "--environment", "test"), "test")


def test_a_knockout_prefix_is_no_regular_expression(tmp):
    node = make_site(tmp, {"data/common.yaml": "lookup_options:\n  k: {merge: {strategy: deep, knockout_prefix: .}}"})
    contains(reeve("lookup", "k", *node, status=2).stderr, "data/common.yaml:2", "regular expression")


def test_a_glob_has_bounded_work(tmp):
    node = make_site(tmp, {"data/" + "a/" * 40 + "x.yaml": "k: 1"})
    for times, status in ((4, 0), (14, 2)):
        write_files(tmp, {"hiera.yaml": f"version: 5\nhierarchy: [{{name: a, glob: '{'**/*/' * times}x.yaml'}}]"})
        done = reeve("lookup", "k", *node, status=status)
    contains(done.stderr, "hiera.yaml:2", "** more than 4 times")
