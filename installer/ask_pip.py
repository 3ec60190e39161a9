"""ask_pip.py FOLDER [REQUIREMENTS]: writes pip's settings to FOLDER/pip.json, and has pip download those files there.

uv reads none of pip's settings. pip knows all the places where a user can have put them.
"""

from __future__ import annotations

import glob
import importlib
import json
import os
import sys

SETTINGS = "index_url extra_index_urls find_links no_index trusted_hosts cert client_cert proxy".split()


def main(folder: str, requirements: str = "") -> int:
    # For a Python in which pip was never installed.
    sys.path += glob.glob(os.path.join(glob.escape(sys.base_prefix), "Lib", "ensurepip", "_bundled", "pip-*.whl"))
    create_command = importlib.import_module("pip._internal.commands").create_command
    options, _ = create_command("download").parse_args([])
    with open(os.path.join(folder, "pip.json"), "w", encoding="utf-8") as file:
        json.dump({name: getattr(options, name) for name in SETTINGS if getattr(options, name)}, file)
    if not requirements:
        return 0
    quiet = ["--quiet", "--no-input", "--no-cache-dir", "--disable-pip-version-check", "--retries", "2"]
    wheels = ["--no-deps", "--only-binary", ":all:", "--platform", "win_amd64", "--require-hashes"]
    return int(create_command("download").main([*quiet, *wheels, "-r", requirements, "-d", folder]))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
