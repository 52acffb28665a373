"""file.serialize, against what Python's own modules write and read."""

import configparser
import json
import plistlib
import pprint
import tomllib

from support import same
from test_edits import edited
from test_states import Host

DATA = {"name": "it's <é>", "empty": [{}, []], "deep": {"on": True, "ratio": 0.5, "ports": list(range(8000, 8020))},
        "rows": [{"path": "C:\\a\tb", "words": ["a rather long word"] * 3, "id": number} for number in range(2)]}

TOML = r"""# a comment
title = "a \"b\" \u00e9" # another
"odd key".inner = 'C:\dir'
when = [1979-05-27 07:32:00Z, 07:32:00, 1979-05-27]
numbers = [ 0xff, 0o17, 0b11, 1_000, -1.5e3, inf, # here too
]
folded = """ + '"""\none \\\n  two\n""three"""""' + r"""
raw = """ + "'" * 3 + "\na\\b\n" + "'" * 3 + r"""
[plugins . "io.cri"]
inline = { a = 1, b.c = [{ d = false }] }
[[mirror]]
url = "one"
[mirror.tls]
on = true
[[mirror]]
url = "two"
"""

INI = "; a comment\n[DEFAULT]\nA: 1\n\n[s]\nlong = one\n  two\n\n  three\nbare\n[t]\nempty =\n"


def serialize(serializer, dataset, **args):
    return "file.serialize", {"serializer": serializer, "dataset": dataset, **args}


def merge(serializer, dataset, **options):
    return serialize(serializer, dataset, merge_if_exists=True, deserializer_opts=[options])


def test_the_bytes_are_pythons(tmp):
    pairs = [["a", "it's"], ["b", 1]]
    edited(tmp, [(*state, b"", new if isinstance(new, bytes) else new.encode() + b"\n") for state, new in [
        (serialize("python", DATA), pprint.pformat(DATA)),
        (serialize("python", DATA, serializer_opts={"indent": 4, "width": 70}), pprint.pformat(DATA, 4, 70)),
        (serialize("plist", DATA), plistlib.dumps(DATA)),
        (serialize("json", DATA, serializer_opts={"indent": None}),
         json.dumps(DATA, separators=(",", ": "), sort_keys=True)),
        (serialize("yaml", {"a": {"b": [1]}}, serializer_opts={"default_flow_style": None}), "a:\n  b: [1]"),
        (serialize("yamlex", {"z": {"b": [1]}, "a": 2}), "z:\n  b: [1]\na: 2"),
        (serialize("yamlex", {"z": [1], "a": 2}, serializer_opts={"default_flow_style": False}), "z:\n- 1\na: 2"),
        (serialize("msgpack", {"a": [1, None]}), b"\x81\xa1a\x92\x01\xc0"),
        (serialize("keyvalue", {"b": True, "a": "x y"}), "b=True\na=x y"),
        (serialize("keyvalue", pairs, serializer_opts={"quoting": True, "separator": ": ", "line_ending": "\r\n"}),
         "a: 'it'\"'\"'s'\r\nb: 1"),
    ]])


def test_toml_and_ini_are_merged(tmp):
    host = Host(tmp, {"/toml": merge("toml", {"plugins": {"io.cri": {"new": 1}}}),
                      "/ini": merge("configparser", {"s": {"New": 1}}, allow_no_value=True)},
                {"toml": TOML.replace("\n", "\r\n"), "ini": INI})
    host.changes_all()
    wanted = tomllib.loads(TOML)
    wanted["plugins"]["io.cri"]["new"] = 1
    same(tomllib.loads((host.root / "toml").read_text()), wanted)
    old, new = (configparser.ConfigParser(allow_no_value=True) for _ in range(2))
    old.read_string(INI)
    old["s"]["new"] = "1"
    new.read(host.root / "ini")
    same({name: dict(new[name]) for name in new}, {name: dict(old[name]) for name in old})


def test_how_the_old_file_is_read(tmp):
    new = {"n": 1}
    edited(tmp, [
        (*merge("yaml", new, encoding="latin-1"), b"a: \xe9\n", b'a: "\\xE9"\nn: 1\n'),
        (*serialize("yaml", new, merge_if_exists=True, encoding="latin-1"), b"a: \xe9\n", b"a: \xe9\nn: 1\n"),
        (*merge("yaml", new), b"a: \xe9\n", "is not UTF-8"),
        (*merge("json", new, strict=False), b'{"a": "\\"\t"}', b'{\n  "a": "\\"\\t",\n  "n": 1\n}\n'),
        (*merge("json", new), b'{"a": "\t"}', "line 1 of"),
        (*merge("keyvalue", new, separator=":", quoting=False), b"\xef\xbb\xbf# c\r\n\r\na:'b'", b"a:b\nn:1\n"),
        (*serialize("keyvalue", {"n": "it's"}, merge_if_exists=True, serializer_opts={"quoting": True}), b'a="b c"\n',
         b"a='b c'\nn='it'\"'\"'s'\n"),
        (*merge("keyvalue", new), b"a=1\nb\n", "line 2 of"),
        (*merge("msgpack", new), b"\x81\xa1a\x02", b"\x82\xa1a\x02\xa1n\x01"),
        (*merge("configparser", {"s": new}), b"[s]\na = 1\na = 2\n", "given twice"),
        *((*merge("toml", new), b"ok = 1\n" + bad, "line 2 of")
          for bad in (b"ok = 2", b"a = 'b", b"a = [1 2]", b"a = b", b"[ok]", b"a = 1 2", b"a = " + b"[" * 999, b"\0")),
    ])
