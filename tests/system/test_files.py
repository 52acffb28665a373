"""The file and acl states under --root, and what they promise about owners, links, kills and full disks."""

import os
import resource
import shutil
import signal
import struct
import subprocess
import unittest

from cluster import Cluster
from support import BIN, contains, reeve, same, write_files
from test_states import ACCOUNTS, Host, mode, need_root

EVE = 4000
TREE = {"classes/tree/a.conf": "one\n", "classes/tree/sub/b.conf": "two\n", "classes/tree/other/deep/c.txt": "{{\n"}


def listing(top):
    return sorted(str(path.relative_to(top)) for path in top.rglob("*"))


def owner_and_mode(path):
    info = path.lstat()
    return info.st_uid, info.st_gid, info.st_mode & 0o7777


def give_to_eve(*paths):
    for path in paths:
        os.lchown(path, EVE, EVE)


def in_namespace(host, setup, after):
    """Runs setup, reeve and after in a mount namespace, in the root. "$@" runs reeve again."""
    need_root()
    script = f'cd "$0" && {{ {setup}; }} || exit 77; cd "$0"; "$@"; {after}'
    done = subprocess.run(["unshare", "-m", "sh", "-c", script, host.root, BIN / "reeve", *host.args],
                          capture_output=True, text=True)
    if done.returncode != 0 and not done.stdout:
        raise unittest.SkipTest("cannot mount")
    return done.stdout


def test_a_planted_link_does_not_become_roots(tmp):
    need_root()
    host = Host(tmp, {"/copy": ("file.copy", {"source": "/www"}),
                      "/owned": ("file.copy", {"source": "/www", "user": "root"}),
                      "/www": ("file.directory", {"user": "root", "group": "root", "recurse": ["user", "group"]}),
                      **{f"/{top}/conf": ("file.managed", {"contents": "x"}) for top in ("copy", "owned", "www")}},
                {"www/page": "", **ACCOUNTS})
    (host.root / "www/conf").symlink_to("/etc/shadow")
    give_to_eve(host.root / "www/conf", host.root / "www/page")
    host.converge({f"/{top}{rest}": status for top in ("copy", "owned", "www")
                   for rest, status in (("", "changed"), ("/conf", "failed"))})
    same((host.root / "etc/shadow").read_text(), ACCOUNTS["etc/shadow"])
    same([owner_and_mode(host.root / "www" / name)[:2] for name in ("conf", "page")], [(EVE, 0), (0, 0)])


def test_no_home_is_made_through_a_planted_link(tmp):
    need_root()
    host = Host(tmp, {"ada": ("user.present", {"home": "/homes/sub/ada"})}, {"homes/.keep": "", **ACCOUNTS})
    (host.root / "homes/sub").symlink_to("/etc")
    give_to_eve(host.root / "homes/sub")
    contains(host.converge({"ada": "failed"})["ada"]["comment"], "could have planted")


def test_password_hashes_are_in_no_diff(tmp):
    paths = ("etc/shadow-", "etc/gshadow", "etc/tcb/eve/shadow")
    host = Host(tmp, {f"/{path}": ("file.managed", {"contents": "new"}) for path in (*paths, "link")},
                dict.fromkeys((*paths, "etc/shadow"), "old"))
    (host.root / "link").symlink_to("etc/shadow")
    same([state["changes"] for state in host.changes_all().values()], [{"diff": "\\ The diff is not shown\n"}] * 4)


def test_clean_keeps_what_arguments_name(tmp):
    idle = {"creates": "/d"}
    key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
    kept = ["a.conf", "a.list", "clone/file", "keys/eve"]
    host = Host(tmp, {"/d": ("file.directory", {"clean": True}),
                      key: ("ssh_auth.present", {"user": "eve", "config": "/d/keys/%u", **idle}),
                      "deb file:/repo stable main": ("pkgrepo.managed", {"file": "/d/a.list", **idle}),
                      "/upstream": ("git.latest", {"target": "/d/clone", **idle}),
                      "vm.swappiness": ("sysctl.present", {"value": 1, "config": "/d/a.conf", **idle})},
                {**{f"d/{path}": "" for path in (*kept, "keys/stray", "stray")}, **ACCOUNTS})
    host.apply()
    same(listing(host.root / "d"), sorted([*kept, "clone", "keys"]))


