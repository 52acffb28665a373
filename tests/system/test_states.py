"""reeve apply under --root: each function's dry run changes nothing and predicts the real run, which converges."""

import json
import os
import shutil
import stat
import subprocess
import unittest

from cluster import Cluster
from support import BIN, contains, reeve, reeve_json, same, write_files

KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
ACCOUNTS = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\neve:x:4000:4000::/home/eve:/bin/sh\n",
    "etc/group": "root:x:0:\neve:x:4000:\n",
    "etc/shadow": "root:*:1::::::\neve:!:1::::::\n",
    "etc/login.defs": "USERGROUPS_ENAB yes\n",
}


def need_root():
    if os.geteuid() != 0 or not shutil.which("useradd", path="/usr/sbin:/sbin"):
        raise unittest.SkipTest("needs root and useradd")


def snapshot(top):
    found = {}
    for path in top.rglob("*"):
        info = path.lstat()
        body = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        found[path] = info.st_mode, info.st_uid, info.st_gid, info.st_ino, info.st_mtime_ns, body
    return found


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


class Host:
    """A root with some files, and a site whose class t is given as text, or as {id: (function, arguments)}."""

    def __init__(self, tmp, states, files=(), site=()):
        self.root, self.site = tmp / "root", tmp / "site"
        self.root.mkdir()
        write_files(self.root, dict(files))
        if not isinstance(states, str):
            low = {key: {function: [{k: v} for k, v in args.items()]} for key, (function, args) in states.items()}
            states = json.dumps(low, indent=1)
        write_files(self.site, {"classes/t.sls": states, **dict(site)})
        self.args = ["apply", "t", "--site", self.site, "--root", self.root, "--node", "n1"]

    def apply(self, *more, status=0):
        return {state["id"]: state for state in reeve_json(*self.args, *more, status=status)["states"]}

    def converge(self, expected):
        """Requires those statuses of a dry run and a real one, and no change from the dry run or from a second one."""
        status = int("failed" in expected.values())
        before = snapshot(self.root)
        predicted = self.apply("--test", status=status)
        same(snapshot(self.root), before)
        applied = self.apply(status=status)
        same({key: state["status"] for key, state in applied.items()}, expected)
        for key, state in applied.items():
            same((key, predicted[key]["status"]), (key, state["status"]))
            if not state["function"].startswith("cmd."):
                same(predicted[key]["changes"], state["changes"])
        settled = snapshot(self.root)
        same([key for key, state in self.apply(status=status).items() if state["status"] == "changed"], [])
        same(snapshot(self.root), settled)
        return applied

    def changes_all(self):
        return self.converge(dict.fromkeys(self.apply("--test"), "changed"))

    def add_shell(self):
        libraries = subprocess.run(["ldd", "/bin/sh"], capture_output=True, text=True, check=True).stdout.split()
        for path in ["/bin/sh", *(word for word in libraries if word.startswith("/"))]:
            (self.root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, self.root / path[1:])


def test_managed(tmp):
    host = Host(tmp, {
        "new": ("file.managed", {"name": "/a/b/new", "contents": "x", "makedirs": True, "mode": "0640"}),
        "old": ("file.managed", {"name": "/old", "contents": ["one", "2"], "backup": "minion"}),
        "copy": ("file.managed", {"name": "/a/copy", "source": ["/nowhere", "/a/b/new"]}),
    }, {"old": "one\ntwo\n"})
    (host.root / "old").chmod(0o604)
    same(host.changes_all()["old"]["changes"], {"diff": "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"})
    same([mode(host.root / name) for name in ("a", "a/b/new", "old", "a/copy")], [0o750, 0o640, 0o604, 0o644])
    same((host.root / "a/copy").read_text(), "x\n")
    same([path.read_text() for path in (host.root / "var/cache/reeve/file_backup").iterdir()], ["one\ntwo\n"])


