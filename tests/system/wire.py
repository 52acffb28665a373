"""A peer that is written from docs/formats.md alone, and says what a test tells it to."""

import base64
import ctypes
import ctypes.util
import hashlib
import os
import re
import socket
import time

import zmq
from msgpack import packb, unpackb
from support import ROOT

ROWS = re.findall(r"MESSAGE\((\w+), +(\d+), \w+, +(\w+)", (ROOT / "proto/messages.def").read_text())
NUMBERS = {name: int(number) for name, number, _ in ROWS}
NAMES = {number: name for name, number in NUMBERS.items()}
BOXED = {name for name, _, wrapping in ROWS if wrapping == "BOXED"}
FACTS = {"os": {"family": "Debian"}}
GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"CURVE".ljust(52, b"\0")

sodium = ctypes.CDLL(ctypes.util.find_library("sodium"))
assert sodium.sodium_init() >= 0


def call(function, sizes, *args):
    """A function of libsodium whose first parameters are outputs of those sizes."""
    outputs = [ctypes.create_string_buffer(size) for size in sizes]
    inputs = [ctypes.c_ulonglong(each) if isinstance(each, int) else each for each in args]
    assert getattr(sodium, f"crypto_{function}")(*outputs, *inputs) == 0, function
    return [each.raw for each in outputs] if len(sizes) != 1 else outputs[0].raw


def digest(data, key=b""):
    return hashlib.blake2b(data, digest_size=32, key=key).digest()


def box_pair(seed=None):
    return call("box_seed_keypair", [32, 32], seed or os.urandom(32))


def verified(text, label, key):
    call("sign_verify_detached", [], text[:64], text[64:], len(text) - 64, key)
    found, _, record = text[64:].partition(b"\0")
    assert found == label
    return unpackb(record)


def letter_of(label, record, seed, recipient):
    text = label + b"\0" + packb(record)
    text = call("sign_detached", [64], None, text, len(text), call("sign_seed_keypair", [32, 64], seed)[1]) + text
    return call("box_seal", [len(text) + 48], text, len(text), recipient)


def unsealed(letter, box):
    return call("box_seal_open", [len(letter) - 48], letter, len(letter), *box)


def catalog_id(gist):
    return digest(bytes.fromhex("04000100002000000000000000") + gist).hex()[:16]


def frame(name, body=None, version=1):
    return bytes([version, NUMBERS[name]]) + packb(body or {})


def report(**fields):
    record = {"format": 1, "run": os.urandom(8).hex(), "job": "", "revision": "", "catalog": ""}
    return {"report": packb({**record, "started": int(time.time() * 1000), "counts": [1, 0, 0, 0], **fields})}


