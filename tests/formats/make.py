#!/usr/bin/env python3
"""Write NAME.tar.xz here, with all that a small fleet stores: REEVE_BUILD=build tests/formats/make.py NAME.

Add one when a format gets a new version, and change none. tests/system/test_formats.py opens them all. Their keys
guard nothing.
"""

import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "system"))
from cluster import Cluster  # noqa: E402
from support import reeve, run, write_files  # noqa: E402


def fill(top: Path) -> None:
    site, key = write_files(top / "site", {"data/common.yaml": ""}), top / "site.key"
    reeve("secret", "keygen", "--site", site, key)
    sealed = reeve("secret", "seal", "--site", site, input="sealed").stdout.strip()
    with Cluster(top, master_args=["--secret-key", key, "--no-run-on-deploy"]) as cluster:
        cluster.start_relay("east", "node*")
        node1, node2, node3 = cluster.start_agents("node1", "node2", "node3", via="east")
        cluster.reeve("run", "*")
        cluster.reeve("key", "rotate")
        cluster.deploy({"data/nodes/node1.yaml": f"motd::text: {sealed}\n"})
        cluster.await_online("node1", "node2", "node3")
        cluster.reeve("run", "*")
        cluster.reeve("exec", "node1", "--", "echo", "said")
        cluster.reeve("node", "tag", "node1", "kept")
        cluster.reeve("pause", "node2", "--reason", "kept")
        node3.stop()
        cluster.reeve("key", "revoke", "node3")
        (top / "token").write_text(cluster.token("--ttl", "3650d"))
        (top / "share").mkdir()
        cluster.reeve("export", "node1", top / "share", "--ttl", "3650d")
        cluster.reeve("backup", top / "backup")
    run("reeve-agent", "--state-dir", node1.state, "--save-identity", top / "identity")
    node1.write("/etc/motd", "drift\n")
    node1.once()


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if member.name.endswith("/log") else member


with tempfile.TemporaryDirectory() as scratch:
    fill(Path(scratch))
    with tarfile.open(HERE / f"{sys.argv[1]}.tar.xz", "x:xz") as archive:
        archive.add(scratch, ".", filter=anonymous)