def test_clean_keeps_boot_modules_and_the_keys_of_a_numbered_user(tmp):
    idle = {"creates": "/d"}
    key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
    kept = ["d/eve", "d/7", "etc/modules-load.d/salt_managed.conf"]
    strays = ["d/stray", "etc/modules-load.d/stray.conf"]
    host = Host(tmp, {"/d": ("file.directory", {"clean": True}),
                      "/etc/modules-load.d": ("file.directory", {"clean": True}),
                      "/d/link": ("file.symlink", {"target": "/", "backupname": 7, **idle}),
                      key: ("ssh_auth.present", {"user": EVE, "config": "/d/%u", **idle}),
                      "dummy": ("kmod.present", {"persist": True, **idle})},
                {**dict.fromkeys(kept + strays, ""), **ACCOUNTS})
    host.apply()
    same([path for path in kept + strays if (host.root / path).exists()], kept)


def test_encodings(tmp):
    wanted = [("latin-1", "replace"), ("utf_16_le", "strict"), ("utf-16", "strict"), ("utf-8-sig", "strict"),
              ("ascii", "ignore"), ("ascii", "xmlcharrefreplace"), ("cp1251", "backslashreplace")]
    host = Host(tmp, {f"/{i}": ("file.managed", {"contents": "é€ж", "encoding": name, "encoding_errors": errors})
                      for i, (name, errors) in enumerate(wanted)})
    host.changes_all()
    for i, (name, errors) in enumerate(wanted):
        same((host.root / str(i)).read_bytes(), "é€ж\n".encode(name, errors))


def test_the_mode_of_a_source_can_be_kept(tmp):
    host = Host(tmp, {"/a": ("file.managed", {"source": "salt://tree/a.conf", "mode": "keep"}),
                      "/b": ("file.managed", {"source": "/src", "mode": "keep"}),
                      "/c": ("file.recurse", {"source": "salt://tree", "file_mode": "keep"})}, {"src": "x"}, TREE)
    (host.site / "classes/tree/a.conf").chmod(0o755)
    (host.root / "src").chmod(0o640)
    host.changes_all()
    same([mode(host.root / path) for path in ("a", "b", "c/a.conf", "c/sub/b.conf")], [0o755, 0o640, 0o755, 0o644])


def test_a_refused_file_leaves_one_backup_and_no_litter(tmp):
    need_root()
    check = "f() { echo $1 >/seen; read x <$1; [ $x = good ]; }; f"
    args = {"check_cmd": check, "tmp_dir": "/checks", "tmp_ext": ".conf", "backup": "minion"}
    host = Host(tmp, {"/d/a": ("file.managed", {"contents": "good", **args}),
                      "/d/b": ("file.managed", {"contents": "bad", **args})},
                {"d/a": "old", "d/b": "old", "checks/.keep": "", **ACCOUNTS})
    host.add_shell()
    for _ in range(3):
        contains(host.apply(status=1)["/d/b"]["comment"], "check_cmd refused")
    contains((host.root / "seen").read_text(), "/checks/.reeve-", ".conf\n")
    same((listing(host.root / "d"), listing(host.root / "checks")), (["a", "b"], [".keep"]))
    same([(host.root / path).read_text() for path in ("d/a", "d/b")], ["good\n", "old"])
    same([path.read_text() for path in (host.root / "var/cache/reeve/file_backup/d").iterdir()], ["old", "old"])


