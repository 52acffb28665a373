"""Each kind of file, saved in each way: it gives the clean file's value, or an error that names the file and cause."""

import json
import subprocess
from dataclasses import dataclass

from secrecy import Pkcs7Key, SealingKey
from support import BIN, contains, same, write_files

TEXT = "café ☃\nend\n"
BLOCK = "k: |\n  café ☃\n  end\nlast: 1\n"
OBJECT = '{\n  "k": "café ☃\\nend\\n"\n}\n'
STATE = "s:\n  test.nop:\n    - name: |\n        café ☃\n        end\n    - order: 1\n"
MISSING = "exit status 1"


@dataclass
class Refused:
    cause: str


@dataclass
class Kind:
    syntax: str
    path: str
    text: object  # or a function that makes it from the keys
    probe: object  # gives the command, and a function that picks the value from its JSON
    blank: object  # what the file gives if it says nothing
    others: dict
    value: object = TEXT


def hiera(backend, path):
    return {"hiera.yaml": f"version: 5\nhierarchy: [{{name: only, {backend}, path: {path}}}]\n"}


def reeve(*args, pick=lambda answer: answer):
    return ["reeve", *args, "--site", ".", "--json"], pick


def lookup(*args):
    return reeve("lookup", "k", "--node", "n1", "--reveal", *args)


def state_names(answer):
    return "".join(state["name"] for state in answer["states"])


def file_text(answer):
    return answer["states"][0]["contents"][0]["text"].removesuffix("\n")


def importing(statement):
    return {"classes/c.sls": "{% " + statement + " %}\ns: {test.nop: [name: {{ (m or {}).get('k', '') | json }}]}\n"}


COMPILE = reeve("compile", "--node", "n1", "--class", "c", "--low", pick=state_names)
FACT = {"data/common.yaml": "k: '%{facts.k}'\n"}
PILLAR = hiera("data_hash: pillar_data", "p.sls")
IMPORT = ["reeve", "init", "new", "--from-salt", "salt", "pillar", "--json"]
CLASSES = ["reeve", "classes", "--site", "new", "--node", "n1", "--json"]
IMPORTED = ["reeve", "lookup", "k", "--site", "new", "--node", "n1", "--json"]
SALT = {"salt/top.sls": "", "salt/c.sls": STATE, "pillar/top.sls": "", "pillar/p.sls": BLOCK}
SEALED = {"data/common.yaml": lambda keys: f"k: {keys.sealed(TEXT, '--raw')}\n"}
ENVELOPE = {"data/common.yaml": lambda keys: f"k: {keys.pkcs7(TEXT + chr(10))}\n"}

# fmt: off
KINDS = {
    "hiera": Kind("yaml", "hiera.yaml", "version: 5\nhierarchy:\n  - name: é\n    path: é.yaml\n", lookup(), MISSING,
                  {"data/é.yaml": BLOCK}),
    "reeve": Kind("yaml", "reeve.yaml", "class_paths:\n  - é\n", COMPILE, Refused("no class"), {"é/c.sls": STATE}),
    "inventory": Kind("yaml", "inventory.yaml", "nodes:\n  n1:\n    facts:\n      k: |\n        café ☃\n        end\n"
                      "    tags: [a]\n", lookup(), "", FACT),
    "yaml_data": Kind("yaml", "data/a.yaml", BLOCK, lookup(), MISSING, hiera("data_hash: yaml_data", "a.yaml")),
    "json_data": Kind("json", "data/a.json", OBJECT, lookup(), Refused("empty"),
                      hiera("data_hash: json_data", "a.json")),
    "eyaml_data": Kind("yaml", "data/common.yaml", lambda keys: "k: >\n  " + keys.pkcs7(TEXT).replace("A", "A\n  ", 3)
                       + "\nlast: 1\n", lookup("--pkcs7-key", "../pkcs7.pem"), MISSING, {}),
    "pillar": Kind("yaml", "data/p.sls", "{% set x = 1 %}\n" + BLOCK, lookup(), MISSING, PILLAR),
    "pillar_include": Kind("yaml", "data/q.sls", BLOCK, lookup(), MISSING, {**PILLAR, "data/p.sls": "include: [q]"}),
    "states_top": Kind("yaml", "salt/top.sls", "base:\n  # é\n  'n*':\n    - c\n", ([IMPORT, CLASSES], list), [], SALT,
                       ["c"]),
    "pillar_top": Kind("yaml", "pillar/top.sls", "base:\n  # é\n  'n*':\n    - p\n", ([IMPORT, IMPORTED], str), MISSING,
                       SALT),
    "class": Kind("yaml", "classes/c.sls", STATE, COMPILE, "", {}),
    "class_without_jinja": Kind("shebang", "classes/c.sls", "#!yaml\n" + STATE, COMPILE, "", {}),
    "map_jinja": Kind("jinja", "classes/map.jinja", "{% load_yaml as m %}\n" + BLOCK + "{% endload %}\n", COMPILE,
                      Refused("'m'"), importing("from 'map.jinja' import m")),
    "import_yaml": Kind("yaml", "classes/m.yaml", BLOCK, COMPILE, "", importing("import_yaml 'm.yaml' as m")),
    "import_json": Kind("json", "classes/m.json", OBJECT, COMPILE, Refused("empty"),
                        importing("import_json 'm.json' as m")),
    "template": Kind("jinja", "classes/t.j2", "{{ 'café' }} ☃\n{% if true -%}\nend{% endif %}\n",
                     reeve("compile", "--node", "n1", "--class", "c", pick=file_text), "",
                     {"classes/c.sls": "/f: {file.managed: [source: 'salt://t.j2', template: jinja]}"}, TEXT.rstrip()),
    "site_facts": Kind("json", "facts/n1.json", OBJECT, lookup(), Refused("empty"), FACT),
    "facts": Kind("json", "f.json", OBJECT, lookup("--facts", "f.json"), Refused("empty"), FACT),
    "context": Kind("json", "c.json", OBJECT, reeve("render", "t.j2", "--context", "c.json"), Refused("empty"),
                    {"t.j2": "{{ k }}"}),
    "private_key": Kind("key", "k.key", lambda keys: keys.read("sealing.key"), lookup("--secret-key", "k.key"),
                        Refused("not a private key"), SEALED),
    "pkcs7_key": Kind("key", "k.pem", lambda keys: keys.read("pkcs7.pem"), lookup("--pkcs7-key", "k.pem"),
                      Refused("not a private key"), ENVELOPE),
    "public_key": Kind("key", "secret.pub", lambda keys: keys.read("sealing.key.pub"),
                       reeve("secret", "rekey", "--pkcs7-key", "../pkcs7.pem", pick=lambda answer: answer["files"]),
                       Refused("not a public key"), ENVELOPE, {"data/common.yaml": 1}),
    # A daemon shows what it read by refusing it, before it does anything else.
    "daemon": Kind("yaml", "master.yaml", "state-dir: state\nsite:\n  café\n",
                   (["reeve-master", "--config", "master.yaml", "--listen", "127.0.0.1:0"], None), None, {},
                   Refused("site café:")),
}
# fmt: on

