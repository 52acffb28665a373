#!/usr/bin/env python3
"""Run the parts of the benchmark, one at a time, and print their tables. measures.py says what a part is.

Each part's results are kept in BUILD/bench until it runs again, so the parts can be run separately.
"""

import argparse
import dataclasses
import fnmatch
import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path

import figures
from measures import Bench, Measure

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent.parent / "docs"
Part = Callable[[Bench], None]


def parts() -> Iterator[tuple[str, Part]]:
    sys.path.append(str(HERE.parent / "system"))
    for path in sorted(HERE.glob("part_*.py")):
        for name, part in vars(importlib.import_module(path.stem)).items():
            if name.startswith("bench_"):
                yield f"{path.stem.removeprefix('part_')}/{name.removeprefix('bench_')}", part


def run(name: str, part: Part, build: Path, scale: float) -> list[Measure] | None:
    """None if it failed."""
    print(f"{name}, at a load of {os.getloadavg()[0]:.1f}", file=sys.stderr, flush=True)
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="reeve-bench.") as tmp:
        bench = Bench(Path(tmp), build, scale)
        try:
            part(bench)
        except unittest.SkipTest as why:
            print(f"SKIP {name}: {why}", file=sys.stderr)
        except Exception:
            print(f"FAIL {name}\n{traceback.format_exc()}", file=sys.stderr)
            return None
    print(f"  took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return bench.measures


def isolate() -> None:
    """Start again with only a loopback network and an empty /run, so no peer can call home or meet a real agent."""
    if os.environ.pop("REEVE_BENCH_ISOLATED", None):
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/run"], check=True)
        # Under Puppet, Facter reads only this file, and without it asks for cloud metadata.
        Path("/run/etc/facter").mkdir(parents=True)
        Path("/run/etc/facter/facter.conf").write_text('facts: {blocklist: ["EC2", "GCE", "az_metadata", "cloud"]}\n')
        subprocess.run(["mount", "-t", "overlay", "-o", "lowerdir=/run/etc:/etc", "overlay", "/etc"], check=True)
        return
    command = ["unshare", "--net", "--mount", *(["--map-root-user"] if os.geteuid() else []), *sys.orig_argv]
    os.execvpe(command[0], command, {**os.environ, "REEVE_BENCH_ISOLATED": "1"})


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    system = re.search(r'PRETTY_NAME="(.*)"', Path("/etc/os-release").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else os.uname().machine
    cores = len(os.sched_getaffinity(0))
    return f"Measured on {cores} cores ({processor}) with {memory:.0f} GiB, under {system[1] if system else 'Linux'}.\n"


def publish(measures: list[Measure]) -> None:
    page, tables = DOCS / "performance.md", figures.tables(measures)
    text = page.read_text()
    if homeless := tables.keys() - {mark[2] for mark in figures.TABLE.finditer(text)}:
        sys.exit(f"{page} has no place for these tables: {', '.join(sorted(homeless))}")
    page.write_text(figures.fill(text, {**tables, "machine": machine()}))
    (DOCS / "performance.svg").write_text(figures.chart(measures))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--only", default="*", help="a glob over names such as fleet/*")
    parser.add_argument("--scale", type=float, default=1, help="try them at this share of their size; keep nothing")
    parser.add_argument("--publish", action="store_true", help="run nothing; write the kept results into docs/")
    args = parser.parse_args()
    if not args.publish:
        isolate()
    build = args.build.resolve()
    os.environ["REEVE_BUILD"] = str(build)
    known = dict(parts())
    chosen = [] if args.publish else fnmatch.filter(known, args.only)
    if not chosen and not args.publish:
        parser.error(f"no part matches {args.only}; there are {', '.join(known)}")
    files = {name: build / "bench" / f"{name}.json" for name in known}

    fresh, failed = [], []
    for name in chosen:
        measures = run(name, known[name], build, args.scale)
        fresh += measures or []
        failed += [name] if measures is None else []
        if args.scale == 1:
            files[name].parent.mkdir(parents=True, exist_ok=True)
            files[name].write_text(json.dumps([dataclasses.asdict(each) for each in measures or []], indent=1))

    kept = [Measure(**each) for file in files.values() if file.exists() for each in json.loads(file.read_text())]
    if kept:
        (build / "bench/performance.svg").write_text(figures.chart(kept))
    if args.publish:
        publish(kept)
    for name, table in figures.tables(fresh).items():
        print(f"\n{name}\n\n{table}", end="")
    if failed:
        print(f"\nfailed: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
