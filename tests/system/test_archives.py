"""archive.extracted, with archives from Python, GNU tar and zip."""

import hashlib
import io
import os
import shlex
import shutil
import subprocess
import tarfile
import zipfile

from support import contains, reeve, same, write_files
from test_files import EVE, listing, owner_and_mode
from test_sources import BODY, need, serving
from test_states import ACCOUNTS, Host, mode, need_root


def tar_of(members, compression="", format=tarfile.PAX_FORMAT):
    """A member is its bytes, or (type, link), or a dict of TarInfo's attributes."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}", format=format) as archive:
        for name, member in members.items():
            info, body = tarfile.TarInfo(name), member if isinstance(member, bytes) else b""
            info.size, info.mtime = len(body), 99
            if isinstance(member, tuple):
                info.type, info.linkname = member
            for key, value in member.items() if isinstance(member, dict) else ():
                setattr(info, key, value)
            archive.addfile(info, io.BytesIO(body))
    return packed.getvalue()


def zip_of(members):
    """A member is its mode and its bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, (member_mode, body) in members.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = member_mode << 16
            archive.writestr(info, body, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def archive_host(tmp, archives, files=(), **common):
    """Extracts each of {name: (bytes, arguments)} to /out/NAME."""
    host = Host(tmp, {name: ("archive.extracted", {"name": f"/out/{name}", "source": f"/{name}.in", **common, **args})
                      for name, (_, args) in archives.items()}, files)
    for name, (body, _) in archives.items():
        (host.root / f"{name}.in").write_bytes(body)
    return host


def test_tar_formats(tmp):
    need("gzip", "bzip2", "xz")
    long = "app/" + "d" * 90 + "/" + "é" * 40
    members = {"./": {"type": tarfile.DIRTYPE, "mode": 0o777}, "./app/ro": {"type": tarfile.DIRTYPE, "mode": 0o555},
               "app/ro/run": {"mode": 0o755}, long: BODY, "app/large": b"x" * 1100000,
               "app/hard": (tarfile.LNKTYPE, "app/large"), "app/lib/link": (tarfile.SYMTYPE, "../ro/run")}
    formats = {"": tarfile.USTAR_FORMAT, "gz": tarfile.GNU_FORMAT, "bz2": tarfile.PAX_FORMAT, "xz": tarfile.PAX_FORMAT}
    host = archive_host(tmp, {f"t{kind}": (tar_of(members, kind, form), {}) for kind, form in formats.items()})
    host.changes_all()
    for top in (host.root / "out").iterdir():
        same(((top / long).read_bytes(), (top / long).stat().st_mtime), (BODY, 99))
        same([mode(top / path) for path in ("", "app/ro", "app/lib/link")], [0o755, 0o555, 0o755])
        same(((top / "app/hard").stat().st_nlink, (top / "app/hard").stat().st_size), (2, 1100000))
        (top / "app/ro").chmod(0o755)


def test_zip(tmp):
    need("unzip")
    packed = zip_of({"app/": (0o40750, ""), "app/run": (0o100755, "x" * 9999), "app/empty": (0o100600, ""),
                     "app/link": (0o120777, "run"), "app/last": (0o100644, BODY)})
    host = archive_host(tmp, {"a": (packed, {}), "b": (packed, {"extract_perms": False, "options": "-oq"}),
                              "c": (packed, {"archive_format": "tar"})})
    host.converge({"a": "changed", "b": "changed", "c": "failed"})
    app = host.root / "out/a/app"
    same(((app / "last").read_bytes(), os.readlink(app / "link")), (BODY, "run"))
    same([mode(path) for path in (app, app / "run", host.root / "out/b/app/run")], [0o750, 0o755, 0o644])


def test_a_zip_with_a_password(tmp):
    need("zip", "unzip")
    write_files(tmp, {"app/f": "inside"})
    packed = subprocess.run(["zip", "-qrP", 'a "b\\c', "-", "app"], cwd=tmp, capture_output=True, check=True).stdout
    host = archive_host(tmp, {"right": (packed, {"password": 'a "b\\c'}), "wrong": (packed, {"password": "x"}),
                              "none": (packed, {})})
    host.converge({"right": "changed", "wrong": "failed", "none": "failed"})
    same((host.root / "out/right/app/f").read_text(), "inside")


def test_no_entry_or_link_leaves_the_directory(tmp):
    need("unzip")
    link, good = tarfile.SYMTYPE, {"app/first": BODY}
    bad = {
        "dots": tar_of({**good, "app/../../x": BODY}),
        "absolute": tar_of({**good, "/etc/x": BODY}),
        "link_up": tar_of({**good, "app/l": (link, "../../x")}),
        "link_absolute": tar_of({**good, "app/l": (link, "/etc")}),
        "link_chain": tar_of({**good, "app/a": (link, ".."), "app/b": (link, "a/..")}),
        "through_link": tar_of({**good, "app/a": (link, "."), "app/a/b": (link, "../..")}),
        "link_then_file": tar_of({"app/f": (link, "first"), "./app/f": BODY}),
        "hard_link": tar_of({**good, "app/h": (tarfile.LNKTYPE, "../../etc/passwd")}),
        "link_moved_up": tar_of({**good, "app/l": (link, ".."), "h": (tarfile.LNKTYPE, "app/l")}),
        "device": tar_of({**good, "app/null": (tarfile.CHRTYPE, "")}),
        "zip_dots": zip_of({"app/../../x": (0o100644, BODY)}),
        "zip_link": zip_of({"app/l": (0o120777, "/etc")}),
        "short": tar_of({"app/f": b"x" * 9999})[:5000],
        "short_gz": tar_of(good, "gz")[:-9],
        "short_zip": zip_of({"app/f": (0o100644, BODY)})[:-30],
        "text": b"<html>" * 200,
        "empty": b"",
    }
    host = archive_host(tmp, {name: (body, {}) for name, body in bad.items()}, enforce_toplevel=False)
    host.converge(dict.fromkeys(bad, "failed"))
    same(listing(host.root), sorted(f"{name}.in" for name in bad))


def test_when_and_how_an_archive_is_extracted(tmp):
    packed = tar_of({"app/f": b"new", "app/doc/g": b"new"})
    arguments = {"missing": {}, "overwrite": {"overwrite": True}, "clean": {"clean": True},
                 "parent": {"clean_parent": True}, "blocked": {}, "forced": {"force": True},
                 "strip": {"options": "zv --strip-components=1 --exclude 'd*'", "enforce_toplevel": False}}
    files = {f"out/{name}/{path}": "old" for name in ("missing", "overwrite", "clean", "parent")
             for path in ("app/f", "app/extra", "beside")}
    files.update({"out/overwrite/app/doc/g": "new", "out/blocked/app": "", "out/forced/app": ""})
    host = archive_host(tmp, {name: (packed, args) for name, args in arguments.items()}, files)
    host.converge({**dict.fromkeys(arguments, "changed"), "blocked": "failed"})
    whole = ["app", "app/doc", "app/doc/g", "app/f"]
    for name, paths in {"missing": [*whole, "app/extra", "beside"], "clean": [*whole, "beside"], "parent": whole,
                        "forced": whole, "strip": ["f"]}.items():
        same(listing(host.root / "out" / name), sorted(paths))
    same({(host.root / f"out/{name}/app/f").read_text() for name in ("missing", "overwrite")}, {"new"})


def test_a_new_archive_is_extracted_only_if_asked(tmp):
    old, new = (tar_of({"app/f": body}) for body in (b"old", b"new"))
    arguments = {"plain": {}, "update": {"source_hash_update": True}, "trust": {"skip_files_list_verify": True}}
    host = archive_host(tmp, {name: (old, args) for name, args in arguments.items()}, {"out/update/app/f": "mine"})
    host.converge({"plain": "changed", "update": "ok", "trust": "changed"})
    for name in arguments:
        (host.root / f"{name}.in").write_bytes(new)
    host.converge({"plain": "ok", "update": "changed", "trust": "changed"})
    same([(host.root / f"out/{name}/app/f").read_text() for name in arguments], ["old", "new", "new"])


def test_an_extracted_archive_is_not_fetched_again(tmp):
    packed = tar_of({"app/f": BODY}, "gz")
    with serving({"/a.tgz": packed}) as (url, sent):
        args = {"source": f"{url}/a.tgz", "source_hash": hashlib.sha256(packed).hexdigest(), "keep": False}
        host = Host(tmp, {"/opt": ("archive.extracted", args), "/copy": ("file.copy", {"source": "/opt/app/f"})})
        host.apply()
        host.converge({"/opt": "ok", "/copy": "ok"})
        same(len(sent), 1)
        shutil.rmtree(host.root / "opt")
        (host.root / "copy").unlink()
        host.changes_all()


def test_owners_in_archives(tmp):
    need_root()
    packed = tar_of({"app/run": {"mode": 0o4755, "uid": 7, "gid": 8, "uname": "eve"}, "app/data/f": BODY})
    arguments = {"own": {}, "numeric": {"options": "--numeric-owner"}, "root": {"options": "--no-same-owner"},
                 "given": {"user": "root"}, "part": {"user": "eve", "enforce_ownership_on": "/out/part/app/data"}}
    host = archive_host(tmp, {name: (packed, args) for name, args in arguments.items()},
                        {"out/part/app/data/extra": "", **ACCOUNTS})
    host.changes_all()
    same([owner_and_mode(host.root / f"out/{name}/app/run") for name in ("own", "numeric", "root", "given")],
         [(EVE, 8, 0o4755), (7, 8, 0o4755), (0, 0, 0o755), (0, 8, 0o755)])
    same([(host.root / "out/part/app" / path).stat().st_uid for path in ("", "data/f", "data/extra")], [0, EVE, EVE])
    os.chown(host.root / "out/given/app/data/f", 9, 9)
    host.converge({**dict.fromkeys(arguments, "ok"), "given": "changed"})
    same(owner_and_mode(host.root / "out/given/app/data/f"), (0, 9, 0o644))


def test_a_path_that_is_there_takes_the_archives_owner_or_mode_only_if_asked(tmp):
    need_root()
    need("unzip")
    tar = tar_of({"app/run": {"mode": 0o4755, "uid": 7, "gid": 8}, "app/same": {"mode": 0o644, "uid": 7, "gid": 8}})
    zipped = zip_of({"app/run": (0o100755, ""), "app/same": (0o100644, "")})
    cases = {"tar": (tar, {}, (EVE, EVE, 0o600)),
             "user": (tar, {"user": "root"}, (0, EVE, 0o600)),
             "owner": (tar, {"options": "--same-owner"}, (7, 8, 0o600)),
             "mode": (tar, {"options": "xpf"}, (EVE, EVE, 0o755)),
             "both": (tar, {"options": "-p --same-owner"}, (7, 8, 0o4755)),
             "zip": (zipped, {}, (EVE, EVE, 0o600)),
             "perms": (zipped, {"extract_perms": True}, (EVE, EVE, 0o755))}
    files = {f"out/{name}/app/{path}": text for name in cases for path, text in (("run", "old"), ("same", ""))}
    host = archive_host(tmp, {name: case[:2] for name, case in cases.items()}, files | ACCOUNTS, overwrite=True)
    for path in files:
        os.chown(host.root / path, EVE, EVE)
        os.chmod(host.root / path, 0o600)
    host.changes_all()
    for name, (_, _, wanted) in cases.items():
        same((name, owner_and_mode(host.root / f"out/{name}/app/run")), (name, wanted))
    same([owner_and_mode(host.root / f"out/{name}/app/same") for name in ("tar", "both")],
         [(EVE, EVE, 0o600), (7, 8, 0o644)])


def test_what_gnu_tar_writes(tmp):
    need("tar")
    long = "app/" + "d" * 120 + "/" + "f" * 120
    source = write_files(tmp / "source", {long: "long", "app/one": "first"})
    (source / "app/link").symlink_to(long[len("app/"):])
    os.link(source / "app/one", source / "app/two")
    os.link(source / "app/link", source / "app/link2", follow_symlinks=False)
    os.mkfifo(source / "app/pipe")
    with open(source / "app/holes", "wb") as holes:
        for run in range(1, 31):  # more than one header has room for
            os.pwrite(holes.fileno(), bytes([run]) * 700, run * 40000)
        holes.truncate(2000000)
    formats = {"gnu": ["-Hgnu"], "incremental": ["-Hgnu", f"-g{tmp}/snapshot"], "label": ["-Hgnu", "-Vlabel"],
               **{f"pax{version}": ["-Hpax", f"--sparse-version={version}"] for version in ("0.0", "0.1", "1.0")}}

    def packed(name, options):
        path = tmp / f"{name}.tar"
        subprocess.run(["tar", "-cSf", path, "--sort=name", *options, "app"], cwd=source, check=True)
        return path.read_bytes()

    archives = {name: (packed(name, options), {"options": "--exclude pipe"}) for name, options in formats.items()}
    host = archive_host(tmp, {**archives, "pipe": (archives["gnu"][0], {})})
    results = host.converge({**dict.fromkeys(formats, "changed"), "pipe": "failed"})
    contains(results["pipe"]["comment"], "a device or a pipe", "app/pipe")
    for name in formats:
        app = host.root / "out" / name / "app"
        same(((app / "link2").read_text(), (app / "two").samefile(app / "one")), ("long", True))
        assert (app / "holes").read_bytes() == (source / "app/holes").read_bytes(), name
        assert (app / "holes").stat().st_blocks <= 2 * (source / "app/holes").stat().st_blocks, name


def test_names_are_transformed_as_by_gnu_tar(tmp):
    need("tar")
    packed = tar_of({"app-1.2/": {"type": tarfile.DIRTYPE, "mode": 0o755}, "app-1.2/Banana": BODY,
                     "app-1.2/hard": (tarfile.LNKTYPE, "app-1.2/Banana"), "app-1.2/soft": (tarfile.SYMTYPE, "Banana")})
    options = [r"--transform 's/^app-[0-9.]*/app/'", r"--xform='s,^app-1.2/,,' --warning=none --no-overwrite-dir",
               r"--transform=s/a/A/g", "--transform s/a/_/2S --transform 's/b/&&/i'", "--transform s/a/_/2gS",
               r"--transform 's|\(.*\)-\(.*\)2|\2\&\1|;s/(an)+/\1/x'", r"--transform s/\\./\\//",
               "--transform 'flags=rh;s,^,top/,' --strip-components 1", "--transform 's/$/.x/S' --exclude soft"]
    refused = {"up": "--transform s,^,../,", "link": "--transform s,^,/etc/,RH"}
    archives = {key: (packed, {"options": text}) for key, text in {**dict(enumerate(options)), **refused}.items()}
    host = archive_host(tmp, {str(key): each for key, each in archives.items()}, enforce_toplevel=False)
    host.converge({str(key): "failed" if key in refused else "changed" for key in archives})

    def tree(top):
        return {path.relative_to(top): path.is_symlink() and os.readlink(path) for path in top.rglob("*")}

    for number, text in enumerate(options):
        (tmp / f"gnu{number}").mkdir()
        subprocess.run(["tar", "-x", *shlex.split(text)], input=packed, cwd=tmp / f"gnu{number}", check=True)
        same((text, tree(host.root / f"out/{number}")), (text, tree(tmp / f"gnu{number}")))


def test_a_hard_link_keeps_its_bytes_when_its_original_comes_again(tmp):
    first = tar_of({"app/one": b"first", "app/two": (tarfile.LNKTYPE, "app/one"), "./app/one": b"second"})
    host = archive_host(tmp, {"a": (first, {"overwrite": True})})
    host.changes_all()
    same([(host.root / "out/a/app" / name).read_text() for name in ("one", "two")], ["second", "first"])


def test_an_archive_that_is_cut_anywhere_fails(tmp):
    need("unzip")
    tar = tar_of({"app/" + "n" * 200: b"x" * 600, "app/last": BODY})
    zipped = zip_of({"app/f": (0o100644, BODY)})
    cuts = {f"tar{length}": (tar[:length], {}) for length in range(512, 4096, 256)}
    cuts |= {f"zip{length}": (zipped[:length], {}) for length in range(4, len(zipped), 15)}
    host = archive_host(tmp, cuts)
    for state in host.converge(dict.fromkeys(cuts, "failed")).values():
        contains(state["comment"], "cut short")


def test_zips_from_elsewhere(tmp):
    need("zip", "unzip")
    source = write_files(tmp / "source", {"app/café": "text"})
    os.utime(source / "app/café", (0, 1000000001))
    subprocess.run(["zip", "-qr", "-fz", tmp / "wide.zip", "app"], cwd=source, check=True,
                   env={**os.environ, "TZ": "X-9"})
    windows, script = io.BytesIO(), io.BytesIO(b"#!/bin/sh\n")
    with zipfile.ZipFile(windows, "w") as archive:
        info = zipfile.ZipInfo("app\\caf?")
        info.create_system = 0
        archive.writestr(info, "text")
    with zipfile.ZipFile(script, "a") as archive:
        archive.writestr("app/café", "text")
        archive.comment = b"a comment"
    archives = {"wide": (tmp / "wide.zip").read_bytes(), "script": script.getvalue(),
                "windows": windows.getvalue().replace(b"caf?", "café".encode("cp437"))}
    host = archive_host(tmp, {name: (body, {}) for name, body in archives.items()})
    host.changes_all()
    same({(host.root / "out" / name / "app/café").read_text() for name in archives}, {"text"})
    same((host.root / "out/wide/app/café").stat().st_mtime, 1000000001)


def test_a_tmpdir_that_is_no_absolute_path_is_passed_over(tmp):
    host = Host(tmp, {"/out": ("archive.extracted", {"source": "/a.tgz"})})
    (host.root / "a.tgz").write_bytes(tar_of({"app/f": b"x"}, "gz"))
    reeve(*host.args, env={**os.environ, "TMPDIR": "nowhere"})
    same((host.root / "out/app/f").read_text(), "x")