def test_directory(tmp):
    host = Host(tmp, {
        "d": ("file.directory", {"name": "/d", "clean": True, "exclude_pat": "*.keep", "recurse": ["mode"],
                                 "dir_mode": "0750", "file_mode": "0600"}),
        "later": ("file.managed", {"name": "/d/sub/later", "contents": "x", "mode": "0600"}),
        "forced": ("file.directory", {"name": "/file", "force": True}),
    }, {"d/stale": "", "d/sub/stale": "", "d/deep/a.keep": "", "d/deep/stale": "", "file": ""})
    host.changes_all()
    left = {str(path.relative_to(host.root)): mode(path) for path in (host.root / "d").rglob("*")}
    same(left, {"d/sub": 0o750, "d/sub/later": 0o600, "d/deep": 0o750, "d/deep/a.keep": 0o600})


def test_a_dry_run_recurses_into_what_it_would_make(tmp):
    host = Host(tmp, {
        "file": ("file.managed", {"name": "/d/sub/f", "contents": "x", "makedirs": True}),
        "tree": ("file.directory", {"name": "/d", "file_mode": "0600", "recurse": ["mode"]}),
    }, {"d/old": ""})
    same(list(host.changes_all()["tree"]["changes"]), ["old mode", "sub/f mode"])


def test_cleaning_keeps_the_backup_of_an_edit(tmp):
    host = Host(tmp, {
        "dir": ("file.directory", {"name": "/d", "clean": True}),
        "edit": ("file.blockreplace", {"name": "/d/f", "content": "x", "append_if_not_found": True}),
    }, {"d/f": "", "d/stray.bak": ""})
    host.changes_all()
    same(sorted(os.listdir(host.root / "d")), ["f", "f.bak"])


def test_a_tree_with_hard_links_can_be_given_away(tmp):
    need_root()
    states = {"d": ("file.directory", {"name": "/d", "user": "eve", "recurse": ["user"], "max_depth": 1})}
    host = Host(tmp, states, {**ACCOUNTS, "d/sub/a": "", "d/sub/deep/b": ""})
    os.link(host.root / "d/sub/a", host.root / "d/twin")
    host.changes_all()
    owners = [(host.root / name).stat().st_uid for name in ("d", "d/twin", "d/sub", "d/sub/deep/b")]
    same(owners, [4000, 4000, 4000, 0])


def test_a_full_disk_leaves_the_old_file(tmp):
    need_root()
    host = Host(tmp, {"f": ("file.managed", {"name": "/f", "source": "salt://big"})}, site={"classes/big": "x" * 99999})
    script = 'mount -t tmpfs -o size=16k tmpfs "$0" || exit 77; cd "$0"; echo old >f; "$@"; ls -A; cat f'
    command = ["unshare", "-m", "sh", "-c", script, host.root, BIN / "reeve", *host.args]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0 and not done.stdout:
        raise unittest.SkipTest("cannot mount a tmpfs")
    contains(done.stdout, "No space left on device", "1 failed\nf\nold\n")


def test_a_command_can_unmount_what_the_run_has_written_to(tmp):
    need_root()
    point = tmp / "point"
    point.mkdir()
    for parallel in "false", "true":
        states = f"{point}/f: {{file.managed: [contents: x]}}\numount {point}: {{cmd.run: [parallel: {parallel}]}}\n"
        site = write_files(tmp / "site", {"classes/it.sls": states})
        script = 'mount -t tmpfs tmpfs "$0" || exit 77; exec "$@"'
        command = ["unshare", "-m", "sh", "-c", script, point, BIN / "reeve", "apply", "it", "--site", site]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0 and not done.stdout:
            raise unittest.SkipTest("cannot mount a tmpfs")
        contains(done.stdout, "2 changed")


def test_symlink_and_absent(tmp):
    host = Host(tmp, {
        "gone": ("file.absent", {"name": "/tree"}),
        "link": ("file.symlink", {"name": "/dir", "target": "/real", "force": True}),
        "through": ("file.managed", {"name": "/dir/new", "contents": "x"}),
        "moved": ("file.symlink", {"name": "/file", "target": "real", "backupname": "/file.old"}),
    }, {"tree/a/b": "", "dir/a": "", "real/kept": "", "file": "mine"})
    host.changes_all()
    same(sorted(os.listdir(host.root / "real")), ["kept", "new"])
    same((host.root / "file.old").read_text(), "mine")


def test_a_backup_inside_what_it_saves_is_refused(tmp):
    link = {"name": "/dir", "target": "/real", "backupname": "/dir/old", "force": True}
    host = Host(tmp, {"link": ("file.symlink", link)}, {"dir/old": "mine"})
    host.converge({"link": "failed"})
    same((host.root / "dir/old").read_text(), "mine")