def test_an_immutable_file_is_changed_and_locked_again(tmp):
    need_root()
    host = Host(tmp, {"/f": ("file.managed", {"contents": "new", "attrs": "id"})}, {"f": "old"})
    if not shutil.which("chattr") or subprocess.run(["chattr", "+i", host.root / "f"], capture_output=True).returncode:
        raise unittest.SkipTest("needs chattr, and a file system with flags")
    try:
        same(host.changes_all()["/f"]["changes"]["attrs"], {"old": "i", "new": "di"})
        same((host.root / "f").read_text(), "new\n")
        contains(subprocess.run(["lsattr", host.root / "f"], capture_output=True, text=True).stdout, "i-d")
    finally:
        subprocess.run(["chattr", "-i", host.root / "f"], check=True)


def test_part_of_an_selinux_label_is_changed(tmp):
    host = Host(tmp, {"/f": ("file.managed", {"contents": "new", "selinux": {"setype": "etc_t"}})}, {"f": "old"})
    try:
        os.setxattr(host.root / "f", "security.selinux", b"system_u:object_r:tmp_t:s0-s0:c0.c1023\0")
    except OSError as error:
        raise unittest.SkipTest("cannot set a label") from error
    host.changes_all()
    same(os.getxattr(host.root / "f", "security.selinux"), b"system_u:object_r:etc_t:s0-s0:c0.c1023\0")


def test_recurse_selects_and_cleans(tmp):
    base = {"source": ["salt://none", "salt://tree/"]}
    host = Host(tmp, {
        "/clean": ("file.recurse", {**base, "clean": True, "exclude_pat": ["*.txt"], "template": "jinja"}),
        "/clean/own": ("file.managed", {"contents": "x"}),
        "/shallow": ("file.recurse", {**base, "maxdepth": 1}),
        "/empty": ("file.recurse", {**base, "exclude_pat": "E@\\.", "include_empty": True}),
        "/kept": ("file.recurse", {**base, "replace": False, "include_pat": "*.conf", "file_mode": 600}),
        "/blocked": ("file.recurse", base),
    }, {"clean/a.conf/x": "", "clean/sub": "", "clean/old/x": "", "clean/old/y.txt": "", "kept/a.conf": "mine",
        "blocked/sub": ""}, TREE)
    host.converge({**dict.fromkeys(["/clean", "/clean/own", "/shallow", "/empty", "/kept"], "changed"),
                   "/blocked": "failed"})
    same(listing(host.root / "clean"), ["a.conf", "old", "old/y.txt", "own", "sub", "sub/b.conf"])
    same(listing(host.root / "shallow"), ["a.conf", "sub", "sub/b.conf"])
    same(listing(host.root / "empty"), ["other", "other/deep", "sub"])
    same(listing(host.root / "blocked"), ["sub"])
    same(((host.root / "kept/a.conf").read_text(), mode(host.root / "kept/a.conf")), ("mine", 0o600))


def test_recurse_makes_links_and_empty_directories_if_told_to(tmp):
    base = {"source": "salt://tree", "exclude_pat": "other*"}
    host = Host(tmp, {
        "/plain": ("file.recurse", base),
        "/shaped": ("file.recurse", {**base, "keep_symlinks": True, "force_symlinks": True, "include_empty": True}),
        "/void": ("file.recurse", {"source": "salt://tree/void", "clean": True}),
    }, {"shaped/to_dir/x": "", "void/x": ""}, TREE)
    (host.site / "classes/tree/void").mkdir()
    links = {"to_file": "a.conf", "to_dir": "sub", "to_nothing": "/none"}
    for link, target in links.items():
        (host.site / "classes/tree" / link).symlink_to(target)
    host.changes_all()
    same(listing(host.root / "plain"), ["a.conf", "sub", "sub/b.conf", "to_dir", "to_dir/b.conf", "to_file"])
    same(listing(host.root / "shaped"), sorted(["a.conf", "sub", "sub/b.conf", "void", *links]))
    same({link: os.readlink(host.root / "shaped" / link) for link in links}, links)
    same(listing(host.root / "void"), [])


