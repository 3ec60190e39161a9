"""Wine with a display, and a user in front of that or of Windows' desktop."""

import json
import subprocess
import time
from pathlib import Path

from .hosts import TIMEOUT, Wine
from .terminal import Terminal


class WineWithScreen(Wine):
    """A prefix of its own, since Wine decides once whether it has a display."""

    def __init__(self, scratch):
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1200x24", "-nolisten", "tcp"]
        self.xvfb = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        display = ":" + self.xvfb.stdout.readline().strip()
        super().__init__("wine", scratch)
        self.quietly(["wineserver", "-k"])
        self.quietly(["wineserver", "-w"])
        self.variables.update(DISPLAY=display, WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe,winedbg.exe=")
        self.quietly(["wineserver", "-p"])
        self.quietly([*self.launcher, "wineboot"])

    def stop(self):
        super().stop()
        self.xvfb.terminate()
        self.xvfb.communicate(timeout=30)


class NewConsole:
    """What Terminal is under Wine. Explorer too gives a program a console of its own."""

    text = ""

    def __init__(self, pc, *arguments, variables=None, program=None):
        command, environment = pc.command(program or pc.host.program, arguments, variables)
        flags = subprocess.CREATE_NEW_CONSOLE
        self.process = subprocess.Popen(command, env=environment, cwd=pc.folder, creationflags=flags)
        pc.cleanup.callback(lambda: (self.process.kill(), self.process.wait(30)))

    def end(self):
        return self.process.wait(TIMEOUT)


class User:
    def __init__(self, pc):
        pc.need_python()
        self.pc = pc
        self.driver = pc.start("-B", Path(__file__).with_name("window_driver.py"), program=pc.host.base / "python.exe")
        # Wine clears the registry's cards as it starts the desktop, so that has to come first.
        self.tell("look")

    def tell(self, *request):
        self.driver.stdin.write(json.dumps(request).encode() + b"\n")
        self.driver.stdin.flush()
        return json.loads(self.driver.stdout.readline())

    def drops(self, *folders, **options):
        """Started on a terminal of its own, the exe is alone on its console, as it is after a double click."""
        self.program = (NewConsole if self.pc.host.name == "windows" else Terminal)(self.pc, *folders, **options)

    def sees(self, words, timeout=TIMEOUT):
        deadline = time.monotonic() + timeout
        while words not in (page := self.tell("look"))["text"] or not page["buttons"]:
            assert self.program.process.poll() is None and time.monotonic() < deadline, (page, self.program.text)
            time.sleep(0.1)
        self.page = self.tell("look")
        return self.page["text"]

    def presses(self, label, stays=False):
        self.tell("press", self.page["buttons"][label])
        deadline = time.monotonic() + TIMEOUT
        while not stays and self.tell("look")["id"] == self.page["id"]:
            assert time.monotonic() < deadline, f"{label} did nothing"
            time.sleep(0.05)

    def is_done(self):
        """Returns the exit code."""
        return self.program.end()