COMMENTS = {"yaml": "# é\n", "shebang": "#!yaml\n# é\n", "jinja": "{# é -#}\n"}


def forms(kind):
    """Yield the name of each way to save the file, a function from the clean text to it, and what that gives."""
    yield "clean", lambda text: text, kind.value
    yield "crlf", lambda text: text.replace("\n", "\r\n"), kind.value
    yield "bom", lambda text: "\ufeff" + text, kind.value
    yield "notepad", lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(), kind.value
    yield "no_final_newline", str.rstrip, kind.value
    yield "utf16le", lambda text: ("\ufeff" + text).encode("utf-16-le"), Refused("UTF-16")
    yield "utf16be", lambda text: ("\ufeff" + text).encode("utf-16-be"), Refused("UTF-16")
    if kind.blank is not None:
        yield "empty", lambda text: "", kind.blank
        yield "bom_only", lambda text: "\ufeff\r\n" if kind.syntax != "jinja" else "\ufeff", kind.blank
        if kind.syntax in COMMENTS:
            yield "comment_only", lambda text: COMMENTS[kind.syntax], kind.blank
        if kind.syntax == "yaml":
            yield "markers_only", lambda text: "---\n...\n", kind.blank
    if kind.syntax == "yaml":
        yield "markers", lambda text: f"# é\n---\n{text}...\n", kind.value
        yield "tabs", lambda text: text.replace("\n  ", "\n\t"), Refused("tab")
        yield "latin1", lambda text: b"# caf\xe9\n" + text.encode(), Refused("not UTF-8")
    if kind.syntax == "json":
        yield "tabs", lambda text: text.replace("\n  ", "\n\t"), kind.value


class Keys:
    """Made only when a case asks for one."""

    def __init__(self, tmp):
        self.tmp, self.made = tmp, {}

    def key(self, maker, name):
        return self.made.get(name) or self.made.setdefault(name, maker(self.tmp / name))

    def sealed(self, *args):
        return self.key(SealingKey, "sealing.key")(*args)

    def pkcs7(self, text):
        return self.key(Pkcs7Key, "pkcs7.pem")(text)

    def read(self, name):
        self.pkcs7("x") if name == "pkcs7.pem" else self.sealed("x")
        return (self.tmp / name).read_text()

    def text(self, given):
        return given(self) if callable(given) else given


def check(tmp, kind, save, wanted):
    keys, path = Keys(tmp), tmp / "site" / kind.path
    files = {name: keys.text(text) for name, text in {"facts/default.json": "{}", **kind.others}.items()}
    write_files(tmp / "site", {**files, kind.path: save(keys.text(kind.text))})
    for leftover in ("{}~", ".{}.swp", "#{}#", "._{}", "{}.bak", "{}.orig"):
        path.with_name(leftover.format(path.name)).write_bytes(b"\0{{ {% [")
    path.with_name(f".#{path.name}").symlink_to("someone@host.1234")

    commands, pick = kind.probe
    for program, *args in commands if isinstance(commands[0], list) else [commands]:
        done = subprocess.run([BIN / program, *args], cwd=tmp / "site", capture_output=True, timeout=120)
        if done.returncode:
            break
    said = (done.stdout + done.stderr).decode(errors="replace")
    status = 2 if isinstance(wanted, Refused) else 1 if wanted == MISSING else 0
    assert done.returncode == status, f"exit {done.returncode}, not {status}\n{said}"
    if isinstance(wanted, Refused):
        contains(said, wanted.cause, "" if wanted in (kind.value, kind.blank) else path.name)
    elif status == 0:
        same(pick(json.loads(done.stdout)), wanted)


def cases():
    for name, kind in KINDS.items():
        for form, *row in forms(kind):
            yield f"{name}/{form}", lambda tmp, kind=kind, row=row: check(tmp, kind, *row)