def test_copy(tmp):
    host = Host(tmp, {
        "/new/tree": ("file.copy", {"source": "/src", "makedirs": True}),
        "/stale": ("file.copy", {"source": "/src", "force": True}),
        "/into": ("file.copy", {"source": "/src/large", "subdir": True, "mode": 600}),
        "/again": ("file.copy", {"source": "/into/large"}),
        "/was_dir": ("file.copy", {"source": "/src/sub/f", "force": True}),
        "/src/sub/self": ("file.copy", {"source": "/src"}),
    }, {"src/sub/f": "new", "src/large": "x" * 2000000, "stale/sub/f": "old", "stale/extra": "", "into/other": "",
        "was_dir/x": ""})
    (host.root / "src/link").symlink_to("/etc/shadow")
    (host.root / "src/sub/f").chmod(0o4750)
    host.converge({**dict.fromkeys(["/new/tree", "/stale", "/into", "/again", "/was_dir"], "changed"),
                   "/src/sub/self": "failed"})
    for copy in host.root / "new/tree", host.root / "stale":
        same((listing(copy), (copy / "sub/f").read_text()), (listing(host.root / "src"), "new"))
        same(os.readlink(copy / "link"), "/etc/shadow")
    same((listing(host.root / "new")[0], mode(host.root / "was_dir")), ("tree", 0o750))
    same(((host.root / "again").stat().st_size, mode(host.root / "again")), (2000000, 0o600))


def test_rename_exists_and_missing(tmp):
    host = Host(tmp, {
        "/to/dir": ("file.rename", {"source": "/dir", "makedirs": True}),
        "/taken": ("file.rename", {"source": "/a"}),
        "/forced": ("file.rename", {"source": "/a", "force": True}),
        "/never": ("file.rename", {"source": "/none"}),
        "/to/dir/f": ("file.exists", {}), "/dir/f": ("file.missing", {}), "/a": ("file.exists", {}),
        "there": ("file.missing", {"name": "/forced"}),
    }, {"dir/f": "f", "a": "a", "taken": "taken", "forced/x": ""})
    host.converge({"/to/dir": "changed", "/taken": "ok", "/forced": "changed", "/never": "ok", "/to/dir/f": "ok",
                   "/dir/f": "ok", "/a": "failed", "there": "failed"})
    same(listing(host.root), ["forced", "taken", "to", "to/dir", "to/dir/f"])
    same([(host.root / name).read_text() for name in ("forced", "taken")], ["a", "taken"])


def test_rename_crosses_file_systems(tmp):
    host = Host(tmp, {"/mnt/d": ("file.rename", {"source": "/d"}),
                      "/mnt/f": ("file.rename", {"source": "/f", "force": True}),
                      "/g": ("file.symlink", {"target": "x", "backupname": "/mnt/g",
                                              "disallow_copy_and_unlink": True})},
                {"d/sub/f": "deep", "f": "flat", "g": "", "mnt/.keep": ""})
    setup = "mount -t tmpfs tmpfs mnt; echo old >mnt/f; chown -R 7:8 d f; chmod 640 f d/sub/f; touch -d @99 f d/sub/f"
    out = in_namespace(host, setup, "find . -type f -size +0 -printf '%p %U:%G %m %Ts\\n' | sort; cat mnt/f")
    contains(out, "cross-device", "2 changed, 1 failed\n./mnt/d/sub/f 7:8 640 99\n./mnt/f 7:8 640 99\nflat")


def test_touch(tmp):
    host = Host(tmp, {"/d/new": ("file.touch", {"makedirs": True, "mtime": 3000000000}),
                      "/old": ("file.touch", {"mtime": 5}), "/no/dir": ("file.touch", {})}, {"old": "kept"})
    host.converge({"/d/new": "changed", "/old": "changed", "/no/dir": "failed"})
    same([(host.root / path).stat().st_mtime for path in ("d/new", "old")], [3000000000, 5])
    write_files(host.site, {"classes/t.sls": "/old: file.touch\n"})
    same(host.apply()["/old"]["status"], "changed")
    assert (host.root / "old").stat().st_mtime > 5 and (host.root / "old").read_text() == "kept"


