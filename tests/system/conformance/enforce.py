#!/usr/bin/env python3
"""Conformance runner for state enforcement. Needs root, unshare and overlayfs.

Each case runs in its own mount, network, PID, UTS and IPC namespace, chrooted
into a throw-away overlay of this machine's root, so nothing outlives it:

  1. setup (sh -e)
  2. test mode: must predict the apply and change nothing on disk
  3. apply: must give the expected statuses and exit code
  4. check (sh -e): must exit 0
  5. apply again: must report no change and make none on disk

A case is one JSON object on one line:

  name              "topic/what"
  setup, check      shell, with the functions of PRELUDE below
  files             {path in the site directory: text}; classes/t.sls is applied
  pillar            written to data/common.yaml
  expect            {state id: "changed" | "ok" | "failed" | "skipped"}. "skipped"
                    means a requisite failed; a state that was not triggered is
                    "ok". An id with several states takes the gravest status. A
                    state not listed may have any status but "failed"; "any"
                    accepts that too.
  expect_test       {state id: status or "any"} for test mode. By default
                    "changed" and "ok" must be predicted, and the rest is free.
  idempotent        false: leave out step 5
  may_rewrite       true: step 5 may write a file again with the same bytes
  compile_error     true: both modes must refuse the site and change nothing
  or_compile_error  true: such a refusal is accepted in place of "expect"
  secrets           strings that no run may print
  beyond_salt       true: the expectation is ours, not Salt's. Such a case has
                    "why", "salt" ("passes" or "fails", on Salt 3006.0) and
                    "by_hand", shell that does the right thing (see --by-hand).

Reeve is run as `reeve apply t --site DIR [--test] --json`. It prints
{"states": [{"id", "function", "name", "status", "comment", "changes"}]} and exits
0, or 1 if a state failed, or 2 on a compile or usage error. In any run it may
write under /run, $TMPDIR and /var/{cache,lib,log}/reeve.
"""

import argparse
import concurrent.futures
import fnmatch
import hashlib
import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import time

SCRATCH = "/run/enforce"  # inside the sandbox, and not watched for changes
SITE = SCRATCH + "/site"
UNWATCHED = ("/var/cache/reeve", "/var/lib/reeve", "/var/log/reeve")
STATUSES = ("ok", "changed", "skipped", "failed")  # gravest last
STEP_TIMEOUT = 90
ENV = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "USER": "root",
    "LOGNAME": "root",
    "LANG": "C.UTF-8",
    "TMPDIR": SCRATCH + "/tmp",
    "PYTHONDONTWRITEBYTECODE": "1",
}

