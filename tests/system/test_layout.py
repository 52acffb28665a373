"""The check of which folder may include which."""

import subprocess
import sys

from support import ROOT, same, write_files


def test_an_include_against_the_layout_is_named(tmp):
    files = {
        "master/cli/fine.c": '#include "agent/facts.h"\n#include "common/value.h"\n#include <stdio.h>\n',
        "pki/fine.c": "#include <sodium.h>\n",
        "common/upward.c": '#include "common/value.h"\n#include "pki/key.h"\n',
        "master/relay/aside.c": '#  include "master/store/store.h"\n',
        "master/server/library.c": "#include <sqlite3.h>\n",
        "proto/disguised.c": '#include "proto/../agent/facts.h"\n#include <agent/facts.h>\n',
        "master/new/folder.c": "",
    }
    command = [sys.executable, "-B", ROOT / "packaging/layout.py", *files]
    done = subprocess.run(command, cwd=write_files(tmp, files), capture_output=True, text=True)
    same(done.returncode, 1)
    same(
        done.stderr.splitlines(),
        [
            "common/upward.c:2: common/ may not include pki/key.h",
            "master/relay/aside.c:1: master/relay/ may not include master/store/store.h",
            "master/server/library.c:1: master/server/ may not include <sqlite3.h>",
            "proto/disguised.c:1: proto/ may not include proto/../agent/facts.h",
            "proto/disguised.c:2: proto/ may not include <agent/facts.h>",
            "master/new/folder.c: its folder has no row in packaging/layout.py",
        ],
    )