def test_what_is_in_the_way_is_moved_aside(tmp):
    host = Host(tmp, {"/d": ("file.directory", {"backupname": "d.old"}),
                      "/l": ("file.symlink", {"target": "d", "backupname": "l.old", "atomic": True}),
                      "/l.old/f": ("file.exists", {})}, {"d": "file", "l/f": ""})
    host.converge({"/d": "changed", "/l": "changed", "/l.old/f": "ok"})
    same(listing(host.root), ["d", "d.old", "l", "l.old", "l.old/f"])


def test_a_directory_follows_links_if_told_to(tmp):
    args = {"recurse": ["mode"], "file_mode": 600, "follow_symlinks": True}
    host = Host(tmp, {"/d": ("file.directory", args)}, {"d/f": "", "out/g": "", "other": ""})
    for link, target in {"d/out": "/out", "d/up": "..", "out/back": "/d", "out/self": ".", "d/none": "x"}.items():
        (host.root / link).symlink_to(target)
    host.changes_all()
    same([mode(host.root / path) for path in ("d/f", "out/g", "other")], [0o600, 0o600, 0o644])


def acl_of(path, kind="access"):
    """As getfacl prints it, but short."""
    raw = os.getxattr(path, f"system.posix_acl_{kind}")
    letters = {1: "u", 2: "u", 4: "g", 8: "g", 16: "m", 32: "o"}
    return " ".join(f"{letters[tag]}:{who if tag in (2, 8) else ''}:{bits}"
                    for tag, bits, who in struct.iter_unpack("<HHI", raw[4:]))


def test_acls(tmp):
    user = {"acl_type": "user", "acl_name": "eve"}
    host = Host(tmp, {
        "made": ("file.managed", {"name": "/d/new"}),
        "tree": ("acl.present", {"name": "/d", **user, "perms": "rwX", "recurse": True}),
        "default": ("acl.present", {"name": "/d", "acl_type": "default:group", "acl_name": "eve", "perms": "r-x"}),
        "list": ("acl.list_present", {"name": "/f", "acl_type": "group", "acl_names": [9, "eve", 8], "perms": 4}),
        "none": ("acl.present", {"name": "/none", **user}),
    }, {"d/f": "", "f": "", **ACCOUNTS})
    (host.root / "d/link").symlink_to("/f")
    try:
        os.setxattr(host.root, "system.posix_acl_default", struct.pack("<I", 2))
    except OSError as error:
        raise unittest.SkipTest("the file system has no ACLs") from error
    host.converge({"made": "changed", "tree": "changed", "default": "changed", "list": "changed", "none": "failed"})
    same(acl_of(host.root / "d"), "u::7 u:4000:7 g::5 m::7 o::5")
    same(acl_of(host.root / "d", "default"), "u::7 g::5 g:4000:5 m::5 o::5")
    same(acl_of(host.root / "d/new"), "u::6 u:4000:6 g::4 m::6 o::4")
    same(acl_of(host.root / "f"), "u::6 g::4 g:8:4 g:9:4 g:4000:4 m::4 o::4")

    write_files(host.site, {"classes/t.sls": """
        gone: {acl.absent: [name: /d/f, acl_type: user, acl_name: eve, perms: x]}
        list: {acl.list_absent: [name: /f, acl_type: group, acl_names: [8, eve, unknown], perms: w]}
        only: {acl.present: [name: /d/new, acl_type: user, acl_name: 7, perms: r, force: true]}"""})
    host.changes_all()
    same(acl_of(host.root / "d/f"), "u::6 g::4 m::4 o::4")
    same(acl_of(host.root / "f"), "u::6 g::4 g:9:4 m::4 o::4")
    same(acl_of(host.root / "d/new"), "u::6 u:7:4 g::4 m::4 o::4")