def test_nothing_is_removed_from_a_tree_with_a_mount(tmp):
    need_root()
    host = Host(tmp, {
        "absent": ("file.absent", {"name": "/top/tree"}),
        "clean": ("file.directory", {"name": "/top", "clean": True}),
        "link": ("file.symlink", {"name": "/other", "target": "x", "force": True}),
    }, {"top/tree/a": "", "top/tree/mount/.keep": "", "other/a": "", "other/mount/.keep": "", "data/kept": ""})
    script = 'cd "$0"; mount -B data top/tree/mount && mount -B data other/mount || exit 77; "$@" --test; "$@"'
    before = snapshot(host.root)
    command = ["unshare", "-m", "sh", "-c", script, host.root, BIN / "reeve", *host.args]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0 and not done.stdout:
        raise unittest.SkipTest("cannot mount")
    contains(done.stdout, "3 would fail\n", "3 failed\n")
    same((done.stdout.count("a file system is mounted there"), snapshot(host.root)), (6, before))


def test_blockreplace_keeps_foreign_bytes_and_hard_links(tmp):
    block = {"marker_start": "# B", "marker_end": "# E", "content": "new\nlines", "append_if_not_found": True}
    host = Host(tmp, {
        "crlf": ("file.blockreplace", {"name": "/crlf", **block}),
        "made": ("file.managed", {"name": "/made", "contents": "top", "contents_newline": False, "replace": False}),
        "added": ("file.blockreplace", {"name": "/made", "backup": False, **block}),
        "open": ("file.blockreplace", {"name": "/open", **block}),
    }, {"crlf": b"caf\xe9\r\n# B\r\nold\r\n  # E\r\nend", "open": "# B\nmine\n"})
    os.link(host.root / "crlf", host.root / "twin")
    host.converge({"crlf": "changed", "made": "changed", "added": "changed", "open": "failed"})
    same((host.root / "twin").read_bytes(), b"caf\xe9\r\n# B\r\nnew\r\nlines\r\n  # E\r\nend")
    same((host.root / "made").read_text(), "top\n# B\nnew\nlines\n# E\n")
    same(sorted(os.listdir(host.root)), ["crlf", "crlf.bak", "made", "open", "twin"])


def test_accounts(tmp):
    need_root()
    host = Host(tmp, {
        "crew": ("group.present", {"name": "crew", "gid": 4100, "addusers": ["eve"]}),
        "ada": ("user.present", {"name": "ada", "uid": 4001, "groups": ["crew"], "password": "$6$s$hash", "maxdays": 9,
                                 "fullname": "Example, Ada", "workphone": "12"}),
        "key": ("ssh_auth.present", {"name": f"no-pty ssh-ed25519 {KEY} ada", "user": "ada"}),
        "eve": ("user.present", {"name": "eve", "shell": "/bin/false"}),
        "file": ("file.managed", {"name": "/home/eve/f", "user": "ada", "group": "ada"}),
    }, {**ACCOUNTS, "home/.keep": ""})
    assert "$6$" not in json.dumps(host.changes_all())
    contains((host.root / "etc/passwd").read_text(), "ada:x:4001:4001:Example, Ada,,12:/home/ada:")
    contains((host.root / "etc/group").read_text(), "crew:x:4100:eve,ada\n")
    contains((host.root / "etc/shadow").read_text(), "ada:$6$s$hash:")
    keys = host.root / "home/ada/.ssh/authorized_keys"
    same((keys.read_text(), keys.stat().st_uid, mode(keys)), (f"no-pty ssh-ed25519 {KEY} ada\n", 4001, 0o600))


def test_a_renumbered_group_keeps_its_users(tmp):
    need_root()
    host = Host(tmp, {
        "group": ("group.present", {"name": "eve", "gid": 4100}),
        "user": ("user.present", {"name": "eve", "gid": "eve", "createhome": False}),
    }, ACCOUNTS)
    host.converge({"group": "changed", "user": "ok"})


