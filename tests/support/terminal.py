"""zludapack on a pseudo-terminal, with a user who reads and types."""

import os
import re
import select
import subprocess
import time

from .hosts import TIMEOUT


def plain(output):
    """What the screen shows. Wine's console draws spaces as cursor moves, and wraps long lines."""
    text = re.sub(r"\x1b\[(\d*)C", lambda move: " " * int(move[1] or 1), output.decode(errors="replace"))
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", text)


class Terminal:
    def __init__(self, pc, *arguments, variables=None, program=None, columns=250):
        import pty
        import termios

        command, environment = pc.command(program or pc.host.program, arguments, variables)
        self.ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (100, columns))
        self.process = subprocess.Popen(
            command, env=environment, stdin=theirs, stdout=theirs, stderr=theirs, cwd=pc.folder
        )
        pc.cleanup.callback(lambda: (self.process.kill(), self.process.wait(30), os.close(self.ours), os.close(theirs)))
        self.keeps_window, self.output, self.seen = pc.is_windows, b"", 0

    @property
    def text(self):
        return plain(self.output)

    def read_until(self, is_done):
        deadline = time.monotonic() + TIMEOUT
        while True:
            # Asked first, since it can print and end between the two questions.
            has_ended = self.process.poll() is not None
            if select.select([self.ours], [], [], 0.05)[0]:
                self.output += os.read(self.ours, 65536)
            elif is_done():
                return
            else:
                assert not has_ended and time.monotonic() < deadline, self.text

    def wait_for(self, words):
        self.read_until(lambda: words in self.text[self.seen :])
        self.seen = self.text.index(words, self.seen) + len(words)

    def answer(self, question, keys):
        self.wait_for(question)
        os.write(self.ours, keys.encode() + b"\r")

    def end(self):
        """Returns the exit code."""
        self.read_until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def close_window(self):
        """Started from Linux, the exe is alone on its console, as it is after a double click."""
        if self.keeps_window:
            self.answer("Press any key to close this window.", "")
        return self.end()
