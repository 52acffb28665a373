#!/usr/bin/env python3
"""Fuzz each target until it fails or has had its processor time. Corpora, logs and findings stay in the build."""

import argparse
import fnmatch
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import SEEDS, dictionary, write_seeds


def time_spent(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(target: str, build: Path, seconds: int) -> bool:
    corpus, log = build / "corpus" / target, build / f"{target}.log"
    write_seeds(target, corpus)
    options = [f"-artifact_prefix={build}/{target}-", "-max_len=4096", "-timeout=60", "-rss_limit_mb=3000"]
    options += [f"-dict={build}/words"] if target in ("jinja", "sls", "catalog") else []
    with log.open("w") as output:
        environment = {**os.environ, "FUZZ_TARGET": target}
        fuzzer = subprocess.Popen([build / "tests/fuzzer", *options, corpus], stderr=output, env=environment)
    spent = 0.0
    while fuzzer.poll() is None and (spent := time_spent(fuzzer.pid)) < seconds:
        time.sleep(0.5)
    fuzzer.kill()
    status, text = fuzzer.wait(), log.read_text(errors="replace")
    passed = status == -signal.SIGKILL and spent >= seconds and "ERROR" not in text
    inputs, edges = re.findall(r"^#(\d+).* cov: (\d+)", "#0 cov: 0\n" + text, re.MULTILINE)[-1]
    verdict = "ok" if passed else f"FAILED, see {log}"
    print(f"{target}: {spent:.0f} s, {int(inputs):,} inputs or more, {edges} edges: {verdict}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--only", default="*", help=f"globs over {', '.join(SEEDS)}")
    parser.add_argument("--seconds", type=int, default=600)
    args = parser.parse_args()
    targets = [target for glob in args.only.split() for target in fnmatch.filter(SEEDS, glob)]
    (args.build / "words").write_text(dictionary())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda target: fuzz(target, args.build, args.seconds), targets))
    print(f"{sum(verdicts)} passed, {verdicts.count(False)} failed")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