def test_commands_are_chrooted(tmp):
    need_root()
    host = Host(tmp, {
        "run": ("cmd.run", {"name": "echo $A >/ran", "env": {"A": "b"}, "creates": "/ran"}),
        "wait": ("cmd.wait", {"name": "echo out; echo >/waited", "watch": ["run"]}),
        "guarded": ("file.managed", {"name": "/no", "onlyif": f"test -d {tmp}"}),
        "made": ("file.managed", {"name": "/checked", "contents": "x", "check_cmd": "test -s"}),
    })
    host.add_shell()
    applied = host.converge({"run": "changed", "wait": "changed", "guarded": "ok", "made": "changed"})
    same(applied["wait"]["changes"], {"retcode": 0, "stdout": "out"})
    same((host.root / "ran").read_text(), "b\n")


def test_a_dry_run_knows_where_commands_start(tmp):
    need_root()
    host = Host(tmp, {
        "lost": ("cmd.run", {"name": "true", "cwd": "/nowhere"}),
        "dir": ("file.directory", {"name": "/build"}),
        "guarded": ("cmd.run", {"name": "echo >made", "cwd": "/build", "unless": "test -e made"}),
    })
    host.add_shell()
    host.converge({"lost": "failed", "dir": "changed", "guarded": "changed"})


def test_command_options(tmp):
    os.mkfifo(tmp / "pipe")
    host = Host(tmp, {
        "bg": ("cmd.run", {"name": "echo 'it'\\''s' >pipe", "cwd": str(tmp), "bg": True}),
        "read": ("cmd.run", {"name": "cat pipe; exit 3", "cwd": str(tmp), "success_retcodes": [3], "timeout": 60}),
        "quiet": ("cmd.run", {"name": "echo $PATH", "output_loglevel": "quiet"}),
        "overruled": ("cmd.run", {"name": True, "check_cmd": ["true", "false"]}),
    })
    states = reeve_json("apply", "t", "--site", host.site, "--node", "n1", status=1)["states"]
    same([state["status"] for state in states], ["changed", "changed", "changed", "failed"])
    same([state["changes"].get("stdout") for state in states], [None, "it's", None, None])


def test_what_a_command_prints(tmp):
    cases = [
        ({"name": "test -t 1 && test -t 2 && seq 9999; echo e >&2", "use_vt": True},
         {"stdout": "\n".join(map(str, range(1, 10000))), "stderr": "e"}),
        ({"name": "echo 'a '; echo e >&2", "rstrip": False}, {"stdout": "a \n", "stderr": "e\n"}),
        ({"name": "echo a; echo 'e ' >&2", "redirect_stderr": True}, {"stdout": "a\ne"}),
        ({"name": r"printf 'bl\345'", "output_encoding": "latin-1"}, {"stdout": "blå"}),
        ({"name": r"printf 'a\377b'", "output_encoding": "ascii"}, {"stdout": "a?b"}),
    ]
    host = Host(tmp, {f"s{index}": ("cmd.run", args) for index, (args, _) in enumerate(cases)})
    states = reeve_json("apply", "t", "--site", host.site, "--node", "n1")["states"]
    same([state["changes"] for state in states], [{"retcode": 0, **printed} for _, printed in cases])


def test_what_cannot_be_confined_fails(tmp):
    host = Host(tmp, {
        "cmd": ("cmd.run", {"name": f"touch {tmp}/escaped"}),
        "guard": ("test.nop", {"unless": f"touch {tmp}/escaped"}),
        "check": ("file.managed", {"name": "/f", "check_cmd": f"touch {tmp}/escaped"}),
        "pkg": ("pkg.installed", {"name": "reeve-no-such-package"}),
        "service": ("service.running", {"name": "reeve-no-such-unit"}),
    })
    for state in host.converge(dict.fromkeys(["cmd", "guard", "check", "pkg", "service"], "failed")).values():
        contains(state["comment"], "--root")
    same(sorted(os.listdir(tmp)), ["root", "site"])


def test_no_path_leaves_the_root(tmp):
    host = Host(tmp, {
        "dots": ("file.managed", {"name": "/../../dots"}),
        "relative": ("file.managed", {"name": "/up/relative"}),
        "absolute": ("file.managed", {"name": "/out/absolute", "makedirs": True}),
        "loop": ("file.managed", {"name": "/loop"}),
        "all": ("file.absent", {"name": "/up/."}),
    })
    for name, target in {"up": "../..", "out": tmp, "loop": "loop"}.items():
        (host.root / name).symlink_to(target)
    host.converge({"dots": "changed", "relative": "changed", "absolute": "changed", "loop": "failed", "all": "failed"})
    same(sorted(os.listdir(tmp)), ["root", "site"])
    assert all((host.root / name).is_file() for name in ("dots", "relative", f".{tmp}/absolute"))


