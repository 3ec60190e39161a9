"""Takes each app of apps.toml from a fresh clone to its start on the CPU, and prints what came of it as a table."""

import argparse
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
import urllib.request
from pathlib import Path

from support.bare_pc import RX_6600, offer_kernels, plug_in
from support.hosts import Wine
from support.pc import PC
from support.real import make_wine_fit
from support.samples import write_tree
from support.server import Server
from support.torch_index import versions_in

from .stand_ins import FOLDER, StandIns

CARDS = {
    "rx6600": (RX_6600, "1002:73ff", "6.4"),
    "rx580": (("Radeon RX 580 Series", "gfx803", 3, False), "1002:67df", "5.7"),
}
PATIENCE = 1800
# For an app that asks for the card's number as it is imported.
A_CARD = {"sitecustomize.py": "import torch\ntorch.cuda.current_device = lambda: 0\n"}


def make_pc(card, scratch, cleanup):
    host = Wine("wine", scratch)
    cleanup.callback(host.quietly, ["wineserver", "-k"])
    (scratch / "pc").mkdir()
    pc = PC(host, scratch / "pc", cleanup.enter_context(Server()), contextlib.ExitStack())
    gpu, pci_id, sdk = CARDS[card]
    make_wine_fit(pc)
    pc.allow_rocm()
    plug_in(pc, gpu[0], pci_id)
    pc.sdk(sdk, [gpu])
    offer_kernels(pc, gpu[1], sdk)
    # The PC's proxy refuses every host but those in NO_PROXY, which names the package index.
    pc.variables["no_proxy"] += "," + os.environ.get("NO_PROXY", "")
    pc.variables.update(ZLUDAPACK_CACHE_DIR=pc.path(FOLDER / "cache"), PIP_INDEX_URL=os.environ.get("PIP_INDEX_URL"))
    if "PIP_CERT" in os.environ:
        pc.variables["PIP_CERT"] = pc.path(Path(os.environ["PIP_CERT"]))
    pc.variables.update(GRADIO_ANALYTICS_ENABLED="False", HF_HUB_OFFLINE="1", QT_QPA_PLATFORM="offscreen")
    return pc


def expanded(pattern):
    """As a shell expands {a,b}."""
    if not (found := re.search(r"\{(.*?)\}", pattern)):
        return [pattern]
    return [name for word in found[1].split(",") for name in expanded(pattern.replace(found[0], word, 1))]


def fresh_copy(app, clones, pc):
    folder = shutil.copytree(clones / app["clone"], pc.folder / "my apps" / app["clone"], symlinks=True)
    for part, clone in app.get("submodules", {}).items():
        shutil.copytree(clones / clone, folder / part, dirs_exist_ok=True)
    for file in folder.glob("requirements.txt"):
        file.write_bytes(re.sub(rb"(?m)^--extra-index-url .*/whl/cu\d+", b"", file.read_bytes()))
    for name, pattern, replacement in app.get("edits", []):
        (folder / name).write_text(re.sub(pattern, replacement, (folder / name).read_text()))
    pc.variables["PYTHONPATH"] = pc.path(write_tree(pc.folder / "card", A_CARD)) if app.get("needs_card") else None
    return write_tree(folder, {name: "" for pattern in app.get("empty_models", []) for name in expanded(pattern)})


def install(app, folder, pc, stand_ins, log):
    """A wheel of torch's is made once an install has asked for it."""
    while True:
        # The PC has no card that torch could find.
        variables = {"ZLUDAPACK_START_CHECK_ARGS": " ".join(word for word in app["start"] if word.endswith("-cpu"))}
        options = {"code": None, "timeout": PATIENCE, "variables": variables}
        result = pc.run(
            "install", folder, "--auto", "--allow-unpinned", "--json", "-v", *app.get("install", []), **options
        )
        log.write(result.err + result.out)
        wanted = re.search(r"(torch\w*) ([\d.]+\+\S+) for Python (3\.\d+)", result.err)
        if not wanted or result.json["error"]["code"] != "wheel-missing":
            return result
        stand_ins.add_wheel(*wanted.groups())