# Setup and check start in /srv/t, which is empty, with these functions.
PRELUDE = r"""
die() { echo "$*" >&2; exit 1; }
not() { if "$@"; then die "should be false: $*"; fi; }
eq() { [ "$1" = "$2" ] || die "got '$1', want '$2'"; }
# put FILE FORMAT / holds FILE FORMAT: write / compare the exact bytes printf gives
put() { mkdir -p "$(dirname "$1")"; printf -- "$2" >"$1"; }
holds() { printf -- "$2" | cmp -s - "$1" || die "$1 holds '$(cat -A "$1" | head -40)'"; }
# meta PATH 'MODE USER GROUP'
meta() { eq "$1: $(stat -c '%a %U %G' "$1")" "$1: $2"; }
gone() { for p; do if [ -e "$p" ] || [ -L "$p" ]; then die "$p exists"; fi; done; }
# field DATABASE NAME N: fields of a line of /etc/passwd, group or shadow
field() { grep "^$2:" "/etc/$1" | cut -d: -f"$3"; }
groups_of() { id -Gn "$1" | tr ' ' '\n' | sort | paste -sd' '; }
# account NAME ID: a user with a group of the same name and id, and a home
account() { groupadd -g "$2" "$1"; useradd -m -u "$2" -g "$2" -s /bin/sh "$1"; }
# deb NAME VERSION [CONTROL_LINE]: build /srv/debs/NAME_VERSION.deb
deb() {
    d=$(mktemp -d); chmod 755 "$d"; mkdir -p /srv/debs
    put "$d/usr/share/$1/version" "$2\n"
    put "$d/etc/$1.conf" "default\n"
    put "$d/DEBIAN/conffiles" "/etc/$1.conf\n"
    put "$d/DEBIAN/control" "Package: $1\nVersion: $2\nArchitecture: all\n${3:+$3\n}"
    printf 'Maintainer: Nobody <nobody@example.org>\nDescription: fixture\n' >>"$d/DEBIAN/control"
    dpkg-deb -Zgzip --build "$d" "/srv/debs/$1_$2.deb" >/dev/null
}
# repo: make /srv/debs the only source of packages
repo() {
    rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/*
    put /etc/apt/sources.list 'deb [trusted=yes] file:/srv/debs ./\n'
    for f in /srv/debs/*.deb; do
        dpkg-deb -f "$f"
        printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' \
            "${f##*/}" "$(stat -c %s "$f")" "$(sha256sum <"$f" | cut -d' ' -f1)"
    done >/srv/debs/Packages
    apt-get -qq update
}
# crontabs: an empty spool and, where cron is not installed, a stand-in crontab(1)
crontabs() {
    rm -rf /var/spool/cron/crontabs; mkdir -p /var/spool/cron/crontabs
    [ ! -x /usr/bin/crontab ] || return 0
    chmod 1733 /var/spool/cron/crontabs
    cat >/usr/bin/crontab <<'END'
#!/bin/sh
u=$(id -un) op=-
while [ $# -gt 0 ]; do case $1 in -u) u=$2; shift ;; *) op=$1 ;; esac; shift; done
id "$u" >/dev/null || exit 1
f=/var/spool/cron/crontabs/$u
case $op in
-l) [ -f "$f" ] || { echo "no crontab for $u" >&2; exit 1; }; cat "$f" ;;
-r) rm "$f" ;;
*) umask 077; cat "$op" >"$f" && chown "$u" "$f" ;;
esac
END
    chmod 755 /usr/bin/crontab
}
# tcb: model an ALT system, where each hash is in /etc/tcb/NAME/shadow. As there,
# the account tools and getent use those files and leave /etc/shadow empty.
tcb() {
    rm -f /etc/os-release /etc/debian_version /etc/lsb-release /usr/bin/lsb_release
    put /usr/lib/os-release 'NAME="Simply Linux"\nID=altlinux\nVERSION_ID=10.2\n'
    cp /usr/lib/os-release /etc/os-release
    sed -i 's/^shadow:.*/shadow: tcb files/' /etc/nsswitch.conf
    mkdir -p /etc/tcb /usr/libexec/untcb
    cat >/usr/libexec/untcb/wrap <<'END'
#!/bin/sh
real=/usr/libexec/untcb/${0##*/}
case "${0##*/} $1" in
"getent shadow") cat /etc/tcb/*/shadow | grep "^${2:+$2:}" || exit 2; exit 0 ;;
getent*) exec "$real" "$@" ;;
esac
cp -p /etc/shadow /run/shadow.kept
cat /etc/tcb/*/shadow >/etc/shadow
"$real" "$@"; status=$?
/usr/libexec/untcb/split
cp -p /run/shadow.kept /etc/shadow
exit $status
END
    cat >/usr/libexec/untcb/split <<'END'
#!/bin/sh
while IFS=: read -r u rest; do
    f=/etc/tcb/$u/shadow
    [ -d "${f%/*}" ] || install -d -o "$u" -m 2710 "${f%/*}"
    [ -f "$f" ] || install -o "$u" -m 640 /dev/null "$f"
    grep -qxF "$u:$rest" "$f" || printf '%s\n' "$u:$rest" >"$f"
done </etc/shadow
: >/etc/shadow; rm -f /etc/shadow-
END
    chmod 755 /usr/libexec/untcb/*; /usr/libexec/untcb/split
    for tool in useradd usermod chpasswd chage passwd getent; do
        tool=$(command -v $tool)
        mv "$tool" /usr/libexec/untcb/; ln -s /usr/libexec/untcb/wrap "$tool"
    done
}
"""


class Failure(Exception):
    """The case failed; the message says how."""


def write(path, text):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if os.path.islink(path):
        os.unlink(path)
    with open(path, "w", encoding="utf-8", newline="") as out:
        out.write(text)


def mount(*args):
    os.makedirs(args[-1], exist_ok=True)
    subprocess.run(["mount", "-n", *args], check=True)


def mount_point(path):
    path = os.path.realpath(path)
    while not os.path.ismount(path):
        path = os.path.dirname(path)
    return path


def fingerprint(path):
    """What counts as a change to a path, with a file's mtime last."""
    try:
        st = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return "absent", None
    xattrs = {name: os.getxattr(path, name, follow_symlinks=False)
              for name in os.listxattr(path, follow_symlinks=False)
              if not name.startswith("trusted.overlay.")}
    body = mtime = None
    if stat.S_ISLNK(st.st_mode):
        body = os.readlink(path)
    elif stat.S_ISREG(st.st_mode):
        with open(path, "rb") as data:
            body, mtime = hashlib.sha256(data.read()).digest(), st.st_mtime_ns
    return st.st_mode, st.st_uid, st.st_gid, xattrs, body, mtime


