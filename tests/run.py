#!/usr/bin/env python3
"""Run the unit tests and the system tests, several at a time, and print one count.

A system test is a function test_NAME(tmp) in tests/system/test_GROUP.py; tmp is an empty directory of its own.
A module may also have cases(), which yields more (name, function) pairs.
"""

import argparse
import fnmatch
import functools
import importlib
import os
import signal
import subprocess
import sys
import tempfile
import traceback
import unittest
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Test = tuple[str, Callable[[Path], None]]
SYSTEM = Path(__file__).resolve().parent / "system"


def run_unit(program: Path, name: str, tmp: Path) -> None:
    done = subprocess.run([program, name], cwd=tmp, capture_output=True, text=True, errors="replace", timeout=300)
    assert done.returncode == 0, f"exit {done.returncode}\n{done.stdout}{done.stderr}"


def unit_tests(build: Path) -> Iterator[Test]:
    program = build / "tests/unit"
    for name in subprocess.run([program], capture_output=True, text=True, check=True).stdout.split():
        yield f"unit/{name}", functools.partial(run_unit, program, name)


def system_tests() -> Iterator[Test]:
    sys.path.insert(0, str(SYSTEM))
    for path in sorted(SYSTEM.glob("test_*.py")):
        module = importlib.import_module(path.stem)
        found = [(name.removeprefix("test_"), test) for name, test in vars(module).items() if name.startswith("test_")]
        for name, test in [*found, *getattr(module, "cases", list)()]:
            yield f"{path.stem.removeprefix('test_')}/{name}", test


def run(test: Test) -> str:
    name, function = test
    with tempfile.TemporaryDirectory(prefix="reeve-test.") as tmp:
        try:
            function(Path(tmp))
        except unittest.SkipTest as why:
            print(f"SKIP {name}: {why}\n", end="", flush=True)
            return "skipped"
        except Exception:
            print(f"FAIL {name}\n{traceback.format_exc()}\n", end="", flush=True)
            return "failed"
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--only", default="*", help="globs over names, such as 'unit/value/* fleet/*'")
    parser.add_argument("--list", action="store_true", help="print their names, and run none")
    args = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's "&" ignores it, and the programs would too
    build = args.build.resolve()
    os.environ["REEVE_BUILD"] = str(build)
    known = [*system_tests(), *unit_tests(build)]
    tests = [test for test in known if any(fnmatch.fnmatchcase(test[0], glob) for glob in args.only.split())]
    if args.list:
        print(*(name for name, _ in tests), sep="\n")
        return 0
    # Many tests wait on timers, so more of them run than there are cores.
    with ThreadPoolExecutor(2 * len(os.sched_getaffinity(0))) as pool:
        counts = Counter(pool.map(run, tests))
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
