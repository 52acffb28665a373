"""Input past a limit is refused by name. The benchmark says how soon."""

import functools
import shutil

from bombs import ALL, BOMBS
from support import BIN, contains, is_sanitized, reeve, run, write_files


def is_refused(files, place, limit, tmp):
    site = write_files(tmp / "site", files)
    # A sanitizer reserves terabytes.
    confined = [] if is_sanitized() else [f"--as={1 << 30}"]
    done = run(shutil.which("prlimit"), *confined, BIN / "reeve", "compile", "--site", site, "--node", "n", status=2)
    contains(done.stderr, place, limit)
    assert len(done.stderr) < 2000 and not done.stdout


def cases():
    return [(name.replace(" ", "_"), functools.partial(is_refused, *bomb)) for name, bomb in BOMBS.items()]


def test_a_site_can_move_some(tmp):
    def compiled(template, settings, status):
        write_files(tmp, {**ALL, "classes/a.sls": template, "reeve.yaml": f"limits: {{{settings}}}"})
        return reeve("compile", "--site", tmp, "--node", "n", status=status).stderr

    long = "{% do range(150000) %}"
    large = "{% set l = [] %}{% for i in range(9) %}{% do l.append('x' * 31000000) %}{% endfor %}"
    contains(compiled(long, "", 2), "limit of 100000 items (template_range)")
    compiled(long, "template_range: 150000", 0)
    contains(compiled(long, "template_range: 150000, template_steps: 9", 2), "limit of 9 steps (template_steps)")
    contains(compiled(large, "template_steps: 1000000000", 2), "limit of 256 MiB of memory (template_memory_mib)")
    compiled(large, "template_steps: 1000000000, template_memory_mib: 400", 0)
    for setting in "template_range: 2000001", "template_range: 0", "template_range: 1e5":
        contains(compiled("", setting, 2), "reeve.yaml:1", "from 1 to 2000000")
    contains(compiled("", "template_step: 1", 2), "reeve.yaml:1", "did you mean 'template_steps'")
