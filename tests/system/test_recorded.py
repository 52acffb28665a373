"""Lookups, templates and classes, against answers that were recorded from Puppet 7.23 and Salt 3006.0."""

import json
from pathlib import Path

from conformance.compile import check_case
from support import BIN


def cases():
    for suite in ("hiera", "hiera_edges", "jinja", "sls", "corners"):
        with open(Path(__file__).parent / f"conformance/{suite}.jsonl", encoding="utf-8") as lines:
            for case in map(json.loads, lines):
                yield f"{suite}/{case['name']}", lambda tmp, case=case: check_case(BIN / "reeve", case)