class Peer:
    """Use it in a with statement. It starts out connected under the token's key."""

    def __init__(self, join):
        addresses, _, keys = join.removeprefix("reeve1:").partition("/")
        keys = base64.urlsafe_b64decode(keys + "==")
        self.address, self.root_key, self.secret, self.server = addresses, keys[:32], keys[32:64], keys[64:96]
        self.context, self.box, self.own_curve = zmq.Context(), box_pair(), box_pair()
        self.curve = box_pair(digest(b"reeve token curve", self.secret))
        self.sockets = []
        self.dial()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.destroy(linger=0)

    def dial(self):
        """Earlier connections stay open."""
        self.socket = self.context.socket(zmq.DEALER)
        self.socket.curve_serverkey = self.server
        self.socket.curve_publickey, self.socket.curve_secretkey = self.curve
        self.socket.reconnect_ivl, self.socket.rcvtimeo = -1, 60_000
        self.endings = self.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self.socket.connect(f"tcp://{self.address}")
        self.sockets += [self.socket, self.endings]

    def is_cut_off(self, wait=60):
        return bool(self.endings.poll(wait * 1000))

    def cipher(self, direction):
        key, count = self.session[direction]
        self.session[direction] = key, count + 1
        return count.to_bytes(12, "little"), key

    def write(self, name, body=None):
        plain = frame(name, body)
        if name not in BOXED or not hasattr(self, "session"):
            return plain
        head, text = plain[:2], plain[2:]
        arguments = None, text, len(text), head, 2, None, *self.cipher("out")
        return head + call("aead_chacha20poly1305_ietf_encrypt", [len(text) + 16], *arguments)

    def send(self, name, body=None):
        self.socket.send(self.write(name, body))

    def receive(self):
        """(name, body). It passes over probes."""
        data = self.socket.recv()
        head, text, name = data[:2], data[2:], NAMES[data[1]]
        if name in BOXED:
            arguments = None, None, text, len(text), head, 2, *self.cipher("in")
            text = call("aead_chacha20poly1305_ietf_decrypt", [len(text) - 16], *arguments)
        return self.receive() if name == "PROBE" else (name, unpackb(text))

    def ask(self, name, body, answer):
        self.send(name, body)
        got, body = self.receive()
        assert got == answer, f"{name} got {got} {body}, not {answer}"
        return body

    def take_keys(self, signed):
        self.keys = verified(signed, b"reeve key list", self.root_key)

    def open_letter(self, letter, label):
        return verified(unsealed(letter, self.box), label, self.keys["signers"][:32])

    def request(self, name, **changes):
        self.take_keys(self.ask("KEYS_WANTED", {}, "KEYS")["keys"])
        request = {"format": 1, "cluster": digest(self.root_key), "name": name, "nonce": os.urandom(16)}
        request |= {"box": self.box[0], "curve": self.own_curve[0], **changes}
        proof = digest(b"reeve token proof", self.secret)
        return {"request": letter_of(b"reeve join request", request, proof, self.keys["box"])}

    def join(self, name, **changes):
        """Returns why it was refused, or None."""
        letter = self.ask("JOIN", self.request(name, **changes), "VERDICT")["verdict"]
        return self.open_letter(letter, b"reeve join verdict")["text"]

    def greet(self, **alive):
        """Start a session, on a new connection."""
        self.curve, nonce = self.own_curve, os.urandom(16)
        self.dial()
        welcome = self.ask("HELLO", {"nonce": nonce}, "WELCOME")
        self.take_keys(welcome["keys"])
        shared = call("kx_client_session_keys", [32, 32], *self.box, self.keys["box"])
        keys = [(digest(nonce + welcome["nonce"], key), 0) for key in shared]
        self.session = dict(zip(["in", "out"], keys, strict=True))
        return self.ask("ALIVE", {"version": "test", "jobs_only": True, "address": "127.0.0.1:1", **alive}, "HEARD")

    def enrol(self, name, facts=None):
        assert self.join(name) is None
        self.greet()
        if not name.startswith("R@"):
            self.send("FACTS", {"facts": packb(facts or FACTS)})
        return self

    def pull(self, **request):
        return self.open_letter(self.ask("PULL", request, "CATALOG")["root"], b"reeve catalog root")

    def fetch(self, ref):
        data = self.ask("FETCH", {"names": [ref[:32]]}, "OBJECT")["data"]
        assert digest(data) == ref[:32]
        return call("stream_chacha20_xor", [len(data)], data, len(data), bytes(8), ref[32:])

    def fetch_all(self, refs):
        return [self.fetch(refs[at : at + 64]) for at in range(0, len(refs), 64)]

    def files(self, root):
        """The content of each state's first file, by the state's name."""
        found = {}
        for part in self.fetch_all(root["manifest"]["parts"]):
            for _, _, _, name, _, _, contents in unpackb(part):
                for _, size, checksum, _, source, *offset in contents[:1]:
                    found[name] = b"".join(self.fetch_all(source))[offset[0] :][:size] if offset else source
                    assert digest(found[name]) == checksum
        return found


class Line(socket.socket):
    """A peer's connection by RFC 26, without libzmq, which sends no part of a message until it has them all."""

    def __init__(self, peer):
        super().__init__()
        host, port = peer.address.split(":")
        self.connect((host, int(port)))
        (public, self.secret), self.count, self.server = box_pair(), 0, peer.server
        self.sendall(GREETING)
        self.recv(64, socket.MSG_WAITALL)
        self.put(b"\x05HELLO\x01" + bytes(73) + public + self.seal(b"CurveZMQHELLO---", bytes(64)))
        welcome = self.recv(170, socket.MSG_WAITALL)[10:]
        opened = call("box_open_easy", [128], welcome[16:], 144, b"WELCOME-" + welcome[:16], self.server, self.secret)
        self.server, nonce = opened[:32], os.urandom(16)
        vouch = call("box_easy", [80], public + peer.server, 64, b"VOUCH---" + nonce, self.server, peer.curve[1])
        details = peer.curve[0] + nonce + vouch + b"\x0bSocket-Type\0\0\0\x06DEALER"
        self.put(b"\x08INITIATE" + opened[32:] + self.seal(b"CurveZMQINITIATE", details))
        assert b"READY" in self.recv(1024)

    def seal(self, prefix, text):
        self.count += 1
        nonce = self.count.to_bytes(8, "big")
        return nonce + call("box_easy", [len(text) + 16], text, len(text), prefix + nonce, self.server, self.secret)

    def put(self, body):
        self.sendall(b"\x02" + len(body).to_bytes(8, "big") + body)

    def send_part(self, data):
        """With the flag that says that more follow."""
        self.put(b"\x07MESSAGE" + self.seal(b"CurveZMQMESSAGEC", b"\x01" + data))
