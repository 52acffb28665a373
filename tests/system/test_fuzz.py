"""Each fuzz target, on its seeds and on the inputs that once made it fail."""

import functools
import os
import re
import sys

from support import ROOT, run, same

sys.path.append(str(ROOT / "tests/fuzz"))
from seeds import SEEDS, write_seeds  # noqa: E402


def replay(target, tmp):
    write_seeds(target, tmp)
    inputs = sorted(tmp.iterdir())
    done = run("../tests/fuzz-replay", *inputs, env={**os.environ, "FUZZ_TARGET": target})
    same(done.stderr.splitlines()[-1], str(inputs[-1]))


def cases():
    return [(target, functools.partial(replay, target)) for target in SEEDS]


def test_every_target_has_seeds(tmp):
    sources = "".join(path.read_text() for path in ROOT.glob("tests/fuzz/*.c"))
    same(set(re.findall(r"^FUZZ\((\w+)\)", sources, re.MULTILINE)), set(SEEDS))