def test_planted_links_steer_nothing(tmp):
    need_root()
    host = Host(tmp, {
        "file": ("file.managed", {"name": "/home/eve/file", "contents": "x", "user": "eve"}),
        "dir": ("file.directory", {"name": "/home/eve/.ssh", "user": "eve"}),
        "key": ("ssh_auth.present", {"name": f"ssh-ed25519 {KEY}", "user": "eve"}),
        "gone": ("file.absent", {"name": "/home/eve/.ssh/shadow"}),
        "hard": ("file.managed", {"name": "/home/eve/hard", "user": "eve"}),
        "own": ("file.managed", {"name": "/home/eve/own", "contents": "x"}),
    }, {**ACCOUNTS, "home/eve/real": ""})
    home = host.root / "home/eve"
    for name, target in {"file": "/etc/shadow", ".ssh": "../../etc", "own": "real"}.items():
        (home / name).symlink_to(target)
    for path in [home, *home.iterdir()]:
        os.lchown(path, 4000, 4000)
    os.link(host.root / "etc/passwd", home / "hard")
    before = snapshot(host.root / "etc")
    applied = host.apply(status=1)
    same(applied.pop("own")["status"], "changed")
    for state in applied.values():
        contains(state["comment"], "could have planted")
    same((snapshot(host.root / "etc"), (host.root / "etc").stat().st_uid), (before, 0))


def test_files_need_no_privilege(tmp):
    host = Host(tmp, {
        "file": ("file.managed", {"name": "/etc/a", "contents": "x", "makedirs": True, "mode": "0600"}),
        "link": ("file.symlink", {"name": "/b", "target": "/etc/a"}),
        "user": ("user.present", {"name": "ada"}),
    })
    options = {}
    if os.geteuid() == 0:
        shutil.copytree(BIN.parent / "share", tmp / "share")
        (tmp / "bin").mkdir()
        options = {"executable": shutil.copy(BIN / "reeve", tmp / "bin"), "user": 65534, "group": 65534}
        for path in [tmp, *tmp.rglob("*")]:
            os.chown(path, 65534, 65534)
    states = reeve_json(*host.args, status=1, cwd=tmp, **options)["states"]
    same([state["status"] for state in states], ["changed", "changed", "failed"])
    contains(states[2]["comment"], "only root")


def test_secrets_are_withheld_unless_revealed(tmp):
    host = Host(tmp, """{% param token: Sensitive[String] %}
file: {file.managed: [name: /f, contents: ["{{ token }}", "# B", "# E"], replace: false]}
block: {file.blockreplace: [name: /f, marker_start: "# B", marker_end: "# E", content: x]}
link: {file.symlink: [name: /l, target: f]}
linked: {file.blockreplace: [name: //l, marker_start: "# B", marker_end: "# E", content: z]}
copy: {file.managed: [name: /copy, source: /f]}
again: {file.managed: [name: /again, source: [/none, "file:///copy"]]}
owner: {file.managed: [name: /g, user: "{{ token }}"]}
"/{{ token }}/x": {file.managed: []}
after: {test.nop: [require: [file: /hun*]]}
""", site={"data/common.yaml": "t::token: hunter2\n"})
    contains(reeve(*host.args, "--test", "--reveal", status=1).stdout, "+hunter2", "the user hunter2 does not exist")
    for more in (["--test"], ["--test", "--json"], []):
        done = reeve(*host.args, *more, status=1)
        contains(done.stdout, "withheld")
        assert "hunter2" not in done.stdout + done.stderr, done.stdout


