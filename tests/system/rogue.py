"""A relay that does what a test tells it to. This is the other end of rogue_relay.c."""

import base64
import enum
import queue
import re
import socket
import struct
import subprocess
import threading
from typing import NamedTuple

from cluster import Relay, eventually
from support import BIN, ROOT

Verb = enum.IntEnum("Verb", "UP DOWN REQUEST BUNDLE DEAF JOIN_AS ALIVE_AS STOP_CLOCK SKIP_AHEAD", start=0)
Kind = enum.IntEnum("Kind", "FRAME KNOCK ADMIT DENY DOUBT GONE")
MESSAGES = re.findall(r"MESSAGE\((\w+), +(\d+)", (ROOT / "proto/messages.def").read_text())
NUMBERS = {name: int(number) for name, number in MESSAGES}
NAMES = {number: name for name, number in NUMBERS.items()}
HEADER = struct.Struct("5I32s")

# Far from the numbers that the relay gives to real connections.
OWN_CHANNEL = 1 << 20


class Record(NamedTuple):
    verb: Verb
    kind: Kind = Kind.FRAME
    channel: int = 0
    delay: int = 0
    key: bytes = bytes(32)
    frame: bytes = b""

    @property
    def name(self):
        """The message in its frame, or else its kind of parcel."""
        if self.verb == Verb.BUNDLE:
            return "BUNDLE"
        return NAMES[self.frame[1]] if self.frame else Kind(self.kind).name

    def field(self, name):
        """A short binary field of a message that is not boxed."""
        rest = self.frame.split(bytes([0xA0 + len(name)]) + name.encode() + b"\xc4", 1)[1]
        return rest[1 : 1 + rest[0]]

    def spoiled(self):
        return self._replace(frame=self.frame[:-1] + bytes([self.frame[-1] ^ 1]))


def frame(name, body=b"\x80"):
    return bytes([1, NUMBERS[name]]) + body


def seed_of(daemon, key):
    return base64.b64decode((daemon.state / "keys" / key).read_text().split()[1])


class Rogue(Relay):
    """It passes everything on, until tamper is set: a function from a parcel to those that go in its place."""

    def __init__(self, home, name, join):
        super().__init__(home, name, join)
        self.records, self.orders = [], queue.SimpleQueue()
        self.behave()

    def spawn(self, program, *args):
        ours, theirs = socket.socketpair()
        with theirs, open(self.log_path, "a") as log:
            command = [BIN.parent / "tests/rogue-relay", "--state-dir", self.state, *map(str, args)]
            self.process = subprocess.Popen(command, stdin=theirs, stdout=log, stderr=log)
        threading.Thread(target=self.listen, args=[ours], daemon=True).start()

    def listen(self, line):
        """Another thread writes, since the relay does not read while it waits to be read."""
        threading.Thread(target=self.speak, args=[line], daemon=True).start()
        with line, line.makefile("rb") as stream:
            try:
                while len(header := stream.read(HEADER.size)) == HEADER.size:
                    *numbers, length, key = HEADER.unpack(header)
                    record = Record(*numbers, key, stream.read(length))
                    if record.verb in (Verb.UP, Verb.DOWN):
                        self.do(*self.tamper(record))
                    self.records.append(record)
            except ConnectionResetError:
                pass  # it ended with orders unread
            self.orders.put(None)

    def speak(self, line):
        try:
            for order in iter(self.orders.get, None):
                line.sendall(HEADER.pack(*order[:4], len(order.frame), order.key) + order.frame)
        except OSError:
            pass  # it has ended

    def do(self, *records):
        for record in records:
            self.orders.put(record)

    def behave(self):
        self.tamper = lambda record: [record]

    def intercept(self, name, replace=lambda record: [], times=1):
        """Pass on replace(parcel) for the next parcels of that name. The list that is returned fills with them."""
        caught = []

        def tamper(record):
            if record.name != name or len(caught) == times:
                return [record]
            caught.append(record)
            return replace(record)

        self.tamper = tamper
        return caught

    def seen(self, name, channel=None):
        return [each for each in self.records if each.name == name and channel in (None, each.channel)]

    def await_one(self, name, channel=None):
        return eventually(lambda: self.seen(name, channel), f"the relay has seen {name}")[-1]

    def skip_ahead(self, seconds):
        self.do(Record(Verb.SKIP_AHEAD, channel=seconds * 1000))


def start_rogue(cluster, name, scope, via=None):
    join = cluster.token("--relay", scope, *(["--via", via] if via else []))
    rogue = Rogue(cluster.tmp / f"relay{len(cluster.relays)}", name, join)
    cluster.relays.append(rogue)
    rogue.start()
    eventually(lambda: cluster.relay_list().get(name, {}).get("online"), f"{name} is online")
    return rogue