class Sandbox:
    """Moves this process, which is PID 1 of new namespaces, into an overlay."""

    def __init__(self, base, engine):
        if os.getpid() != 1:
            sys.exit("refusing to build a sandbox outside a new namespace")
        needed = ["/", "/etc", "/usr", "/var", "/opt", sys.executable, engine or "/"]
        points = sorted({mount_point(path) for path in needed})
        root = base + "/root"
        mount("-t", "tmpfs", "tmpfs", base)
        for n in range(len(points)):
            os.makedirs(f"{base}/{n}/upper")
            os.makedirs(f"{base}/{n}/ovl")
        for n, point in enumerate(points):
            if not (point + "/").startswith(("/dev/", "/run/")):
                self.overlay(point, f"{base}/{n}", root)
        mount("-t", "proc", "proc", root + "/proc")
        mount("-t", "sysfs", "-o", "ro", "sysfs", root + "/sys")
        mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", root + "/run")
        self.make_dev(root + "/dev")
        self.layers = []
        for n, point in enumerate(points):
            if (point + "/").startswith(("/dev/", "/run/")):  # an engine kept there
                self.overlay(point, f"{base}/{n}", root)
            view = f"{SCRATCH}/layers/{n}"
            mount("--bind", "-o", "ro", point, f"{root}{view}/lower")
            mount("--bind", "-o", "ro", f"{base}/{n}/upper", f"{root}{view}/upper")
            self.layers.append((point.rstrip("/"), view))
        objects = os.path.normpath(f"{engine}/../../obj")
        if os.path.exists(f"{objects}/agent/engine.gcno"):  # a build for coverage keeps its counts there
            mount("--bind", objects, root + objects)
        os.chroot(root)
        os.chdir("/")
        os.umask(0o022)
        socket.sethostname("node1")
        write("/etc/hosts", "127.0.0.1\tlocalhost\n127.0.1.1\tnode1\n")
        write("/etc/resolv.conf", "nameserver 127.0.0.1\n")
        for path in ("/srv/t", "/home", "/run/lock", ENV["TMPDIR"]):
            os.makedirs(path, exist_ok=True)
        os.chmod(ENV["TMPDIR"], 0o1777)

    @staticmethod
    def overlay(point, layer, root):
        options = f"lowerdir={point},upperdir={layer}/upper,workdir={layer}/ovl"
        os.chmod(layer + "/upper", stat.S_IMODE(os.stat(point).st_mode))
        mount("-t", "overlay", "-o", options, "overlay", root + point)

    @staticmethod
    def make_dev(dev):
        mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", dev)
        for name in ("null", "zero", "full", "random", "urandom"):
            write(f"{dev}/{name}", "")
            subprocess.run(["mount", "-n", "--bind", f"/dev/{name}", f"{dev}/{name}"], check=True)
        mount("-t", "tmpfs", "tmpfs", dev + "/shm")
        mount("-t", "devpts", "-o", "newinstance,ptmxmode=666", "devpts", dev + "/pts")
        os.symlink("pts/ptmx", dev + "/ptmx")
        os.symlink("/proc/self/fd", dev + "/fd")
        for n, name in enumerate(("stdin", "stdout", "stderr")):
            os.symlink(f"fd/{n}", f"{dev}/{name}")

    def snapshot(self):
        """{path: fingerprint} of all that differs from the machine underneath."""
        found = {}
        for point, view in self.layers:
            upper = view + "/upper"
            for parent, dirs, files in os.walk(upper):
                for name in dirs + files:
                    tail = os.path.join(parent, name)[len(upper):]
                    path = point + tail
                    if any((path + "/").startswith(skip + "/") for skip in UNWATCHED):
                        continue
                    now = fingerprint(path)
                    if now != fingerprint(view + "/lower" + tail):
                        found[path] = now
        return found

    def must_not_change(self, before, step, mtimes=True):
        after = self.snapshot()
        end = None if mtimes else -1
        paths = sorted(path for path in before.keys() | after.keys()
                       if before.get(path, ())[:end] != after.get(path, ())[:end])
        if paths:
            raise Failure(f"{step} changed the disk: {' '.join(paths[:5])}")