def test_a_secret_in_a_file_of_the_systems_is_in_no_other_states_diff(tmp):
    states = """{% param token: Sensitive[String] %}
share: {mount.mounted: [name: /s, device: //a/b, fstype: cifs, opts: "password={{ token }}", mount: false]}
node: {host.present: [ip: 192.0.2.1, comment: "{{ token }}"]}
{% for name in ['fstab', 'hosts', 'hosts.allow'] %}
/etc/{{ name }}: {file.append: [text: '# more']}
{% endfor %}
"""
    files = dict.fromkeys(["etc/fstab", "etc/hosts", "etc/hosts.allow"], "")
    host = Host(tmp, states, files, {"data/common.yaml": "t::token: hunter2\n"})
    results = host.changes_all()
    assert "hunter2" not in str(results), results
    contains(results["/etc/hosts.allow"]["changes"]["diff"], "+# more")
    for name in "fstab", "hosts":
        contains((host.root / "etc" / name).read_text(), "hunter2")


def test_guards_ask_for_one_field_of_an_account(tmp):
    truths = {
        "user.info eve": {"uid": True, "home": True, "groups": True, "fullname": False, "roomnumber": True,
                          "other": False},
        "user.info root": {"uid": False, "gid": False, "name": True},
        "user.info nosuch": {"name": False},
        "group.info eve": {"gid": True, "members": False},
        "group.info root": {"gid": False, "members": True},
    }
    states, expected = {}, {}
    for question, fields in truths.items():
        function, name = question.split()
        for field, truth in fields.items():
            key = f"/{question} {field}"
            states[key] = "file.managed", {"onlyif": {"fun": function, "args": [name], "get_return": field}}
            expected[key] = "changed" if truth else "ok"
    passwd = ACCOUNTS["etc/passwd"].replace("4000::", "4000:,12:")
    Host(tmp, states, {"etc/passwd": passwd, "etc/group": "root:x:0:eve\neve:x:4000:\n"}).converge(expected)


def test_parallel_edits_take_turns_and_lose_nothing(tmp):
    states = """
/d: {file.directory: [parallel: true]}
/d/f: {file.managed: [contents: start, replace: false, use: [/d]]}
{% for n in range(20) %}
e{{ n }}: {file.replace: [name: /d/f, pattern: ^k{{ n }}$, repl: k{{ n }}, append_if_not_found: true, backup: false,
                          parallel: true]}
{% endfor %}
"""
    host = Host(tmp, states)
    host.changes_all()
    same((host.root / "d/f").read_text().split(), ["start", *(f"k{n}" for n in range(20))])


def test_use_inherits_sources_and_required_arguments(tmp):
    host = Host(tmp, {
        "a": ("file.managed", {"name": "/a", "source": "salt://f", "template": "jinja", "context": {"x": 1},
                               "mode": "0600"}),
        "b": ("file.managed", {"name": "/b", "context": {"x": 2}, "use": [{"file": "a"}]}),
        "c": ("file.symlink", {"name": "/c", "target": "a", "use_in": [{"file": "d"}]}),
        "d": ("file.symlink", {"name": "/d"}),
    }, site={"classes/f": "{{ x }}"})
    host.changes_all()
    same(((host.root / "b").read_text(), mode(host.root / "b"), os.readlink(host.root / "d")), ("2", 0o600, "a"))


def test_output_shows_changes_and_counts_the_rest(tmp):
    host = Host(tmp, {
        "motd": ("file.managed", {"name": "/motd", "contents": "\x1b[2Jnew", "mode": "0600"}),
        "quiet": ("test.nop", {}),
        "bad": ("test.fail_without_changes", {"comment": "no luck"}),
    }, {"motd": "old\n"})
    out = reeve(*host.args, status=1).stdout
    contains(out, "changed file.managed /motd (motd)", "-old\n", "-> 0600", "no luck", "1 ok, 1 changed, 1 failed\n")
    assert "quiet" not in out and "\x1b" not in out, out