def test_known_fault_an_owner_or_mode_that_was_not_declared_is_never_changed(tmp):
    need_root()
    files = ["managed", "grouped", "edited", "copied", "touched", "tree/a.conf", "tree/sub/b.conf", "opt/app/key",
             "dir/f"]
    host = Host(tmp, {
        "/k/managed": ("file.managed", {"contents": "new", "makedirs": True, "dir_mode": 777}),
        "/k/grouped": ("file.managed", {"source": "/src", "group": "eve"}),
        "/k/edited": ("file.blockreplace", {"content": "new", "append_if_not_found": True, "backup": False}),
        "/k/copied": ("file.copy", {"source": "/src", "force": True}),
        "/k/touched": ("file.touch", {"mtime": 5}),
        "/k/tree": ("file.recurse", {"source": "salt://tree", "clean": True}),
        "/k/opt": ("archive.extracted", {"source": "/app.tar", "overwrite": True}),
        "/k/dir": ("file.directory", {"clean": True, "exclude_pat": "f"}),
        "/k/link": ("file.symlink", {"target": "new"}),
    }, {**{f"k/{name}": "old\n" for name in files}, "k/dir/stray": "", "src": "new", "app/key": "new", **ACCOUNTS},
        TREE)
    subprocess.run(["tar", "-C", host.root, "-cf", host.root / "app.tar", "app"], check=True)
    (host.root / "k/link").symlink_to("old")
    paths = [path for path in (host.root / "k", *(host.root / "k").rglob("*")) if path.name != "stray"]
    give_to_eve(*paths)
    for path in paths:
        if not path.is_symlink():
            path.chmod(0o2710 if path.is_dir() else 0o4500)
    before = {path: owner_and_mode(path) for path in paths}
    host.changes_all()
    same({path: owner_and_mode(path) for path in paths}, before)
    same((host.root / "k/opt/app/key").read_text(), "new")


def test_known_fault_file_states_can_act_as_a_user(tmp):
    need_root()
    eve = {"runas": "eve"}
    host = Host(tmp, {
        "/home/eve/d/key": ("file.managed", {"contents": "x", "mode": 600, "makedirs": True, **eve}),
        "/home/eve/tree": ("file.recurse", {"source": "salt://tree", **eve}),
        "/home/eve/block": ("file.blockreplace", {"content": "x", "append_if_not_found": True, **eve}),
        "/home/eve/stolen": ("file.copy", {"source": "/etc/shadow", **eve}),
        "/etc/forbidden": ("file.managed", eve),
        "/home/eve/nobody": ("file.managed", {"runas": "unknown"}),
        "/etc/after": ("file.managed", {}),
    }, {"home/eve/block": "", **ACCOUNTS}, TREE)
    give_to_eve(host.root / "home/eve", host.root / "home/eve/block")
    (host.root / "etc/shadow").chmod(0o640)
    for status in "changed", "ok":
        results = host.apply(status=1)
        same([state["status"] for state in results.values()], [status] * 3 + ["failed"] * 3 + [status])
    for key in "/home/eve/stolen", "/etc/forbidden":
        contains(results[key]["comment"], "Permission denied")
    same({owner_and_mode(path)[:2] for path in (host.root / "home/eve").rglob("*")}, {(EVE, EVE)})
    same(owner_and_mode(host.root / "etc/after"), (0, 0, 0o644))


def test_an_agent_writes_from_its_cache_as_a_user(tmp):
    need_root()
    site = {"data/common.yaml": "site::all: [t]",
            "classes/t.sls": "/home: {file.recurse: [source: 'salt://tree', runas: eve]}",
            "classes/tree/large": "x" * 300000}
    with Cluster(tmp, site) as cluster:
        agent = cluster.agent("n1")
        write_files(agent.root, {"home/.keep": "", **ACCOUNTS})
        give_to_eve(agent.root / "home")
        agent.once()
        agent.once()
        same(cluster.sql("SELECT status FROM runs ORDER BY started"), [("changed",), ("ok",)])
        same((len(agent.read("/home/large")), owner_and_mode(agent.root / "home/large")), (300000, (EVE, EVE, 0o644)))


