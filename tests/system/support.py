"""What all system tests use: the built programs, and sites on disk."""

import json
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ["REEVE_BUILD"]) / "bin"

# A sanitizer's finding must not pass for one of the programs' own exit statuses.
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = "exitcode=99"
os.environ["TSAN_OPTIONS"] = "exitcode=99 atexit_sleep_ms=0"


def is_sanitized(letter=""):
    """With any sanitizer, or with "a" for addresses or "t" for threads."""
    return f"{letter}san_init".encode() in (BIN / "reeve").read_bytes()


def write_files(top, files):
    """Write {path: text or bytes} below top, and return top."""
    for name, content in files.items():
        path = top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return top


def run(program, *args, status=0, **options):
    """Run one of the built programs, require that exit status, and return the finished process."""
    command = [str(BIN / program), *map(str, args)]
    options.setdefault("timeout", 120)
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", **options)
    assert done.returncode == status, f"{command} exited {done.returncode}, not {status}\n{done.stdout}{done.stderr}"
    return done


def reeve(*args, **options):
    return run("reeve", *args, **options)


def reeve_json(*args, **options):
    return json.loads(reeve(*args, "--json", **options).stdout)


def same(got, want):
    assert got == want, f"\n  got  {got!r}\n  want {want!r}"


def contains(text, *parts):
    for part in parts:
        assert part in text, f"{part!r} is not in:\n{text}"


def on_hung_mount(how, point, program, *args, status):
    """Run a program in a mount namespace of its own, with a FUSE mount at point."""
    if os.geteuid() != 0 or not os.path.exists("/dev/fuse") or not shutil.which("unshare"):
        raise unittest.SkipTest("needs root, FUSE and unshare")
    point.mkdir()
    helper = Path(__file__).with_name("hung_mount.py")
    command = ["unshare", "--mount", sys.executable, "-B", helper, how, point, BIN / program, *args]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    if "cannot mount" in done.stderr or done.stderr.startswith("unshare:"):
        raise unittest.SkipTest(done.stderr.strip())
    assert done.returncode == status, f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done