def test_bad_arguments_are_compile_errors(tmp):
    host = Host(tmp, "")
    for text, message in {
        "file.manged: []": "did you mean 'file.managed'",
        "file.managed: [mdoe: 644]": "did you mean 'mode'",
        "file.managed: [mode: 999]": "octal",
        "file.managed: [source: 's3://bucket/f']": "source",
        "file.symlink: []": "'target' is required",
        "cmd.run: [password: x]": "not supported",
        "cmd.run: [name: '{% raw %}{{ x }}{% endraw %}', template: jinja]": "nothing is rendered on the node",
        "archive.extracted: [source: /b, options: --transform s/a/b]": "s/PATTERN/REPLACEMENT/FLAGS",
        "archive.extracted: [source: /b, options: --transform s/a/b/w]": "a flag must be",
        "archive.extracted: [source: /b, options: --transform s/(/b/x]": "no regular expression",
        "archive.extracted: [source: /b, options: --transform 's/a/\\1/']": "a group's number",
        "archive.extracted: [source: /b, options: -p --no-overwrite-dir]": "excludes",
        "test.nop: [cwd: /]": "for a guard",
        "test.nop: [saltenv: prod]": "one of: base",
        "test.nop: [reload_grains: true]": "not supported",
        "test.nop: [unless: [[a]]]": "shell command",
        "test.nop: [unless: {fun: file.remove}]": "one of: cmd.has_exec, cmd.which, file.directory_exists",
        "test.nop: [unless: {fun: file.search, args: [/a]}]": "'pattern' is required",
        "test.nop: [unless: {fun: file.search, args: [/a, '(']}]": "regular expression",
        "test.nop: [unless: {fun: pkg.version, args: [a, b]}]": "too many",
        "test.nop: [unless: {fun: user.info, name: a, get_return: id}]": "one of: name, uid",
        "test.nop: [unless: {fun: user.info, args: [a, uid]}]": "too many",
        "test.nop: [unless: {fun: test.true, get_return: uid}]": "does not take 'get_return'",
        "mount.mounted: [device: //a/b, fstype: cifs, opts: 'password=a,,b']": "credentials file",
        "mount.mounted: [device: //a/b, fstype: cifs, opts: 'pass=\"a,b\"']": "credentials file",
        "mount.mounted: [device: //a/b, fstype: cifs, opts: password2=a]": "credentials file",
        "locale.system: [name: 'C$(id)']": "that of a locale",
        "wait.port: [name: 'http://a:80']": "a name or an address",
        "pkg.installed: [name: vim-]": "name",
        "user.present: [name: -o]": "leading dash",
        "test.nop: [retry: {tries: 2}]": "attempts",
        "test.nop: [order: soon]": "first or last",
    }.items():
        write_files(host.site, {"classes/t.sls": f"/a:\n  {text}\n"})
        contains(reeve(*host.args, status=2).stderr, "t.sls:", message)


def test_library_lists_hosts_without_terraform(tmp):
    inventory = """nodes:
      n1: {facts: {networking: {ip: 10.0.0.1}}}
      n2.example.org: {facts: {networking: {ip: 10.0.0.2}}}
      n3: {}"""
    host = Host(tmp, "include: [profile::base::etc_hosts]", site={"inventory.yaml": inventory})
    host.changes_all()
    contains((host.root / "etc/hosts").read_text(), "localhost\n", "\n10.0.0.1 n1\n10.0.0.2 n2.example.org n2\n# END")


def test_library_makes_users(tmp):
    need_root()
    users = {
        "ada": {"groups": ["crew", "bob"], "public_keys": [f"ssh-ed25519 {KEY} ada"]},
        "bob": {"uid": 4001, "shell": "/bin/sh", "public_keys": [f"ssh-ed25519 {KEY}"], "purge_ssh_keys": False},
        "cy": {"group": "staff", "gid": 4200, "home": "/srv/cy", "manage_home": False},
    }
    host = library_host(tmp, users, ACCOUNTS)
    host.converge({key: state["status"] for key, state in host.apply("--test").items()})
    passwd = (host.root / "etc/passwd").read_text()
    contains(passwd, "bob:x:4001:4001::/home/bob:/bin/sh", "ada:x:4002:4002::/ada:/bin/bash", ":4200::/srv/cy:")
    contains((host.root / "etc/group").read_text(), "bob:x:4001:ada\n")
    contains((host.root / "home/bob/.ssh/authorized_keys").read_text(), KEY)
    assert not (host.root / "srv").exists()
    users["cy"]["selinux_user"] = "staff_u"
    write_files(host.site, {"data/common.yaml": json.dumps({"profile::users::local::users": users})})
    contains(reeve(*host.args, status=2).stderr, "selinux_user")


def library_host(tmp, users, files):
    data = {"data/common.yaml": json.dumps({"profile::users::local::users": users})}
    return Host(tmp, "include: [profile::users::local]", {**files, "bin/sh": ""}, data)


