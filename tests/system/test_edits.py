"""The editing and settings states where no sandbox is needed: bad arguments, --root, secrets and planted links."""

import functools
import hashlib
import http.server
import os
import shutil
import threading
import unittest

from support import contains, reeve, same, write_files
from test_states import Host, need_root

REFUSED = [
    ("file.replace", {"pattern": "(", "repl": ""}, "bad regular expression"),
    ("file.replace", {"pattern": "a", "repl": "\\2"}, "bad replacement"),
    ("file.replace", {"pattern": "a", "repl": "", "flags": ["DEBUG"]}, "'flags' takes"),
    ("file.replace", {"pattern": "a", "repl": "", "backup": "/x"}, "ending of a file name"),
    ("file.line", {"mode": "ensure", "content": "a"}, "needs 'before' or 'after'"),
    ("file.line", {"mode": "add", "content": "a"}, "must be ensure, insert"),
    ("file.line", {"mode": "delete"}, "needs 'match'"),
    ("file.append", {}, "give one of"),
    ("file.append", {"text": [{"a": "b"}]}, "needs quotes"),
    ("file.append", {"source": "salt://none"}, "does not exist"),
    ("file.prepend", {"source": "/x", "template": "jinja"}, "render on the master"),
    ("file.keyvalue", {"key": "a", "value": "1\nb=2"}, "on one line"),
    ("file.serialize", {"dataset_pillar": "none"}, "is not set"),
    ("file.serialize", {"dataset": {}, "serializer": "xml"}, "must be yaml, yamlex"),
    ("file.serialize", {"dataset": {}, "serializer": "python", "merge_if_exists": True}, "does not work with"),
    ("file.serialize", {"dataset": {}, "merge_if_exists": True, "encoding": "utf-8",
                        "deserializer_opts": [{"encoding": "latin-1"}]}, "must be the same"),
    ("file.serialize", {"dataset": {}, "serializer_opts": [{"canonical": True}]}, "no such option"),
    ("ini.options_present", {"sections": {"s": {"k": [1]}}}, "cannot be a list"),
    ("ini.options_present", {"sections": {"s": {"a=b": 1}}}, "cannot hold the separator"),
    ("ini.options_present", {"sections": {"s": {"a": "1\n[b]"}}}, "starts a section"),
    ("host.present", {"name": "a", "ip": "192.0.2.256"}, "IPv4 or IPv6"),
    ("cron.present", {"name": "a\n* * * * * b"}, "must be one line"),
    ("cron.present", {"hour": "1 2"}, "'hour' must be"),
    ("cron.env_present", {"name": "A", "value": "1\n* * * * * b"}, "one line"),
    ("sysctl.present", {"name": "net/../../x", "value": 1}, "one kernel parameter"),
    ("kmod.present", {"name": "-r"}, "one module"),
    ("timezone.system", {"name": "../../etc/passwd"}, "below /usr/share/zoneinfo"),
    ("locale.system", {"name": "a$(b)"}, "that of a locale"),
]


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def test_bad_arguments_do_not_compile(tmp):
    for number, (function, args, complaint) in enumerate(REFUSED):
        (tmp / str(number)).mkdir()
        host = Host(tmp / str(number), {"a": (function, {"name": "/f", **args})})
        contains(reeve(*host.args, status=2).stderr, "t.sls:", complaint)


def edited(tmp, cases):
    """Each case is a function, its arguments, the file's bytes, and its new ones or else a part of the failure."""
    host = Host(tmp, {f"/{i}": case[:2] for i, case in enumerate(cases)})
    for i, (_, _, old, _) in enumerate(cases):
        (host.root / str(i)).write_bytes(old)
    results = host.converge({f"/{i}": "failed" if isinstance(new, str) else "ok" if new == old else "changed"
                             for i, (_, _, old, new) in enumerate(cases)})
    for i, (_, args, old, new) in enumerate(cases):
        same((args, (host.root / str(i)).read_bytes()), (args, old if isinstance(new, str) else new))
        contains(results[f"/{i}"]["comment"], new if isinstance(new, str) else "")


def test_a_line_is_not_put_beside_itself(tmp):
    text = b"a\nk=1\nz\n"
    anchors = [{"after": "k=1"}, {"before": "^k="}, {"after": "k=1", "before": "z"}, {"after": "a", "before": "k=1"},
               {"after": "k=1", "before": "k=1"}]
    edited(tmp, [
        *(("file.line", {"mode": mode, "content": "k=1", **anchor}, text, text)
          for mode in ("ensure", "insert") for anchor in anchors),
        ("file.line", {"mode": "ensure", "content": "k=1", "after": "k=1"}, text * 2, text * 2),
        ("file.line", {"mode": "ensure", "content": "k=2", "after": "^k="}, text, b"a\nk=1\nk=2\nz\n"),
        ("file.line", {"mode": "ensure", "content": "k=2", "after": "k=2"}, text, "matches 0"),
        ("file.line", {"mode": "ensure", "content": "k=1", "after": "z", "before": "k=1"}, text, "is not above"),
    ])


def test_search_only_and_marks_and_whitespace(tmp):
    search = {"key": "k", "value": 1, "search_only": True, "append_if_not_found": True, "uncomment": "#"}
    edited(tmp, [
        ("file.keyvalue", search, b"k=1\n#k=2\n", b"k=1\n#k=2\n"),
        *(("file.keyvalue", search, old, "k is not as declared") for old in (b"k=2\n", b"", b"#k=1\n", b"k=1\nk=1\n")),
        ("file.uncomment", {"regex": "/srv", "char": "//"}, b"///srv\n", b"/srv\n"),
        ("file.uncomment", {"regex": "Echo", "char": "REM "}, b"REM Echo\n", b"Echo\n"),
        ("file.prepend", {"text": "a b"}, b"a\tb\n", b"a\tb\n"),
        ("file.prepend", {"text": "a b", "ignore_whitespace": False}, b"a\tb\n", b"a b\na\tb\n"),
    ])


