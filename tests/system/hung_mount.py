"""hung_mount.py dead|statfs POINT COMMAND...: runs a command beside a FUSE mount that hangs. Needs a mount namespace.

Nobody reads the requests of a dead one. The other answers statfs, and takes all else without answering, which leaves
the caller beyond even SIGKILL.
"""

import ctypes
import os
import struct
import subprocess
import sys
import threading

ANSWERS = {26: struct.pack("IIIIHHI", 7, 22, 0, 0, 0, 0, 4096), 17: bytes(80)}  # to INIT and STATFS


def serve(device):
    while True:
        _, opcode, unique = struct.unpack_from("IIQ", os.read(device, 1 << 20))
        if answer := ANSWERS.get(opcode):
            os.write(device, struct.pack("IiQ", 16 + len(answer), 0, unique) + answer)


def main(how, point, *command):
    try:
        device = os.open("/dev/fuse", os.O_RDWR)
    except OSError as problem:
        return f"cannot mount: {problem}"
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0"
    if ctypes.CDLL(None).mount(b"hung", point.encode(), b"fuse", 0, options.encode()) != 0:
        return "cannot mount"
    if how == "statfs":
        threading.Thread(target=serve, args=[device], daemon=True).start()
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
