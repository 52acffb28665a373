"""Downloads, from a server on loopback."""

import contextlib
import hashlib
import http.server
import os
import shutil
import socket
import ssl
import subprocess
import threading
import unittest

from support import contains, same
from test_files import listing
from test_states import Host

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


def serve_by_ftp(control, content):
    """As much of RFC 2428 as curl needs for one file."""
    with control.accept()[0] as line, socket.create_server(("127.0.0.1", 0)) as data:
        answers = {b"USER": "230 in", b"EPSV": f"229 (|||{data.getsockname()[1]}|)", b"SIZE": f"213 {len(content)}"}
        line.sendall(b"220 hello\r\n")
        for command in line.makefile("rb"):
            if command.startswith(b"RETR"):
                line.sendall(b"150 here\r\n")
                with data.accept()[0] as transfer:
                    transfer.sendall(content)
                line.sendall(b"226 done\r\n")
            else:
                line.sendall(answers.get(command[:4], "200 yes").encode() + b"\r\n")


def test_a_redirection_to_ftp(tmp):
    with socket.create_server(("127.0.0.1", 0)) as control:
        threading.Thread(target=serve_by_ftp, args=[control, b"mirrored"], daemon=True).start()
        with serving({"/f": f"ftp://127.0.0.1:{control.getsockname()[1]}/f"}) as (url, _):
            wanted = {"source": f"{url}/f", "source_hash": hashlib.sha256(b"mirrored").hexdigest()}
            host = Host(tmp, {"/f": ("file.managed", wanted)})
            host.apply()
    same((host.root / "f").read_text(), "mirrored")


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
