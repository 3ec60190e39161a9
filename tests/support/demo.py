"""Writes the sample release and environment that scripts/demo works on."""

import sys
from pathlib import Path

from . import samples

folder = Path(sys.argv[1])
manifest = "format = 1\n"
for rocm in (5, 6):
    data = samples.zip_of(samples.zluda("3.9.5", rocm), "zluda/")
    path = samples.write_tree(folder, {f"sample-rocm{rocm}.zip": data}) / f"sample-rocm{rocm}.zip"
    manifest += samples.manifest_entry("sample", rocm, path.as_uri(), data) + "default = true\n"
samples.write_tree(folder, {"sample.toml": manifest})
samples.write_tree(folder / "venv", samples.bare_venv())
samples.write_tree(folder / "venv/Lib/site-packages", samples.torch())
samples.write_tree(folder / "sdk", samples.sdk("6.2"))
