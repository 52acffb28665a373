"""From any starting tree, one run gives the declared one, a dry run foretells it, and a second changes nothing."""

import functools
import os
import random
import stat

from support import same, write_files
from test_states import Host

OWNED = {"force": True, "makedirs": True}
STATES = {
    "/srv/a": ("file.directory", {"mode": "0750", **OWNED}),
    "/srv/a/file": ("file.managed", {"contents": "text", "mode": "0640", "follow_symlinks": False}),
    "gone": ("file.absent", {"name": "/srv/gone"}),
    "/srv/link": ("file.symlink", {"target": "a/file", **OWNED}),
    "/srv/tree": ("file.recurse", {"source": "salt://tree", "clean": True, "file_mode": "0600", "dir_mode": "0700"}),
}
SITE = {"classes/tree/one": "1", "classes/tree/sub/two": "2"}
WANTED = {
    "a": 0o750,
    "a/file": (0o640, "text\n"),
    "link": "a/file",
    "tree": 0o700,
    "tree/one": (0o600, "1"),
    "tree/sub": 0o700,
    "tree/sub/two": (0o600, "2"),
}
# What may be in each place at first. Where Salt refuses another kind of thing, Reeve does too.
KINDS = {
    "a": "ndf",
    "a/file": "nfl",
    "gone": "nfdl",
    "gone/inside": "nfdl",
    "link": "nfdl",
    "link/inside": "nf",
    "tree": "nd",
    "tree/one": "nf",
    "tree/stray": "nfdl",
    "tree/stray/inside": "nfl",
    "tree/sub": "nd",
    "tree/sub/two": "nf",
    "tree/sub/stray": "nfdl",
}


def scatter(top, dice):
    for name, kinds in KINDS.items():
        path, kind = top / name, dice.choice(kinds)
        if path.parent.is_symlink() or not path.parent.is_dir():
            continue
        if kind == "l":
            path.symlink_to(dice.choice(["/bystander", "/bystander/file", "nowhere", path.name]))
        elif kind != "n":
            path.mkdir() if kind == "d" else path.write_text(dice.choice(["", "1", "text\n", "TEXT\n"]))
            path.chmod(0o700 | dice.randrange(0o100))


def described(path):
    mode = stat.S_IMODE(path.lstat().st_mode)
    return os.readlink(path) if path.is_symlink() else mode if path.is_dir() else (mode, path.read_text())


def converges(seed, tmp):
    host = Host(tmp, STATES, site=SITE)
    bystander = write_files(host.root, {"bystander/file": "mine"}) / "bystander"
    before = [described(path) for path in (bystander, bystander / "file")]
    top = host.root / "srv"
    top.mkdir()
    scatter(top, random.Random(seed))
    host.converge({key: state["status"] for key, state in host.apply("--test").items()})
    same({str(path.relative_to(top)): described(path) for path in top.rglob("*")}, WANTED)
    same([described(path) for path in (bystander, *bystander.iterdir())], before)


def cases():
    return [(str(seed), functools.partial(converges, seed)) for seed in range(60)]
