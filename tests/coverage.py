#!/usr/bin/env python3
"""Say which lines the tests of a build with --coverage reached. It fails if they are too few, or miss a refusal."""

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

LEAST_SHARE = 0.9
GUARDED = ("pki/", "proto/")
# error_errno is left out: it passes on a failure of the system, where these judge what a peer or a user gave.
REFUSAL = re.compile(r"\berror_(set|at|syntax)\(|\breturn false;")


def counts_in(build: Path) -> dict[str, Counter]:
    notes = [path for path in build.glob("obj/**/*.gcno") if "tests" not in path.relative_to(build).parts]
    output = subprocess.run(["gcov", "--json-format", "--stdout", *notes], capture_output=True, check=True).stdout
    counts: dict[str, Counter] = defaultdict(Counter)
    for file in (file for line in output.splitlines() for file in json.loads(line)["files"]):
        for line in file["lines"] if file["file"].endswith(".c") else []:
            counts[file["file"]][line["line_number"]] += line["count"]
    return counts


def main() -> int:
    counts, reached, lines = counts_in(Path(sys.argv[1])), Counter(), Counter()
    missed = []
    for path, by_line in sorted(counts.items()):
        for folder in str(Path(path).parent), "all":
            reached[folder] += sum(count > 0 for count in by_line.values())
            lines[folder] += len(by_line)
        for number, text in enumerate(Path(path).read_text().splitlines(), 1):
            if path.startswith(GUARDED) and by_line.get(number) == 0 and REFUSAL.search(text):
                missed.append(f"{path}:{number}: never reached: {text.strip()}")
    for folder in sorted(lines, key=lambda folder: (folder == "all", folder)):
        print(f"{folder:16} {reached[folder] / lines[folder]:6.1%} of {lines[folder]:,} lines")
    print(*missed, f"{len(missed)} refusals in {' and '.join(GUARDED)} were not reached", sep="\n")
    return 1 if missed or reached["all"] < LEAST_SHARE * lines["all"] else 0


if __name__ == "__main__":
    sys.exit(main())
