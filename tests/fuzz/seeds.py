"""What each fuzz target starts from: the conformance cases where they fit, and a few well-formed inputs elsewhere."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from msgpack import packb

ROOT = Path(__file__).resolve().parents[2]
FINDINGS = ROOT / "tests/fuzz/findings"
ID, KEY = "0123456789abcdef", bytes(32)


def cases(pattern: str) -> Iterator[dict]:
    for path in sorted((ROOT / "tests/system/conformance").glob(f"{pattern}.jsonl")):
        yield from map(json.loads, path.read_text().splitlines())


def files(pattern: str, suffix: str) -> list[str]:
    found = (item for case in cases(pattern) for item in case.get("files", {}).items())
    return [text for path, text in found if path.endswith(suffix) and isinstance(text, str)]


def library(pattern: str) -> list[str]:
    return [path.read_text() for path in sorted((ROOT / "states/classes").rglob(pattern))]


def message() -> list[bytes]:
    parcels = [[1, 7, KEY, b"\x01\x0a\x80"], [2, 8, KEY, None], [6, 7, None, None]]
    bodies = {
        "FACTS": {"facts": packb({"os": {"family": "Debian"}, "n": [1.5, -70000, 2**40, None, True]})},
        "BUNDLE_UP": {"parcels": parcels, "sent": 128 << 10, "taken": 0},
    }
    rows = re.findall(r"MESSAGE\((\w+), +(\d+)", (ROOT / "proto/messages.def").read_text())
    return [bytes([1, int(number)]) + packb(bodies.get(name, {"job": ID})) for name, number in rows]


def report() -> list[bytes]:
    label = {"id": "a", "function": "cmd.run"}
    state = {**label, "name": "n", "status": "failed", "comment": "c", "changes": {"x": [1]}, "duration_ms": 1500.5}
    base = {"format": 1, "run": ID, "job": "", "revision": ID, "catalog": ID, "started": 1, "counts": [1, 1, 1, 1]}
    extras = {"merged": [ID], "slow": [{**label, "duration_ms": 9}], "unmanaged": [{**label, "name": "n"}]}
    return [packb(each) for each in ({**base, "states": [state], **extras}, {**base, "command": {}, "error": "e"})]


def catalog() -> list[bytes]:
    def state(name: str, function: str, args: dict, *contents: list) -> list:
        return [name, "a", function, f"/{name}", args, 0, contents]

    part = [
        state("f", "file.managed", {"mode": "0644", "watch_in": [{"service": "s"}]}, ["", 2, KEY, False, b"ab"]),
        state("t", "file.recurse", {"source": "salt://t", "order": 1}, ["x", 9, KEY, True, KEY * 2, 3]),
        state("s", "service.running", {"require": [{"sls": "a"}, "f"], "retry": {"attempts": 2}, "unless": ["x"]}),
    ]
    root = {"format": 1, "cluster": hashlib.blake2b(KEY, digest_size=32).digest(), "node": "node", "revision": ID}
    # The box key that the target makes from a seed of zeros.
    key = bytes.fromhex("5bf55c73b82ebe22be80f3430667af570fae2556a6415e6b30d4065300aa947d")
    return [packb(part), packb({**root, "key": key, "epoch": 1, "serial": 1, "manifest": {"parts": KEY * 2}})]


def join() -> list[str]:
    def keys(count: int) -> str:
        packed = KEY * (2 + count)
        packed += hashlib.blake2b(packed, digest_size=32).digest()[:3]
        return base64.urlsafe_b64encode(packed).decode().rstrip("=")

    return [f"reeve1:host:7460/{keys(1)}", f" reeve1:[::1]:1,b:2/{keys(2)}\n", f"a:1/{'A' * 43}"]


def types() -> list[str]:
    written = re.findall(r"{% param \w+: (.*?)(?: = .*?)? %}", "".join(library("*.sls")), re.DOTALL)
    return [f"{each}\f{value}" for each in written for value in ('"10.0.0.1"', '{"a": {"groups": ["b"], "uid": 1}}')]


def hiera() -> list[str]:
    found = ([text for path, text in case["files"].items() if path.startswith("data/")] for case in cases("hiera*"))
    return ["\f".join(texts[::-1][:2]) for texts in found] + [
        f"k: 1\f\f{each}" for each in files("hiera*", "hiera.yaml")
    ]


SEEDS = {
    "message": message,
    "report": report,
    "catalog": catalog,
    "join": join,
    "yaml": lambda: files("hiera*", ".yaml") + files("sls", ".sls"),
    "type": types,
    "target": lambda: [
        "node[01-12],login* and not (T@gpu or C@a::b)\fnode07",
        "G@os:family:Deb* or E@^n\\d+ or R@r\fn1",
    ],
    "hostrange": lambda: ["node[001-128,200],login*,r[1-2]n[8-11].x\fnode007", "a?,[!b]c[1,3]\fac1"],
    "jinja": lambda: (
        [f"{case['template']}\f{json.dumps(case.get('context'))}" for case in cases("jinja")] + library("*.jinja")
    ),
    "sls": lambda: files("sls", ".sls") + files("enforce*", ".sls") + library("*.sls"),
    "hiera": hiera,
}


def write_seeds(target: str, folder: Path) -> None:
    """With the inputs that once made it fail."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in [*SEEDS[target](), *(path.read_bytes() for path in FINDINGS.glob(f"{target}-*"))]:
        data = seed.encode(errors="surrogatepass") if isinstance(seed, str) else seed
        (folder / hashlib.sha1(data).hexdigest()).write_bytes(data)


def dictionary() -> str:
    """The names of filters, functions and arguments, which a fuzzer seldom guesses."""
    sources = [path for folder in ("master/template", "states/modules") for path in (ROOT / folder).glob("*.c")]
    words = {word for path in sources for word in re.findall(r'{ "([a-z_.0-9]+)",', path.read_text())}
    return "".join(f'"{word}"\n' for word in sorted(words))
