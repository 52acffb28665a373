"""reeve secret: keys, sealed values in each kind of level, and re-keying."""

import base64
import json
import os
import re
import resource
import signal
import stat
import textwrap
from pathlib import Path

from cluster import Cluster
from secrecy import Pkcs7Key, SealingKey
from support import contains, reeve, reeve_json, same, write_files

PILLAR = "version: 5\nhierarchy:\n  - {name: p, data_hash: pillar_data, datadir: pillar, paths: [a.sls, b.yaml]}\n"
BLOCK = re.compile(rb"ENC\[[^\]]*\]")


def make_site(tmp, files):
    return write_files(tmp / "site", {"facts/default.json": "{}", **files})


def lookup(site, key, *options, **expected):
    return reeve("lookup", key, "--site", site, "--node", "n1", "--reveal", "--json", *options, **expected)


def value(site, key, *options):
    return json.loads(lookup(site, key, *options).stdout)


def snapshot(top):
    return {str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*") if path.is_file()}


def test_keygen(tmp):
    site = make_site(tmp, {})
    first = SealingKey(tmp / "first.key", "--site", site)
    same((first.public, stat.S_IMODE(os.stat(first.private).st_mode)), (f"{site}/secret.pub", 0o600))
    same(SealingKey(tmp / "second.key", "--site", site).public, f"{tmp}/second.key.pub")
    before = snapshot(tmp)
    contains(before["site/secret.pub"].decode(), first.id)
    contains(reeve("secret", "keygen", first.private, status=2).stderr, "File exists")
    contains(reeve("secret", "keygen", site / "facts/k", "--site", site, status=2).stderr, "inside the site")
    same(snapshot(tmp), before)


def test_a_value_comes_back_as_it_was_sealed(tmp):
    key = SealingKey(tmp / "key", "--site", make_site(tmp, {}))
    data = {
        "echoed": (reeve("secret", "seal", "--site", tmp / "site", input="pw\n").stdout, "pw"),
        "windows": (key("pw\r\n"), "pw"),
        "raw": (key("a\nb\r\n", "--raw"), "a\nb\r\n"),
        "token": (key("%{facts.x} é"), "%{facts.x} é"),
        "through": ("x%{lookup('token')}", "x%{facts.x} é"),
        "inside": (f"db://{key('pw')}@%{{trusted.certname}}", "db://pw@n1"),
        "folded": (">\n" + textwrap.indent(textwrap.fill(key("long" * 30), 40), "  "), "long" * 30),
    }
    site = make_site(tmp, {"data/common.yaml": "".join(f"{name}: {text}\n" for name, (text, _) in data.items())})
    for name, (_, plain) in data.items():
        same(value(site, name, *key.options), plain)
    same(len(key("a")), len(key("a" * 30)))


def test_seal_refuses(tmp):
    key = SealingKey(tmp / "key")
    text = Path(key.public).read_text()
    write_files(tmp, {"typo": text[:20] + "AB"[text[20] == "A"] + text[21:], "saved": f"\ufeff{text.strip()}\r\n"})
    for options, stdin, cause in [
        (["--to", key.public, "hunter2"], "x", "on standard input"),
        (["--to", key.public], "\n", "empty"),
        (["--to", key.private], "x", "is a private key"),
        (["--to", tmp / "typo"], "x", "is damaged"),
        (["--site", tmp], "x", "reeve secret keygen"),
        ([], "x", "--site DIR"),
    ]:
        done = reeve("secret", "seal", *options, input=stdin, status=2)
        contains(done.stderr, cause)
        assert "hunter2" not in done.stderr
    contains(reeve("secret", "seal", "--to", tmp / "saved", input="x").stdout, "ENC[REEVE,")


def test_a_value_that_stays_shut_says_why(tmp):
    key, other = SealingKey(tmp / "key"), SealingKey(tmp / "other")
    raw = base64.b64decode(key("x")[10:-1])
    changed, later = (base64.b64encode(each).decode() for each in (raw[:-1] + bytes([raw[-1] ^ 1]), b"\2" + raw[1:]))
    data = f"a: 1\nk: {key('x')}\ncut: {key('x')[:-1]}\nchanged: ENC[REEVE,{changed}]\nlater: ENC[REEVE,{later}]\n"
    site = make_site(tmp, {"data/common.yaml": data + f"mixed: x%{{facts.a}}{key('%{b}')}\n"})
    same(value(site, "a"), 1)
    contains(lookup(site, "k", status=2).stderr, "data/common.yaml:2", f"the key {key.id}", "--secret-key")
    contains(lookup(site, "k", *other.options, status=2).stderr, key.id, f"{other.private} is the key {other.id}")
    causes = {"cut": "lacks its ']'", "changed": "was changed", "later": "later release", "mixed": "a key of its own"}
    for name, cause in causes.items():
        contains(lookup(site, name, *key.options, status=2).stderr, cause)
    write_files(site, {"hiera.yaml": "version: 5\n"})
    contains(lookup(site, "k", *key.options, status=2).stderr, "data/common.yaml:2", "eyaml_lookup_key")


def test_pillars(tmp):
    key = SealingKey(tmp / "key")
    files = {
        "hiera.yaml": PILLAR,
        "pillar/a.sls": f"{{% if true %}}\napp:\n  pw: {key('one')}\n  odd: ['%{{x}}', 'ENC[x]']\n{{% endif %}}\n",
        "pillar/b.yaml": f"app:\n  list:\n    - {key('two')}\nplain: 1\n",
        "t.j2": "{{ pillar.app.pw }} {{ pillar.app.list[0] }} {{ pillar.app.odd[0] }}",
    }
    site = make_site(tmp, files)
    same(value(site, "plain"), 1)
    same(value(site, "app", *key.options), {"pw": "one", "odd": ["%{x}", "ENC[x]"]})
    render = ["render", site / "t.j2", "--site", site, *key.options]
    same(reeve(*render).stdout, "[withheld] [withheld] %{x}")
    same(reeve(*render, "--reveal").stdout, "one two %{x}")


def test_a_fact_is_never_opened(tmp):
    key = SealingKey(tmp / "key")
    theirs = key("theirs")
    pillar = f"{{% if trusted.certname == 'db' %}}\npw: {theirs}\n{{% endif %}}\nk: \"{{{{ grains.x }}}}\"\n"
    for fact in (theirs, "\\x45" + theirs[1:]):
        facts = {"facts/default.json": json.dumps({"x": fact})}
        site = make_site(tmp, {"hiera.yaml": PILLAR, "pillar/a.sls": pillar, **facts})
        contains(lookup(site, "k", *key.options, status=2).stderr, "pillar/a.sls:4", "out of an expression")
    data = "k: '%{facts.x}'\nagain: \"%{lookup('k')}\"\n"
    site = make_site(tmp / "hiera", {"data/common.yaml": data, "facts/default.json": json.dumps({"x": theirs})})
    same(value(site, "again", *key.options), theirs)


def test_a_private_key_stays_out_of_revisions(tmp):
    key = SealingKey(tmp / "key")
    private = Path(key.private).read_bytes()
    files = {"classes/key": private, "data/nodes/key.yaml": private}
    files["data/common.yaml"] = f"site::all: [motd]\nmotd::text: {key('sealed')}\n"
    with Cluster(tmp, files, key.options) as cluster:
        agent = cluster.agent("n1")
        agent.once()
        same(agent.read("/etc/motd"), "sealed n1\n")
        assert not any(private.split()[1] in content for content in snapshot(cluster.master.state).values())


def test_rekey_changes_only_the_values(tmp):
    site = make_site(tmp, {})
    old, new, pkcs7 = SealingKey(tmp / "old", "--site", site), SealingKey(tmp / "new"), Pkcs7Key(tmp / "key.pem")
    retired = SealingKey(tmp / "lost")("x")
    folded = textwrap.indent(textwrap.fill(pkcs7("pem\n"), 60), "    ")
    common = (
        f"\ufeff---\n# was {retired}\na:   {old('%{one}')}  # née {retired}\nb: >\n{folded}\n"
        f"c: ['{pkcs7('%{trusted.certname}')}', \"x{old('two')}y\"]\nd: |\n  # {old('three')}\n  ."
    )
    hiera = PILLAR + "  - {name: e, lookup_key: eyaml_lookup_key, paths: [common.yaml, link.yaml, plain.yaml]}\n"
    files = {
        "hiera.yaml": hiera,
        "data/common.yaml": common.replace("\n", "\r\n"),
        "data/plain.yaml": "p: 1\n",
        "pillar/a.sls": "include: [more]\n",
        "pillar/more.sls": f"{{# {retired} #}}\ne: {old('four')} # {retired}\n",
        "elsewhere.yaml": f"f: {old('five')}\n",
    }
    write_files(site, files)
    (site / "data/link.yaml").symlink_to("../elsewhere.yaml")
    main = site / "data/common.yaml"
    main.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(main, 1234, 5678)
    before, access = snapshot(site), (main.stat().st_mode, main.stat().st_uid, main.stat().st_gid)
    values = {name: value(site, name, *old.options, *pkcs7.options) for name in "abcdef"}
    same(list(values.values()), ["%{one}", "pem\n", ["n1", "xtwoy"], "# three\n.", "four", "five"])

    done = reeve("secret", "rekey", "--site", site, "--to", new.public, *old.options, *pkcs7.options, "--json")
    same(json.loads(done.stdout)["files"], {"data/common.yaml": 5, "data/link.yaml": 1, "pillar/more.sls": 1})
    contains(done.stderr, "data/common.yaml:2: this encrypted text is in a comment")
    same({name: value(site, name, *new.options) for name in values}, values)
    after = snapshot(site)
    same(after.pop("secret.pub"), Path(new.public).read_bytes())
    for name, content in after.items():
        same(BLOCK.sub(b"", content), BLOCK.sub(b"", before[name]))
        same(content.count(retired.encode()), before[name].count(retired.encode()))
    assert not re.search(rb"[^\r]\n", after["data/common.yaml"]) and (site / "data/link.yaml").is_symlink()
    same((main.stat().st_mode, main.stat().st_uid, main.stat().st_gid), access)
    same(reeve_json("secret", "rekey", "--site", site), {"key": new.id, "files": {}})


def test_rekey_takes_the_key_of_a_level(tmp):
    pkcs7, new = Pkcs7Key(tmp / "key.pem"), SealingKey(tmp / "new")
    hiera = "version: 5\ndefaults: {lookup_key: eyaml_lookup_key, options: {pkcs7_private_key: ../key.pem}}\n"
    site = make_site(tmp, {"hiera.yaml": hiera, "data/common.yaml": f"k: {pkcs7('x').replace('PKCS7,', '')}\n"})
    contains(reeve("secret", "rekey", "--site", site, "--to", new.public).stdout, "1 value in 1 file")
    pkcs7.private.unlink()
    same(value(site, "k", *new.options), "x")
    contains((site / "secret.pub").read_text(), new.id)


def test_rekey_is_all_or_nothing(tmp):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    old, new, lost = (SealingKey(tmp / name) for name in ("old", "new", "lost"))
    for last, options, causes in [
        (f"\nk: {lost('x')}\n", {}, ["data/tags/z.yaml:2", lost.id, "No file was changed"]),
        (f"k: {old('x')[:-1]}\n", {}, ["data/tags/z.yaml:1", "damaged"]),
        (f"k: [{old('x')}\n", {}, ["data/tags/z.yaml", "YAML"]),
        (f"k: {old('x')}\n#{'.' * 5000}\n", {"preexec_fn": small_disk}, ["z.yaml", "File too large"]),
    ]:
        site = make_site(tmp, {"data/common.yaml": f"k: {old('x')}\n", "data/tags/z.yaml": last})
        before = snapshot(site)
        done = reeve("secret", "rekey", "--site", site, "--to", new.public, *old.options, status=2, **options)
        contains(done.stderr, *causes)
        same(snapshot(site), before)


def test_rekey_misses_no_value_of_a_pillar(tmp):
    old, new = SealingKey(tmp / "old"), SealingKey(tmp / "new")
    files = {
        "hiera.yaml": PILLAR.replace("datadir: pillar", "datadir: classes/pillar"),
        "classes/pillar/a.sls": f"include: [more]\na: |\n  {{{{ 1 }}}} # {old('one')}\n",
        "classes/pillar/more.sls": f"b: {old('two')}\n",
    }
    site = make_site(tmp, files)
    rekey = ["secret", "rekey", "--site", site, "--to", new.public, *old.options]
    write_files(site, {"classes/pillar/b.yaml": f"c: {old('three')}\n".encode("utf-16")})
    contains(reeve(*rekey, status=2).stderr, "b.yaml", "UTF-16", "No file was changed")
    (site / "classes/pillar/b.yaml").unlink()
    reeve(*rekey)
    same([value(site, name, *new.options) for name in "ab"], ["1 # one", "two"])


def test_a_pem_key_from_windows_is_no_part_of_a_pillar(tmp):
    pem = "\ufeff" + Pkcs7Key(tmp / "key.pem").private.read_text().replace("\n", "\r\n")
    site = make_site(tmp, {"hiera.yaml": PILLAR, "pillar/key": pem, "pillar/a.sls": "{% import_text 'key' as k %}a: 1"})
    contains(lookup(site, "a", status=2).stderr, "pillar/a.sls:1")
