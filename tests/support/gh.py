#!/usr/bin/python3
"""A stand-in for gh. It keeps each release in ./github/TAG, with an empty file `draft` or `prerelease`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

words, github = sys.argv[1:], Path("github")


def value(flag):
    return words[words.index(flag) + 1]


def answer(data):
    """As the scripts' filters would print it."""
    print(data)
    sys.exit()


def latest():
    return (github / "latest").read_text() if (github / "latest").exists() else sys.exit("release not found")


if words[0] == "attestation":
    sys.exit((github / "unattested").exists())
if words[0] == "api":
    answer("a" * 40 if "/commits/" in words[1] else "")  # no tag has two drafts, and no repository is private
verb, tag = words[1], latest() if words[2] == "--repo" else words[2]
release, assets = github / tag, github / tag / "assets"
if verb == "create":
    assets.mkdir(parents=True)
    (release / "draft").touch()
elif not release.exists():
    sys.exit("release not found")
elif verb == "view":
    answer("\n".join(os.listdir(assets)) if "assets" in words else tag)
elif verb == "download":
    os.mkdir(value("--dir"))
    patterns = [pattern for flag, pattern in zip(words, words[1:]) if flag == "--pattern"]
    for path in [path for pattern in patterns for path in assets.glob(pattern)] or sys.exit("no assets to download"):
        shutil.copy(path, value("--dir"))
elif verb == "upload":
    for path in map(Path, words[words.index("--clobber") + 1 :]):
        # Another job, which does all of its work just before this one's list arrives.
        if path.name == "SHA256SUMS" and os.path.exists("other-job"):
            subprocess.run(["bash", shutil.move("other-job", "started-job")], check=True)
        shutil.copy(path, assets)
elif verb == "edit":
    if "--prerelease" in words:
        (release / "prerelease").touch()
    if "--draft=false" in words:
        (release / "draft").unlink(missing_ok=True)
        if not (release / "prerelease").exists() and "--latest=false" not in words:
            (github / "latest").write_text(tag)
