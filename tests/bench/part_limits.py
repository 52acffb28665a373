"""How soon a site that is past a limit is refused."""

import subprocess

from bombs import BOMBS
from measures import Bench
from stage import timed
from support import BIN, write_files


def bench_refusals(bench: Bench) -> None:
    times = {}
    for name, (files, _, _) in BOMBS.items():
        command = ["prlimit", f"--as={1 << 30}", BIN / "reeve", "compile", "--node", "n"]
        site = write_files(bench.tmp / name / "site", files)
        times[name] = timed(subprocess.run, [*command, "--site", site], capture_output=True)
    worst = max(times, key=times.get)
    bench.record("limits", f"Refusing each of {len(times)} sites that are past a limit", "s", list(times.values()))
    bench.record("limits", f"The slowest, with {worst}", "s", times[worst], floor=5)
