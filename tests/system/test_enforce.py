"""The recorded enforcement cases, each in a sandbox of its own."""

import functools
import json
import os
import unittest

from conformance import enforce
from support import BIN, ROOT, is_sanitized

CONFORMANCE = ROOT / "tests/system/conformance"


@functools.cache
def sandbox_works():
    """A case that needs no Reeve shows whether this machine allows the namespaces and mounts."""
    return not enforce.run_case({"name": "probe", "files": {}, "by_hand": "true"}, "hand", None)["problem"]


def run_case(case, _tmp):
    if os.geteuid() != 0:
        raise unittest.SkipTest("needs root")
    if not sandbox_works():
        raise unittest.SkipTest("the sandbox cannot be made here")
    if "parallel: " in json.dumps(case["files"]) and is_sanitized("t"):
        raise unittest.SkipTest("ThreadSanitizer cannot follow a thread that starts after a fork")
    verdict = enforce.run_case(case, "reeve", str(BIN / "reeve"))
    if (verdict["problem"] or "").startswith("setup exited"):
        raise unittest.SkipTest(f"this machine cannot set the case up: {verdict['problem']}")
    assert not verdict["problem"], f"{verdict['problem']}\n{verdict['log']}"


def cases():
    for path in sorted(CONFORMANCE.glob("enforce*.jsonl")):
        for case in map(json.loads, path.read_text().splitlines()):
            yield case["name"], functools.partial(run_case, case)
