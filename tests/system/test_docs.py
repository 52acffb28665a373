"""The manual against the product. examples.py says how a page's examples are written."""

import functools
import re

from examples import fits, has_examples, run_page
from mentions import faults
from pages import BLOCK, PAGES, Page
from support import ROOT, contains, same, write_files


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
        "```yaml\n# /etc/reeve/agent.yaml\nintervall: 1h\n```\n": "unknown setting",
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


def test_all_that_the_pages_name_exists(tmp):
    same([fault for path in PAGES for fault in faults(Page(path))], [])


def test_a_rotten_name_is_found(tmp):
    sound = [
        "[a](#a-reeve-run) [b](page.md#a-reeve-run-1) [c](https://example.org/)",
        "`common/value.h` `survey.c` `master/template/builtin_*.c` `tests/unit/` `make test ONLY=x`",
        "`reeve key` `reeve deploy resume --skip` `reeve exec n1 -- ls --all` `reeve-master --no-auto-deploy`",
        "| `--keep-size 4G` | |",
    ]
    rotten = {
        "[a](#nowhere)": "#nowhere",
        "[a](gone.md)": "gone.md",
        "`common/gone.h`": "common/gone.h",
        "`gone.c`": "gone.c",
        "`make gone`": "make gone",
        "`reeve key gone`": "reeve key gone",
        "`reeve deploy --skip`": "reeve deploy --skip",
        "```sh\nreeve nodes | reeve-agent --gone    # it's a comment\n```": "reeve-agent --gone",
        "| `--gone N` | |": "--gone",
    }
    for line, names in [*((line, []) for line in sound), *((line, [name]) for line, name in rotten.items())]:
        write_files(tmp, {"page.md": f"# A `reeve run`\n## A `reeve run`\n{line}\n"})
        same([fault.split(": ")[2] for fault in faults(Page(tmp / "page.md"))], names)


def test_the_index_lists_each_page_once(tmp):
    pages = sorted(path.name for path in ROOT.glob("docs/*.md") if path.name != "README.md")
    same(sorted(Page(ROOT / "docs/README.md").links()), pages)


def test_the_c_in_the_guide_for_contributors_is_in_the_files_that_it_names(tmp):
    sections = (ROOT / "docs/contributing.md").read_text(encoding="utf-8").split("\n## ")
    quoting = [section for section in sections if "```c\n" in section]
    assert quoting
    for section in quoting:
        named = [ROOT / path for path in re.findall(r"`(\w+/[\w/]+\.\w+)`", section)]
        source = "".join(path.read_text(encoding="utf-8") for path in named)
        contains(source, *(body for _, body in BLOCK.findall(section)))
