#!/usr/bin/env python3
"""Put a fleet through a schedule of faults for each seed, and walk the crash points of each durable write."""

import argparse
import fnmatch
import functools
import os
import signal
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def trials(seeds: list[str], faults: int) -> dict[str, Callable[[Path], Counter]]:
    sys.path.append(str(Path(__file__).resolve().parent.parent / "system"))
    from crashes import SCENARIOS, walk
    from schedule import ordeal

    found = {f"schedule/{seed}": functools.partial(ordeal, seed=seed, count=faults) for seed in seeds}
    for name in SCENARIOS:
        for fatal, mode in (False, "fails"), (True, "kills"):
            found[f"crash/{name}/{mode}"] = lambda tmp, how=(name, fatal): Counter({"crash points": walk(*how, tmp)})
    return found


def attempt(name: str, trial: Callable[[Path], Counter]) -> Counter:
    with tempfile.TemporaryDirectory(prefix="reeve-faults.") as tmp:
        try:
            tally = trial(Path(tmp))
        except Exception:
            print(f"FAIL {name}\n{traceback.format_exc()}\n", end="", flush=True)
            return Counter(failed=1)
    print(f"ok {name}\n", end="", flush=True)
    return tally + Counter(passed=1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--only", default="*", help="a glob over names, such as 'schedule/*' or 'crash/agent*'")
    parser.add_argument("--seeds", default="1")
    parser.add_argument("--faults", type=int, default=100, help="for each seed")
    args = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ["REEVE_BUILD"] = str(args.build.resolve())
    known = trials(args.seeds.split(), args.faults)
    with ThreadPoolExecutor(2 * len(os.sched_getaffinity(0))) as pool:
        tally = sum(pool.map(lambda name: attempt(name, known[name]), fnmatch.filter(known, args.only)), Counter())
    passed, failed = tally.pop("passed", 0), tally.pop("failed", 0)
    print(*(f"{count:7,} {what}\n" for what, count in sorted(tally.items())), sep="", end="")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