def test_a_planted_link_steers_none_of_them(tmp):
    need_root()
    states = {
        "/home/eve/dir": ("file.recurse", {"source": "salt://tree"}),
        "/home/eve/tree": ("file.recurse", {"source": "salt://tree"}),
        "/home/eve/dir/copy": ("file.copy", {"source": "/src"}),
        "/home/eve/stolen": ("file.copy", {"source": "/home/eve/file", "user": "eve"}),
        "/home/eve/read": ("file.managed", {"source": "/home/eve/file", "user": "eve"}),
        "/home/eve/dir/moved": ("file.rename", {"source": "/src"}),
        "/home/eve/taken": ("file.rename", {"source": "/home/eve/dir/secret"}),
        "/home/eve/file": ("file.touch", {}),
        "/home/eve/hard": ("file.touch", {}),
        "/home/eve/opt": ("archive.extracted", {"source": "/app.tar"}),
        "/home/eve": ("file.directory", {"user": "eve", "recurse": ["user"], "follow_symlinks": True}),
        **{f"acl {name}": ("acl.present", {"name": f"/home/eve/{name}", "acl_type": "user", "acl_name": "eve"})
           for name in ("file", "hard")},
    }
    host = Host(tmp, states, {"safe/secret": "s", "src": "", "app/secret": "", "home/eve/tree/.keep": "",
                              "home/eve/opt/.keep": "", **ACCOUNTS}, TREE)
    subprocess.run(["tar", "-C", host.root, "-cf", host.root / "app.tar", "app"], check=True)
    home = host.root / "home/eve"
    for link, target in {"dir": "/safe", "file": "/safe/secret", "tree/sub": "/safe", "opt/app": "/safe"}.items():
        (home / link).symlink_to(target)
    give_to_eve(home, *home.rglob("*"))
    os.link(host.root / "safe/secret", home / "hard")
    before = (host.root / "safe/secret").stat().st_ctime_ns, listing(home)
    for key, state in host.apply(status=1).items():
        contains(f"{key}: {state['comment']}", "link is in the way" if key.endswith("opt") else "planted")
    same(((host.root / "safe/secret").stat().st_ctime_ns, listing(home)), before)
    same(listing(host.root / "safe"), ["secret"])


def test_a_kill_during_a_write_leaves_the_old_file_and_no_pile(tmp):
    host = Host(tmp, {"/d/f": ("file.managed", {"source": "/large"})}, {"d/f": "old", "large": "x" * 3000000})

    # The kernel ends a program with a signal at the very write that passes the limit.
    def kill_midway():
        command = ["sh", "-c", 'ulimit -c 0; ulimit -f 2000; exec "$@"', "sh", BIN / "reeve", *host.args]
        same(subprocess.run(command, capture_output=True).returncode, -signal.SIGXFSZ)

    for _ in range(3):
        kill_midway()
        same(((host.root / "d/f").read_text(), len(listing(host.root / "d"))), ("old", 2))
    host.changes_all()
    same((listing(host.root / "d"), (host.root / "d/f").stat().st_size), (["f"], 3000000))

    write_files(host.site, {"classes/t.sls": "/e/copy: {file.copy: [source: /d, makedirs: true]}"})
    for _ in range(2):
        kill_midway()
        same([path.name[:7] for path in (host.root / "e").iterdir()], [".reeve-"])
    host.changes_all()
    same(listing(host.root / "e"), ["copy", "copy/f"])


def test_a_full_disk_leaves_whole_files_and_no_litter(tmp):
    host = Host(tmp, {
        "/mnt/tree": ("file.recurse", {"source": "salt://tree"}),
        "/mnt/copy": ("file.copy", {"source": "/app"}),
        "/mnt/f": ("file.copy", {"source": "/app/big", "force": True}),
        "/mnt/moved": ("file.rename", {"source": "/app"}),
        "/mnt": ("archive.extracted", {"source": "/app.tar", "overwrite": True}),
        "/mnt/bound": ("file.managed", {"source": "/app/big"}),
    }, {"app/big": "x" * 99999, "mnt/.keep": ""}, {"classes/tree/big": "x" * 99999})
    subprocess.run(["tar", "-C", host.root, "-cf", host.root / "app.tar", "app"], check=True)
    setup = ("mount -t tmpfs -o size=32k tmpfs mnt && cd mnt && mkdir tree app && "
             "echo old | tee tree/big app/big f bound >/dev/null && mount --bind bound bound")
    out = in_namespace(host, setup, "find mnt -type f | sort | xargs grep .; ls -A mnt app | xargs")
    same(out.count("No space left on device"), 6)
    contains(out, "6 failed\nmnt/app/big:old\nmnt/bound:old\nmnt/f:old\nmnt/tree/big:old\n"
             "app: big mnt: app bound f tree\n")