def answers(port):
    with contextlib.suppress(OSError):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(f"http://127.0.0.1:{port}/", timeout=20).status == 200


def start(app, folder, pc, log, port):
    """Through the launcher. Returns what showed that it runs, or None."""
    arguments = [word.replace("PORT", str(port)) for word in app["start"]]
    caller = pc.file("call.cmd", f'@"%START%" {" ".join(arguments)}\r\n')
    variables = {"START": pc.path(folder / "start-with-zluda.cmd"), "GRADIO_SERVER_PORT": str(port)}
    command, environment = pc.command("cmd", ["/c", caller], variables)
    log.flush()
    begin, deadline = log.tell(), time.monotonic() + PATIENCE / 2
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    # Windows' Python needs pipes.
    feeder = subprocess.Popen(["true"], stdout=subprocess.PIPE)
    process = subprocess.Popen(command, env=environment, cwd=pc.folder, **{**options, "stdin": feeder.stdout})
    copier = subprocess.Popen(["cat"], stdin=process.stdout, stdout=log)
    try:
        while time.monotonic() < deadline:
            has_ended = process.poll() is not None
            time.sleep(2)
            printed = Path(log.name).read_bytes()[begin:].decode(errors="replace")
            if answers(port):
                return "its page answers"
            if has_ended:
                return "it prints its help" if process.returncode == 0 and "usage:" in printed.lower() else None
            if "prints" in app and app["prints"] in printed:
                return "it runs"
    finally:
        # Wine starts each Windows process apart from its parent, so all in this prefix are ended.
        pc.host.quietly(["wineserver", "-k"])
        copier.send_signal(signal.SIGTERM)
        pc.host.quietly(["sh", "-c", "wineserver -w; wineserver -p"])
        pc.host.quietly([*pc.host.launcher, "wineboot"])


def try_app(app, folder, pc, stand_ins, log, port):
    """Returns whether zludapack told the truth in time, and the words for the table."""
    stand_ins.downloads.clear()
    result = install(app, folder, pc, stand_ins, log)
    if result.code > 1:
        is_late = (folder / "venv").exists() or any(name.startswith("torch-") for name in stand_ins.downloads)
        return not is_late, f"{'FAILED LATE' if is_late else 'Refused'}: {result.error}"
    torch = "torch " + versions_in(folder / "venv")["torch"].removesuffix("+cu118")
    if result.code == 1:
        errors = [problem["message"] for problem in result.json["problems"] if problem["severity"] == "error"]
        return False, f"NOT READY on {torch}: {'; '.join(errors)}"
    sign = start(app, folder, pc, log, port)
    return bool(sign), f"Starts on {torch}: {sign}" if sign else f"CALLED READY, AND DOES NOT START on {torch}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--card", choices=CARDS, action="append")
    parser.add_argument("--only", action="append", help="the apps whose clone has this in its name")
    parser.add_argument("--list", type=Path, default=Path(__file__).with_name("apps.toml"))
    parser.add_argument("--keep", action="store_true", help="leave the PC and its apps in the temporary folder")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    apps = tomllib.loads(options.list.read_text())["app"]
    is_all_true = True
    for card in options.card or CARDS:
        with contextlib.ExitStack() as cleanup:
            scratch = Path(tempfile.mkdtemp(prefix=f"zludapack-{card}-"))
            if not options.keep:
                cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
            pc = make_pc(card, scratch, cleanup)
            stand_ins = StandIns(pc, options.clones.absolute() / "git")
            for app in (
                app for app in apps if any(text in app.get("name", app["clone"]) for text in options.only or [""])
            ):
                name = app.get("name", app["clone"])
                folder, began = fresh_copy(app, options.clones, pc), time.monotonic()
                with open(FOLDER / f"{name}-{card}.log", "w") as log:
                    is_true, words = try_app(app, folder, pc, stand_ins, log, 20000 + os.getpid() % 10000)
                print(f"| {name} | {card} | {words} | {time.monotonic() - began:.0f} s |")
                is_all_true &= is_true
                if not options.keep:
                    shutil.rmtree(folder)
    print(f"The logs are in {FOLDER}.")
    return int(not is_all_true)


if __name__ == "__main__":
    sys.exit(main())
