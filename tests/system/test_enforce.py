"""The recorded enforcement cases, each in a sandbox of its own."""

import functools
import json
import os
import subprocess
import sys
import unittest

from support import BIN, ROOT

CONFORMANCE = ROOT / "tests/system/conformance"


def run_runner(cases_file, *args):
    command = [sys.executable, "-B", CONFORMANCE / "enforce.py", cases_file, "-v", *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


@functools.cache
def sandbox_works():
    """A case that needs no Reeve shows whether this machine allows the namespaces and mounts."""
    case = json.dumps({"name": "probe", "files": {}, "by_hand": "true"})
    command = [sys.executable, "-B", CONFORMANCE / "enforce.py", "/dev/stdin", "--by-hand"]
    return subprocess.run(command, input=case, capture_output=True, text=True, timeout=120).returncode == 0


def run_case(cases_file, name, _tmp):
    if os.geteuid() != 0:
        raise unittest.SkipTest("needs root")
    if not sandbox_works():
        raise unittest.SkipTest("the sandbox cannot be made here")
    done = run_runner(cases_file, "--reeve", BIN / "reeve", "--only", name)
    if ": setup exited" in done.stdout:
        raise unittest.SkipTest(f"this machine cannot set the case up: {done.stdout.splitlines()[0]}")
    assert done.returncode == 0, done.stdout + done.stderr


def cases():
    for path in sorted(CONFORMANCE.glob("enforce*.jsonl")):
        for case in map(json.loads, path.read_text().splitlines()):
            yield case["name"], functools.partial(run_case, path, case["name"])
