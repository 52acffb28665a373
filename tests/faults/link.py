"""A stretch of network between two of Reeve's programs."""

import contextlib
import socket
import threading
import time


class Link:
    """It passes connections on to a port. Its state is "up", "cut", "stalled" or "slow"."""

    def __init__(self, port):
        self.listener, self.state, self.ends = socket.create_server(("127.0.0.1", 0)), "up", set()
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.serve, args=[port], daemon=True).start()

    def set(self, state):
        self.state = state
        for end in [*self.ends] if state == "cut" else []:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.set("cut")
        self.listener.shutdown(socket.SHUT_RDWR)

    def serve(self, port):
        with self.listener, contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.carry, args=[self.listener.accept()[0], port], daemon=True).start()

    def carry(self, near, port):
        with near, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
            self.ends |= {near, far}
            back = threading.Thread(target=self.copy, args=[far, near], daemon=True)
            back.start()
            self.copy(near, far)
            back.join()
            self.ends -= {near, far}

    def copy(self, source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.state != "cut" and (data := source.recv(97 if self.state == "slow" else 1 << 16)):
                time.sleep(0.03 if self.state == "slow" else 0)
                while self.state == "stalled":
                    time.sleep(0.02)
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
