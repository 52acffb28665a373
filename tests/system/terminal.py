"""One shell on a terminal, so that a page's commands print what its reader sees, and share variables and jobs."""

import os
import pty
import re
import select
import signal
import subprocess
import termios
import tty

from support import BIN

PATIENCE = 120
PROMPT = re.compile(rb"\x1e(\d+)\x1e")


class Terminal:
    """Use it in a with statement, which also ends what was started with &."""

    def __init__(self, directory, state_dir):
        self.screen, device = pty.openpty()
        tty.setraw(device)
        termios.tcsetwinsize(device, (50, 200))
        settings = {"PATH": f"{BIN}:{os.environ['PATH']}", "TERM": "dumb", "REEVE_STATE_DIR": str(state_dir)}
        self.shell = subprocess.Popen(
            ["bash"],
            stdin=subprocess.PIPE,
            stdout=device,
            stderr=device,
            cwd=directory,
            env=os.environ | settings,
            start_new_session=True,
        )
        os.close(device)
        self.status = 0

    def __enter__(self):
        return self

    def __exit__(self, kind, problem, trace):
        try:
            if not problem:
                self.type("jobs -p | xargs -r kill; wait")
        finally:
            os.killpg(self.shell.pid, signal.SIGKILL)
            self.shell.wait()
            self.shell.stdin.close()
            os.close(self.screen)

    def type(self, command):
        """Returns what the command printed, and leaves its exit status in self.status."""
        script = f"(exit {self.status}); {{ {command}\n}} </dev/null; printf '\\036%d\\036' $?\n"
        os.write(self.shell.stdin.fileno(), script.encode())
        output = b""
        while not (prompt := PROMPT.search(output)):
            assert select.select([self.screen], [], [], PATIENCE)[0], f"{command} hangs after\n{output.decode()}"
            output += os.read(self.screen, 65536)
        self.status = int(prompt[1])
        return PROMPT.sub(b"", output).decode()