def test_files_as_they_are_saved(tmp):
    edits = [
        ("file.keyvalue", {"key": "k", "value": 2}, "k=2\n# é\nz=1\n"),
        ("file.replace", {"pattern": "^k=.*$", "repl": "k=2"}, "k=2\n# é\nz=1\n"),
        ("file.line", {"mode": "ensure", "content": "n=1", "after": "^k=1$"}, "k=1\nn=1\n# é\nz=1\n"),
        ("file.comment", {"regex": "^k=1$"}, "#k=1\n# é\nz=1\n"),
        ("file.prepend", {"text": ["z=1", "n=1"]}, "n=1\nk=1\n# é\nz=1\n"),
        ("file.blockreplace", {"marker_start": "k=1", "marker_end": "z=1", "content": "n=1"}, "k=1\nn=1\nz=1\n"),
        ("ini.options_present", {"sections": {"k": 2}}, "k=2\n# é\nz=1\n"),
    ]
    ways = [lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: text[:-1].encode("latin-1")]
    old = "k=1\n# é\nz=1\n"
    refused = {"CR alone": old.replace("\n", "\r").encode(), "UTF-16": old.encode("utf-16")}
    edited(tmp, [
        *((function, args, save(old), save(new)) for function, args, new in edits for save in ways),
        *((function, args, saved, cause) for function, args, _ in edits for cause, saved in refused.items()),
        ("file.replace", {"pattern": "\\r", "repl": "\\n"}, refused["CR alone"], old.encode()),
    ])


def test_under_a_root_a_state_is_confined_or_fails(tmp):
    confined = {
        "web": ("host.present", {"ip": "192.0.2.1"}),
        "A/B": ("timezone.system", {}),
        "C.UTF-8": ("locale.system", {}),
    }
    refused = {
        "true": ("cron.absent", {}),
        "net.none": ("sysctl.present", {"value": 1}),
        "none": ("kmod.absent", {}),
        "C": ("locale.present", {}),
    }
    host = Host(tmp, confined | refused, {"usr/share/zoneinfo/A/B": "TZif", "etc/sysconfig/clock": "ZONE='UTC'\n"})
    results = host.converge(dict.fromkeys(confined, "changed") | dict.fromkeys(refused, "failed"))
    for key in refused:
        contains(results[key]["comment"], "cannot be confined")
    same(os.readlink(host.root / "etc/localtime"), "/usr/share/zoneinfo/A/B")
    same(
        [(host.root / "etc" / name).read_text() for name in ("hosts", "locale.conf", "sysconfig/clock")],
        ["192.0.2.1\t\tweb\n", 'LANG="C.UTF-8"\n', 'ZONE="A/B"\n'],
    )


def test_secrets_stay_out_of_diffs(tmp):
    states = """{% param token: Sensitive[String] %}
/data: {file.serialize: [dataset_pillar: "vault"]}
/line: {file.append: [source: "salt://line", context: {token: "{{ token }}"}]}
again: {file.append: [name: /line, text: more]}
one: {host.present: [ip: 192.0.2.1, comment: "{{ token }}"]}
two: {host.present: [ip: 192.0.2.2]}
"""
    data = "t::token: hunter2\nvault: {key: hunter2}\nlookup_options: {vault: {convert_to: Sensitive}}\n"
    host = Host(tmp, states, {"etc/hosts": ""}, {"data/common.yaml": data, "classes/line": "{{ token }}\n"})
    assert "hunter2" not in str(host.changes_all())
    for name in ("data", "line", "etc/hosts"):
        contains((host.root / name).read_text(), "hunter2")


def test_a_planted_link_steers_no_edit_or_backup(tmp):
    need_root()
    states = {
        "/home/link": ("file.append", {"text": "x"}),
        "/home/own": ("file.replace", {"pattern": "old", "repl": "new"}),
    }
    host = Host(tmp, states, {"etc/victim": "kept\n", "home/own": "old\n"})
    for name in ("link", "own.bak"):
        (host.root / "home" / name).symlink_to("../etc/victim")
    for path in [host.root / "home", *(host.root / "home").iterdir()]:
        os.lchown(path, 4000, 4000)
    host.converge({"/home/link": "failed", "/home/own": "changed"})
    same([(host.root / name).read_text() for name in ("etc/victim", "home/own.bak")], ["kept\n", "old\n"])


def test_a_text_is_downloaded_and_verified(tmp):
    if not shutil.which("curl"):
        raise unittest.SkipTest("needs curl")
    served = write_files(tmp / "served", {"text": "line\n"})
    handler = functools.partial(QuietHandler, directory=served)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/text"
        states = {
            "/bare": ("file.append", {"source": url}),
            "/right": ("file.prepend", {"source": url, "source_hash": hashlib.sha256(b"line\n").hexdigest()}),
            "/wrong": ("file.append", {"source": url, "source_hash": "0" * 64}),
        }
        host = Host(tmp, states)
        try:
            host.converge({"/bare": "changed", "/right": "changed", "/wrong": "failed"})
        finally:
            server.shutdown()
    same({path.name: path.read_text() for path in host.root.iterdir()}, {"bare": "line\n", "right": "line\n"})
