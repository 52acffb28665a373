"""The other end of saboteur.c."""

import ctypes
import mmap
import os
import struct

from msgpack import unpackb
from support import BIN

CHECKSUM_BYTES = 8


class Orders(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_int64) for name in ("clock_offset", "errnum", "countdown", "fatal")),
        ("scope", ctypes.c_char * 4096),
    ]


class Saboteur:
    """A program that is started with its options obeys its orders. At first they are to do no harm."""

    def __init__(self, path, scope):
        self.record = path.with_suffix(".drafts")
        self.record.touch()
        with open(path, "w+b") as file:
            file.truncate(ctypes.sizeof(Orders))
            self.orders = Orders.from_buffer(mmap.mmap(file.fileno(), 0))
        self.orders.scope = bytes(scope)
        environment = {**os.environ, "SABOTEUR": str(path), "LD_PRELOAD": str(BIN.parent / "tests/saboteur.so")}
        self.options = {"env": environment, "start_new_session": True}

    def drafts(self):
        """(in place, report), in the order in which they were written."""
        data, at = self.record.read_bytes(), 0
        while at < len(data):
            in_place, length = struct.unpack_from("=?i", data, at)
            at += 5 + length
            yield in_place, unpackb(data[at - length : at - CHECKSUM_BYTES], unicode_errors="replace")
