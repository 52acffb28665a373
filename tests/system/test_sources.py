"""Downloads, from a server on loopback, and archives."""

import contextlib
import hashlib
import http.server
import io
import os
import shutil
import ssl
import subprocess
import tarfile
import threading
import unittest
import zipfile

from support import contains, same, write_files
from test_files import EVE, listing, owner_and_mode
from test_states import ACCOUNTS, Host, mode, need_root

BODY = b"payload\n"
SUM = hashlib.sha256(BODY).hexdigest()


def need(*programs):
    if not all(map(shutil.which, programs)):
        raise unittest.SkipTest(f"needs {', '.join(programs)}")


@contextlib.contextmanager
def serving(pages, tls=None):
    """Gives the URL, and a list of the paths that were sent in full. A page that is a string redirects."""
    need("curl")
    sent = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            page = pages.get(self.path.partition("?")[0])
            if not isinstance(page, bytes):
                self.answer(302 if page else 404, Location=page)
            elif self.headers["If-None-Match"] == (etag := f'"{hashlib.sha256(page).hexdigest()}"'):
                self.answer(304)
            else:
                sent.append(self.path)
                self.answer(200, page, ETag=etag)

        def answer(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}", sent
        finally:
            server.shutdown()


def test_every_form_of_source_hash(tmp):
    sums = f"{'0' * 64}  other\r\n{SUM} *dir/f\r\n"
    pages = {"/f": BODY, "/moved": "/f", "/sums": sums.encode(), "/bare": SUM.encode(),
             "/bsd": f"MD5 (ff) = {'0' * 32}\nSHA256 (f) = {SUM}\n".encode(),
             "/twice": f"{'0' * 64}  ./a/f\n{SUM}  ./b/f\n".encode()}
    with serving(pages) as (url, sent):
        hashes = [hashlib.new(kind, BODY).hexdigest() for kind in ("md5", "sha1", "sha224", "sha384", "sha512")]
        hashes += [f"sha256={SUM.upper()}", f"{url}/sums", f"{url}/bare", f"{url}/bsd", "salt://sums", "file:///sums"]
        arguments = [{"source": f"{url}/f?x=1", "source_hash": each} for each in hashes] + [
            {"source": f"{url}/f", "source_hash": f"{url}/twice", "source_hash_name": "./b/f"},
            {"source": [{f"{url}/moved": SUM}]}]
        host = Host(tmp, {f"/n{i}": ("file.managed", args) for i, args in enumerate(arguments)}, {"sums": sums},
                    {"classes/sums": sums})
        host.changes_all()
        same({(host.root / f"n{i}").read_bytes() for i in range(len(arguments))}, {BODY})
        same(sum(path.startswith("/f") for path in sent), 3 * len(arguments))  # two dry runs, and the real one


def test_a_list_of_sources_takes_the_first_that_can_be_had(tmp):
    with serving({"/f": BODY}) as (url, _):
        sources = {"/web": ["salt://none", "/none", f"{url}/none", f"{url}/f", "salt://last"],
                   "/node": [f"{url}/none", "file:///local", "salt://last"],
                   "/master": [f"{url}/none", "/local/none", "salt://last", f"{url}/f"]}
        host = Host(tmp, {name: ("file.managed", {"source": source, "skip_verify": True})
                          for name, source in sources.items()}, {"local": "local"}, {"classes/last": "last"})
        host.changes_all()
        same([(host.root / name[1:]).read_text() for name in sources], ["payload\n", "local", "last"])


def test_a_download_that_cannot_be_trusted_changes_nothing(tmp):
    with serving({"/f": BODY}) as (url, _):
        cases = {
            "needs source_hash": {"source": f"{url}/f"},
            f"sum is {SUM}": {"source": [f"{url}/f", "/f"], "source_hash": "f" * 64},
            "sum is": {"source": "/f", "source_hash": SUM},
            "no MD5 or SHA": {"source": f"{url}/f", "source_hash": f"md5={SUM}"},
            "holds no sum": {"source": f"{url}/f", "source_hash": f"{url}/f"},
            "404": {"source": url.replace("//", "//me:hunter2@") + "/none?token=hunter2", "source_hash": SUM},
        }
        host = Host(tmp, {key: ("file.managed", {"name": "/f", **args}) for key, args in cases.items()}, {"f": "old"})
        for key, state in host.converge(dict.fromkeys(cases, "failed")).items():
            contains(state["comment"], key)
            assert "hunter2" not in str(state)
        same((listing(host.root), (host.root / "f").read_text()), (["f"], "old"))


def test_a_large_download(tmp):
    body = os.urandom(1500000)
    with serving({"/f": body}) as (url, _):
        host = Host(tmp, {"/f": ("file.managed", {"source": f"{url}/f", "source_hash": hashlib.sha1(body).hexdigest(),
                                                  "backup": ""})})
        host.changes_all()
        assert (host.root / "f").read_bytes() == body


def test_certificates_are_checked(tmp):
    need("openssl")
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-keyout", "key",
                    "-out", "crt"], cwd=tmp, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp / "crt", tmp / "key")
    with serving({"/f": BODY}, tls) as (url, _):
        args = {"source": f"{url}/f", "source_hash": SUM}
        host = Host(tmp, {"/a": ("file.managed", args), "/b": ("file.managed", {**args, "verify_ssl": False})})
        contains(host.converge({"/a": "failed", "/b": "changed"})["/a"]["comment"], "certificate")


def test_downloads_are_kept_and_do_not_pile_up(tmp):
    pages = dict.fromkeys(["/kept", "/etag", "/fresh"], BODY)
    with serving(pages) as (url, sent):
        host = Host(tmp, {"/kept": ("file.managed", {"source": f"{url}/kept", "skip_verify": True}),
                          "/etag": ("file.managed", {"source": f"{url}/etag", "use_etag": True}),
                          "/fresh": ("file.managed", {"source": f"{url}/fresh", "skip_verify": True,
                                                      "keep_source": False})})
        host.changes_all()
        sent.clear()
        host.apply()
        same(sent, ["/fresh"])
        pages.update(dict.fromkeys(pages, b"newer"))
        host.converge({"/kept": "ok", "/etag": "changed", "/fresh": "changed"})
        same(sum(path.is_file() for path in (host.root / "var/cache/reeve").rglob("*")), 4)  # two, with their ETags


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