def test_a_file_that_is_a_mount_point_is_written_in_place(tmp):
    host = Host(tmp, {"/etc/hosts": ("file.managed", {"contents": "new"})}, {"etc/hosts": "", "real": "old and long"})
    out = in_namespace(host, "mount --bind real etc/hosts", '"$@"; cat real; ls -A etc')
    contains(out, "1 changed, 0 failed", "0 changed, 0 failed\nnew\nhosts\n")


def test_a_write_in_place_is_undone_if_it_fails_and_finished_if_the_run_is_killed(tmp):
    old = (b"a" * 99 + b"\n") * 100000
    host = Host(tmp, {"/f": ("file.prepend", {"text": "b"})})
    (host.root / "f").write_bytes(old)
    os.link(host.root / "f", host.root / "other")
    command = [BIN / "reeve", *host.args]

    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(old) + 1, len(old) + 1))

    contains(subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_size).stdout, "File too large")
    assert (host.root / "other").read_bytes() == old

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True) as run, \
            open(host.root / "f", "rb") as file:
        while os.pread(file.fileno(), 1, 0) == b"a":
            assert os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None or file.read(1) == b"b"
        os.killpg(run.pid, signal.SIGKILL)
    same(host.apply()["/f"]["status"], "ok")  # which waits for the writer
    assert (host.root / "other").read_bytes() == b"b\n" + old


def test_bad_arguments_are_compile_errors(tmp):
    host = Host(tmp, "", site=TREE)
    for text, message in {
        "file.managed: [contents: é, encoding: ascii]": "encoding lacks",
        "file.managed: [contents: x, encoding: morse]": "iconv",
        "file.managed: [contents: x, mode: keep]": "only with a source",
        "file.managed: [attrs: q]": "letters",
        "file.managed: [selinux: {type: x}]": "setype",
        "file.managed: [source: /a, source_hash: 'salt://none']": "does not exist",
        "file.managed: [source: 'http://127.0.0.1/a', template: jinja]": "on the master",
        "file.recurse: []": "'source' is required",
        "file.recurse: [source: /etc]": "on the master",
        "file.recurse: [source: 'salt://tree', include_pat: 'E@(']": "pattern",
        "file.symlink: [target: x, backupname: a/b]": "backupname",
        "archive.extracted: []": "'source' is required",
        "archive.extracted: [source: /a, options: --to-command=sh]": "Reeve lacks",
        "acl.present: [acl_type: user, perms: rq]": "perms",
        "test.nop: [runas: eve]": "unknown argument",
    }.items():
        write_files(host.site, {"classes/t.sls": f"/a:\n  {text}\n"})
        contains(reeve(*host.args, status=2).stderr, "t.sls:", message)


def test_many_new_files_leave_room_in_the_report_for_an_edit(tmp):
    states = {f"/f{i}": ("file.managed", {"contents": "x" * 49_999}) for i in range(10, 30)}
    states = {f"/e{i}": ("file.managed", {"contents": "new"}) for i in range(64)} | states
    host = Host(tmp, states | {"/old": ("file.managed", {"contents": "new"})}, {"old": "old\n"})
    contains(host.apply("--test")["/f29"]["changes"]["diff"], "+xxx")
    diffs = {key: state["changes"]["diff"] for key, state in host.apply().items()}
    contains(diffs["/e63"], "+new")
    same(diffs["/f10"], "\\ A new file of 50000 bytes\n")
    contains(diffs["/old"], "-old\n+new")
