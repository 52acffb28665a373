"""The manual against the product. examples.py says how a page's examples are written."""

import functools
import re

from examples import fits, has_examples, run_page
from pages import BLOCK, PAGES, Page
from support import ROOT, contains, write_files


def cases():
    for path in PAGES:
        if has_examples(Page(path)):
            yield path.stem, functools.partial(run_page, path)


def test_a_rotten_example_fails(tmp):
    data = "```yaml\n# data/common.yaml\nk: [1, 2]\n```\n"
    lookup = "```console\n$ reeve lookup k --site . --node n1\n"
    run_page(write_files(tmp, {"good.md": f"{data}{lookup}...\n- 2\n```\n"}) / "good.md", tmp)
    rotten = {
        f"{data}{lookup}- 1\n```\n": "but the page shows",
        f"{data}{lookup}...\n- 3\n```\n": "but the page shows",
        "```console\n$ reeve no-such-command\n...\n```\n": "exited 2",
        "```console\n$ false\n$ echo $?\n2\n```\n": "but the page shows",
        "```yaml\nk: 1\n```\n```console\n$ true\n```\n": "name this block's file",
        "```sql\nSELECT 1\n```\n": "needs a page with a fleet",
        "<!-- fleet -->\n```sql\nSELECT 1\n\nSELECT * FROM failing\n```\n": "no rows from\nSELECT * FROM failing",
        data: "its files do nothing",
    }
    for number, (text, complaint) in enumerate(rotten.items()):
        scratch = write_files(tmp / str(number), {"bad.md": text})
        try:
            run_page(scratch / "bad.md", scratch)
        except AssertionError as failure:
            contains(str(failure), complaint)
        else:
            raise AssertionError(f"this passed:\n{text}")


def test_only_times_ids_users_and_gaps_may_differ(tmp):
    shown = "  node1  alice  2026-01-31 09:30:00Z  0123456789abcdef  ok: ...\n"
    printed = "  node1    bob (as root)  2031-12-01 23:59:59.123Z  fedcba9876543210  ok: 3 states\n"
    assert fits(printed, shown)
    for old, new in ("node1", "node2"), ("ok", "failed"), ("fedcba9876543210", "-"), ("  node1", "node1"), ("Z", ""):
        assert not fits(printed.replace(old, new), shown), new


def test_the_c_in_the_guide_for_contributors_is_in_the_files_that_it_names(tmp):
    sections = (ROOT / "docs/contributing.md").read_text(encoding="utf-8").split("\n## ")
    quoting = [section for section in sections if "```c\n" in section]
    assert quoting
    for section in quoting:
        named = [ROOT / path for path in re.findall(r"`(\w+/[\w/]+\.\w+)`", section)]
        source = "".join(path.read_text(encoding="utf-8") for path in named)
        contains(source, *(body for _, body in BLOCK.findall(section)))
