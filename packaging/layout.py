"""layout.py FILE...: fails if a C file includes what its folder may not. docs/architecture.md gives the rule."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each folder may include beside its own headers, and whatever those folders may.
USES = {
    "common/": [],
    "pki/": ["common/"],
    "proto/": ["pki/"],
    "states/": ["proto/"],
    "agent/": ["states/"],
    "master/relay/": ["proto/"],
    "master/template/": ["proto/"],
    "master/data/": ["master/template/"],
    "master/compile/": ["master/data/", "states/"],
    "master/store/": ["master/data/"],
    "master/web/": ["proto/"],
    "master/server/": ["master/compile/", "master/store/", "master/web/"],
    "master/cli/": ["master/server/", "agent/"],
}
# A library's headers, and the one folder that may include them.
OWNERS = {
    "sodium": "pki/",
    "openssl/": "pki/",
    "zmq": "proto/",
    "sqlite3": "master/store/",
    "microhttpd": "master/web/",
}
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"(?P<ours>[^"]+)"|<(?P<theirs>[^>]+)>)')


def reach(folder: str) -> set[str]:
    return {folder}.union(*map(reach, USES[folder]))


def faults(path: str) -> Iterator[str]:
    folder = next((folder for folder in USES if path.startswith(folder)), None)
    if folder is None:
        yield f"{path}: its folder has no row in packaging/layout.py"
        return
    banned = tuple(header for header, owner in OWNERS.items() if owner != folder)
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        if not (found := INCLUDE.match(line)):
            continue
        ours, theirs = found.group("ours", "theirs")
        if ours and (".." in ours or not ours.startswith(tuple(reach(folder)))):
            yield f"{path}:{number}: {folder} may not include {ours}"
        if theirs and theirs.startswith(banned + tuple(USES)):
            yield f"{path}:{number}: {folder} may not include <{theirs}>"


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sys.argv[1:] for fault in faults(path)) or 0)
