"""How a part of the benchmark takes and records its samples.

A part is a function bench_NAME(bench) in tests/bench/part_GROUP.py, and is called GROUP/NAME. It may import what the
system tests do (cluster, support), and raises unittest.SkipTest where something that it needs is not installed.

    def bench_facts(bench: Bench) -> None:
        costs = [cost_of([BIN / "reeve", "facts"]) for _ in range(5)]
        bench.record("agent", "Gathering facts: CPU", "ms", [1000 * cost.cpu for cost in costs], floor=20, aim=10)
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

REEVE = "Reeve"
WORKLOAD = Path(__file__).resolve().parent / "workload.py"


@dataclass
class Measure:
    table: str  # which table of docs/performance.md has it
    title: str
    unit: str
    samples: list[float]
    floor: float | None = None  # the worst median that will do
    aim: float | None = None
    more_is_better: bool = False
    who: str = REEVE  # a peer's measure has the title and unit of Reeve's, and is shown as a ratio to it
    headline: bool = False  # Reeve's measure is in the chart, with its peers

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def meets(self, goal: float | None) -> bool:
        return goal is None or (self.median >= goal if self.more_is_better else self.median <= goal)


@dataclass
class Bench:
    tmp: Path  # an empty directory of the part's own
    build: Path
    scale: float = 1  # below 1 for a trial, whose results are not kept
    measures: list[Measure] = field(default_factory=list)

    def size(self, full: int) -> int:
        return max(1, round(full * self.scale))

    def record(self, table: str, title: str, unit: str, samples: float | Iterable[float], **options: Any) -> Measure:
        """The options are the other fields of Measure."""
        samples = list(samples) if isinstance(samples, Iterable) else [samples]
        measure = Measure(table, title, unit, samples, **options)
        self.measures.append(measure)
        print(f"  {title} ({measure.who}): {measure.median:.4g} {unit}", file=sys.stderr, flush=True)
        return measure


@dataclass
class Cost:
    wall: float = 0  # seconds
    cpu: float = 0  # seconds, user and system, with the children that were waited for
    peak: float = 0  # MiB resident, in the largest process
    stdout: str = ""


def cost_of(command: Sequence[object], status: int = 0, **options: Any) -> Cost:
    """Run a command to its end. The options are Popen's.

    The kernel never gives a peak below that of the process that forked, so GNU time forks the command, not Python.
    """
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err, tempfile.NamedTemporaryFile() as kib:
        timed = ["time", "--quiet", "--format=%M", f"--output={kib.name}", *map(str, command)]
        start = time.perf_counter()
        process = subprocess.Popen(timed, stdin=subprocess.DEVNULL, stdout=out, stderr=err, **options)
        _, ending, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(ending)
        out.seek(0)
        err.seek(0)
        assert process.returncode == status, f"{command} exited {process.returncode}\n{err.read()[-3000:]}"
        return Cost(wall, usage.ru_utime + usage.ru_stime, int(kib.read()) / 1024, out.read())


@dataclass
class Running:
    """A process that goes on running."""

    pid: int

    def status(self, name: str) -> int:
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))

    def cpu(self) -> float:
        """Its threads' time is exact. That of its children is counted in clock ticks."""
        children = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[13:15]
        clock = ~self.pid << 3 | 2  # what clock_getcpuclockid(3) gives, which Python lacks
        return time.clock_gettime(clock) + sum(map(int, children)) / os.sysconf("SC_CLK_TCK")

    def resident(self) -> float:
        return self.status("VmRSS") / 1024

    def peak(self) -> float:
        return self.status("VmHWM") / 1024

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    @contextmanager
    def cost(self) -> Iterator[Cost]:
        """What it spends during a with statement, known after it. This starts its peak anew."""
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")
        cost, cpu, start = Cost(), self.cpu(), time.perf_counter()
        yield cost
        cost.wall, cost.cpu, cost.peak = time.perf_counter() - start, self.cpu() - cpu, self.peak()


def write_workload(flavour: str, out: Path, target: Path | str, classes: int = 20, nodes: int | None = None) -> Path:
    """W1000 unless told otherwise."""
    options = ["--target", target, "--classes", classes, *(["--nodes", nodes] if nodes else [])]
    subprocess.run([sys.executable, WORKLOAD, flavour, out, *map(str, options)], check=True)
    return out
