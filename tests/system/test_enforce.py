"""The recorded enforcement cases, each in a sandbox of its own. Those that use a function Reeve lacks are left out."""

import functools
import json
import os
import re
import subprocess
import sys
import unittest

from support import BIN, ROOT

CONFORMANCE = ROOT / "tests/system/conformance"
# STATE(file_managed) is file.managed.
KNOWN = set(re.findall(r"^STATE\((\w+)\)", (ROOT / "states/modules/modules.def").read_text(), re.M))


def functions_of(case):
    texts = (text for path, text in case["files"].items() if path.endswith(".sls"))
    return {"_".join(found) for text in texts for found in re.findall(r"^  (\w+)\.(\w+):?$", text, re.M)}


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
            if functions_of(case) <= KNOWN:
                yield case["name"], functools.partial(run_case, path, case["name"])