def test_library_locks_no_administrator_out(tmp):
    need_root()
    files = {**ACCOUNTS, "etc/group": "root:x:0:\nsudo:x:27:eve\neve:x:4000:\n"}
    files |= {"home/eve/.ssh/authorized_keys": KEY, "root/.ssh/authorized_keys": KEY}
    host = library_host(tmp, {"eve": {"groups": ["docker"]}, "root": {"shell": "/bin/sh"}}, files)
    host.apply()
    contains((host.root / "etc/passwd").read_text(), ":/home/eve:")
    contains((host.root / "etc/group").read_text(), "sudo:x:27:eve\n", "docker:x:999:eve\n")
    same([(host.root / home / ".ssh/authorized_keys").read_text() for home in ("home/eve", "root")], [KEY, KEY])
    write_files(host.site, {"data/common.yaml": "profile::users::local::users: {root: {shell: /bin/fish}}"})
    contains(reeve(*host.args, status=1).stdout, "/bin/fish does not exist")
    assert "fish" not in (host.root / "etc/passwd").read_text()


def test_library_takes_users_that_refer_to_each_other(tmp):
    need_root()
    keys = {"public_keys": [f"ssh-ed25519 {KEY}"]}
    users = {"ada": {"uid": 4001, "group": "git"}, "git": keys, "git-ssh": keys, "git-keys": {"public_keys": []}}
    host = library_host(tmp, users, {name: text for name, text in ACCOUNTS.items() if name != "etc/login.defs"})
    statuses = {key: state["status"] for key, state in host.apply("--test").items()}
    same(set(statuses.values()), {"ok", "changed"})
    host.converge(statuses)


def test_library_converges_under_an_agent_with_a_bare_root_in_any_order(tmp):
    need_root()
    data = {
        "site::all": ["profile::base::etc_hosts", "profile::users::local"],
        "site::enable_chaos": True,
        "terraform": {"instances": {"n1": {"local_ip": "10.0.0.1"}}},
        "profile::users::local::users": {"ada": {"groups": ["adm"], "public_keys": [f"ssh-ed25519 {KEY}"]}},
    }
    with Cluster(tmp, {"data/common.yaml": json.dumps(data)}) as cluster:
        agent = cluster.agent("n1")
        write_files(agent.root, {f"etc/{name}": ACCOUNTS[f"etc/{name}"] for name in ("passwd", "group", "shadow")})
        agent.write("/etc/hosts", "127.0.0.1 localhost\n")
        agent.once()
        agent.once()
        same(cluster.sql("SELECT status FROM runs ORDER BY started"), [("changed",), ("ok",)])
        contains(agent.read("/ada/.ssh/authorized_keys") + agent.read("/etc/hosts"), KEY, "10.0.0.1 n1\n")


def test_facts_take_the_family_from_the_id(tmp):
    for release, family in {
        'NAME="Simply Linux"\nID=altlinux\n': "ALT",
        '\ufeffID="mine"\r\nNAME=Debian\r\nID_LIKE="other rhel"': "RedHat",
        "ID=ubuntu\nID_LIKE=debian\n": "Debian",
    }.items():
        write_files(tmp, {"etc/os-release": release, "etc/hostname": "n1\n", "etc/hosts": "10.0.0.1 n1.example.org n1"})
        same(reeve_json("facts", "os.family", "--root", tmp), family)
    same(reeve("facts", "networking.fqdn", "--root", tmp).stdout, "n1.example.org\n")
    same(reeve_json("facts", "processors.count"), os.cpu_count())
    contains(reeve("facts", "os.nothing", status=1).stderr, "no fact")


def test_facts_follow_no_link_out_of_the_root(tmp):
    root = tmp / "root"
    write_files(tmp, {"outside": "stranger\n", "root/outside": "n1\n", "root/etc/hosts": ""})
    write_files(root, {"lib/release": b"ID=mine\nPRETTY_NAME=caf\xe9\n"})
    (root / "etc/hostname").symlink_to("../../outside")
    (root / "etc/os-release").symlink_to("/lib/release")
    facts = reeve_json("facts", "--root", root)
    same((facts["networking"]["hostname"], facts["os"]["distro"]["description"]), ("n1", "caf\ufffd"))
    contains(reeve("facts", "--root", tmp / "nowhere", status=2).stderr, "nowhere")