class Reeve:
    def __init__(self, path):
        self.path = path

    def command(self, test):
        return [self.path, "apply", "t", "--site", SITE] + ["--test"] * test + ["--json"]

    def parse(self, code, out):
        """[(state id, status)], or None for a compile error."""
        if code == 2:
            return None
        states = [(state["id"], state["status"]) for state in json.loads(out)["states"]]
        want = int(any(status in ("failed", "skipped") for _, status in states))
        if code != want:
            raise Failure(f"exit code {code}, want {want}")
        return states


class Salt:
    def __init__(self, path):
        self.path = path
        self.home = SCRATCH + "/salt"
        write(self.home + "/pillar/top.sls", "base: {'*': [common]}\n")
        write(self.home + "/minion", json.dumps({
            "id": "node1",
            "root_dir": self.home,
            "file_client": "local",
            "master": "127.0.0.1",
            "enable_fqdns_grains": False,
            "metadata_server_grains": False,
            "enable_gpu_grains": False,
            "file_roots": {"base": [SITE + "/classes"]},
            "pillar_roots": {"base": [self.home + "/pillar"]},
        }))
        shutil.copy(SITE + "/data/common.yaml", self.home + "/pillar/common.sls")

    def command(self, test):
        return [self.path, "-c", self.home, "--local", "--out=json",
                "state.apply", "t", f"test={test}"]

    def parse(self, code, out):
        if code != 0 and not out.startswith("{") and "state.apply" in out:
            return None  # an unknown argument ends the run with the usage text
        result = json.loads(out)["local"]
        if not isinstance(result, dict):
            return None
        return [(state.get("__id__") or key.split("_|-")[1], self.status(state))
                for key, state in result.items()]

    @staticmethod
    def status(state):
        if state["result"] is False:
            skipped = "One or more requisite failed" in str(state["comment"])
            return "skipped" if skipped else "failed"
        return "changed" if state["result"] is None or state["changes"] else "ok"


class Trial:
    """One case, run inside its sandbox."""

    def __init__(self, case, sandbox):
        self.case, self.sandbox, self.log = case, sandbox, []
        write(SITE + "/hiera.yaml", "version: 5\ndefaults:\n  datadir: data\n"
              "hierarchy:\n  - name: common\n    path: common.yaml\n")
        write(SITE + "/data/common.yaml",
              json.dumps(case.get("pillar", {}), ensure_ascii=False) + "\n")
        for path, text in case["files"].items():
            write(f"{SITE}/{path}", text)

    def execute(self, step, argv, cwd, env):
        # Files, not pipes: a command left in the background must not hold us up.
        with tempfile.TemporaryFile(dir=SCRATCH) as out, tempfile.TemporaryFile(dir=SCRATCH) as err:
            try:
                code = subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=err,
                                      cwd=cwd, env=env, timeout=STEP_TIMEOUT).returncode
            except subprocess.TimeoutExpired:
                raise Failure(f"{step} took over {STEP_TIMEOUT} s") from None
            except OSError as error:
                raise Failure(f"{step} could not start: {error}") from None
            out.seek(0)
            err.seek(0)
            stdout, stderr = (f.read().decode(errors="replace") for f in (out, err))
        self.log.append(f"--- {step}: exit {code}\n{stdout}{stderr}")
        return code, stdout, stderr

    def shell(self, step):
        env = dict(ENV, SITE=SITE, PYTHON=os.path.realpath(sys.executable))
        script = PRELUDE + self.case.get(step, "")
        code, _, err = self.execute(step, ["sh", "-ec", script], "/srv/t", env)
        if code != 0:
            raise Failure(f"{step} exited {code}: {' '.join(err.split())[-300:]}")

    def enforce(self, engine, step, test=False):
        """{state id: status}, or None for a compile error."""
        code, out, err = self.execute(step, engine.command(test), "/", ENV)
        if any(secret in out + err for secret in self.case.get("secrets", [])):
            raise Failure(f"{step} printed a secret")
        try:
            states = engine.parse(code, out)
            if states is None:
                return None
            return dict(sorted(states, key=lambda state: STATUSES.index(state[1])))
        except Failure as failure:
            raise Failure(f"{step}: {failure}") from None
        except (ValueError, KeyError, TypeError) as error:
            raise Failure(f"{step}: exit code {code}, unreadable output ({error!r})") from None

    @staticmethod
    def compare(step, got, want):
        if got is None:
            raise Failure(f"{step}: compile error")
        wrong = [f"{state} is {got.get(state, 'missing')}, want {status}"
                 for state, status in want.items() if status not in ("any", got.get(state))]
        wrong += [f"{state} failed" for state, status in got.items()
                  if status == "failed" and state not in want]
        if wrong:
            raise Failure(f"{step}: {'; '.join(wrong)}")

    def run(self, engine):
        case, sandbox = self.case, self.sandbox
        self.shell("setup")
        start = sandbox.snapshot()
        predicted = self.enforce(engine, "test mode", test=True)
        sandbox.must_not_change(start, "test mode")
        applied = self.enforce(engine, "apply")

        if case.get("compile_error") or (applied is None and case.get("or_compile_error")):
            if applied is not None or predicted is not None:
                raise Failure("no compile error")
            sandbox.must_not_change(start, "a refused apply")
            return

        self.compare("apply", applied, case["expect"])
        self.shell("check")
        prediction = {state: status if status in ("ok", "changed") else "any"
                      for state, status in case["expect"].items()}
        self.compare("test mode", predicted, {**prediction, **case.get("expect_test", {})})

        if case.get("idempotent", True):
            settled = sandbox.snapshot()
            again = self.enforce(engine, "second apply")
            want = {state: "ok" if status == "changed" else status
                    for state, status in applied.items() if state in case["expect"]}
            want.update({state: "ok" for state, status in (again or {}).items()
                         if status == "changed"})
            self.compare("second apply", again, want)
            sandbox.must_not_change(settled, "second apply", not case.get("may_rewrite"))

    def run_by_hand(self):
        for step in ("setup", "by_hand", "check"):
            self.shell(step)


def inside():
    """The half that runs in the namespaces: a job on stdin, a verdict on stdout."""
    job = json.load(sys.stdin)
    trial = Trial(job["case"], Sandbox(job["base"], job["path"]))
    problem = None
    try:
        if job["engine"] == "hand":
            trial.run_by_hand()
        else:
            trial.run({"reeve": Reeve, "salt": Salt}[job["engine"]](job["path"]))
    except Failure as failure:
        problem = str(failure)
    json.dump({"problem": problem, "log": "".join(trial.log)}, sys.stdout)


def run_case(case, engine, path):
    started = time.monotonic()
    base = tempfile.mkdtemp(prefix="enforce.")
    try:
        child = subprocess.run(
            ["unshare", "--mount", "--propagation", "private", "--net", "--pid", "--uts",
             "--ipc", "--fork", "--kill-child",
             sys.executable, os.path.abspath(__file__), "--inside"],
            input=json.dumps({"case": case, "engine": engine, "path": path, "base": base}),
            capture_output=True, text=True, env=ENV)
    finally:
        os.rmdir(base)
    if child.returncode == 0:
        verdict = json.loads(child.stdout)
    else:
        last = (child.stderr.strip().splitlines() or [f"exit {child.returncode}"])[-1]
        verdict = {"problem": f"sandbox error: {last}", "log": child.stderr}
    return dict(verdict, seconds=time.monotonic() - started)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", metavar="CASES.jsonl")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--reeve", metavar="PATH", default="reeve", help="default: reeve on $PATH")
    which.add_argument("--salt-call", metavar="PATH", help="judge Salt instead")
    which.add_argument("--by-hand", action="store_true",
                       help="no engine: show that each case's by_hand satisfies its check")
    parser.add_argument("--only", metavar="GLOB", default="*", help="run the matching cases")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="cases to run at once")
    parser.add_argument("-v", "--verbose", action="store_true",
                        help="list passing cases too, and show the output of failing ones")
    args = parser.parse_args()
    if os.geteuid() != 0:
        parser.error("needs root")

    with open(args.cases, encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines if line.strip()]
    cases = [case for case in cases if fnmatch.fnmatchcase(case["name"], args.only)]
    if args.by_hand:
        engine, path = "hand", None
        cases = [case for case in cases if "by_hand" in case]
    else:
        engine, program = ("salt", args.salt_call) if args.salt_call else ("reeve", args.reeve)
        path = os.path.realpath(shutil.which(program) or parser.error(f"cannot run {program}"))

    failed = 0
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with concurrent.futures.ThreadPoolExecutor(args.jobs) as pool:
        verdicts = pool.map(lambda c: run_case(c, engine, path), cases)
        for case, verdict in zip(cases, verdicts, strict=True):
            if verdict["problem"]:
                failed += 1
                known = " (known)" if engine == "salt" and case.get("salt") == "fails" else ""
                print(f"FAIL {case['name']}{known}: {verdict['problem']}", flush=True)
                if args.verbose:
                    print("".join("    " + line + "\n" for line in verdict["log"].splitlines()))
            elif args.verbose:
                print(f"ok   {case['name']} ({verdict['seconds']:.2f} s)", flush=True)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed or not cases else 0


if __name__ == "__main__":
    sys.exit(inside() if sys.argv[1:] == ["--inside"] else main())
