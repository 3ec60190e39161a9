"""The release matrix, and the wheel."""

import shutil

import pytest

from support import samples
from support.pc import SITE, asset, release_zip, snapshot

WHEEL = "zluda_runtime-3.9.5+rocm6-py3-none-win_amd64.whl"


def names(pc, *flags):
    return [cell["name"].removeprefix("win32-x64-") for cell in pc.run("matrix", *flags).json["include"]]


def test_default_matrix_is_compact_json(pc):
    cells = ",".join(
        f'{{"name":"win32-x64-rocm{n}.tar.br","rocm":{n},"release":"3.9.5","format":"tar.br"}}' for n in (5, 6)
    )
    assert pc.run("matrix", "--config", "Default", "--exclude", "None").out == f'{{"include":[{cells}]}}\n'


def test_config_and_exclusions(pc):
    flags = ["--config", "rocm:5,6; python:3.11.9, 3.12.10", "--exclude", "rocm:5,python:3.12.10;"]
    assert names(pc, *flags) == ["rocm5-py3.11.9.tar.br", "rocm6-py3.11.9.tar.br", "rocm6-py3.12.10.tar.br"]
    assert names(pc, "--config", "rocm:6,6;python:3.11.9,3.12.10;format:whl") == [WHEEL]
    pc.add_to_manifest(
        '[matrix]\nrocm = [5, 6]\nrelease = ["3.9.5", "3.9.6"]\nexclude = [{ rocm = 6, release = "3.9.6" }]\n'
    )
    assert names(pc) == ["rocm5-zluda3.9.5.tar.br", "rocm6-zluda3.9.5.tar.br", "rocm5-zluda3.9.6.tar.br"]
    pc.run("pack", "--cell", "win32-x64-rocm5-zluda3.9.6.tar.br")
    assert [path.name for path in pc.folder.glob("dist/win32*")] == ["win32-x64-rocm5-zluda3.9.6.tar.br"]


@pytest.mark.parametrize(
    "flags",
    [
        ["--config", "gpu:1"],
        ["--config", "rocm:6.2"],
        ["--config", "rocm:"],
        ["--exclude", "format:tar.br"],
        ["--cell", "x"],
    ],
    ids=" ".join,
)
def test_bad_matrix(pc, flags):
    pc.run("pack", *flags, code=2)
    assert not (pc.folder / "dist").exists()


def test_failed_cell_does_not_stop_the_rest(pc):
    del pc.server.files[asset("3.9.5", 5)]
    result = pc.run("pack", "--config", "rocm:5,8,6", code=4)
    assert result.out.splitlines()[-1].startswith("Packed 1 of 3 bundles")
    logs = [(pc.folder / f"dist/logs/pack-win32-x64-rocm{n}.tar.br.log").read_text() for n in (5, 8, 6)]
    assert "404" in logs[0] and "no ZLUDA for ROCm 8" in logs[1] and "Wrote" in logs[2]
    assert pc.run("verify", "dist/SHA256SUMS").out == "win32-x64-rocm6.tar.br: OK\n"


def test_wheel_needs_a_version(pc):
    pc.add_to_manifest(samples.manifest_entry("nightly", 6, pc.server.url + asset(), release_zip("3.9.5", 6)))
    assert "is a version" in pc.run("pack", "--format", "whl", "--release", "nightly", code=2).error


@pytest.mark.on("exe")
def test_real_pip_installs_and_removes_the_wheel(ready):
    env = ready.env()
    before = snapshot(env)
    for folder in ("dist", "again"):
        ready.run("pack", "--format", "whl", "--rocm", 6, "-o", folder)
    assert (ready.folder / "dist" / WHEEL).read_bytes() == (ready.folder / "again" / WHEEL).read_bytes()
    ready.run("verify", f"dist/{WHEEL}")
    ready.pip(env, "install", "--no-index", f"dist/{WHEEL}")
    assert (env / SITE / "zluda_runtime.pth").exists()
    ready.has_compiled_kernels()
    for warnings in (1, 0):
        answers = ready.who_answers(env)
        assert (answers["cublas"], answers["nvrtc"], ready.last.err.count("first run")) == (395, 1001, warnings)
    assert ready.findings("doctor", env) == []
    assert "pip uninstall zluda-runtime" in ready.refuses(5, env, "install").hint
    (env / SITE / "_zluda_runtime/zluda/nvcuda.dll").unlink()
    assert ready.findings("doctor", env) == [("dll-missing", "error")]
    ready.pip(env, "uninstall", "-y", "zluda-runtime")
    assert snapshot(env) == before


def test_wheel_in_the_user_site_is_found_and_names_its_python(ready):
    env, site = ready.env(layout="plain", torch=False), ready.home / "AppData/Roaming/Python/Python311/site-packages"
    ready.run("pack", "--format", "whl", "--rocm", 6)
    shutil.unpack_archive(ready.folder / "dist" / WHEEL, samples.write_tree(site, samples.torch()), "zip")
    assert ready.findings("doctor", env) == []
    assert "pip uninstall zluda-runtime" in ready.refuses(5, env, "install", "--mode", "preload").hint
    (site / "_zluda_runtime/zluda/nvcuda.dll").unlink()
    assert ready.findings("doctor", env) == [("dll-missing", "error")]
    if ready.is_windows:
        shutil.unpack_archive(env / "python311.zip", env / "Lib")
        assert f'zludapack doctor "{ready.path(env)}"' in ready.import_fails(env)


def test_wheel_in_the_base_python_serves_its_venvs(ready):
    base, env = ready.env("base", "plain"), ready.env(torch=False)
    samples.write_tree(env, {"pyvenv.cfg": f"home = {ready.path(base)}\ninclude-system-site-packages = true\n"})
    ready.run("pack", "--format", "whl", "--rocm", 6)
    shutil.unpack_archive(ready.folder / "dist" / WHEEL, base / SITE, "zip")
    assert ready.findings("doctor", env) == []
    assert ready.findings("status", env) == [("not-installed", "error")]
    assert ready.report.json["findings"][0]["fix"].startswith("zludapack doctor")
    hint = ready.refuses(5, env, "install", "--mode", "preload").hint
    assert hint.endswith(f"{ready.path(base / 'python.exe')} -m pip uninstall zluda-runtime")


def test_cell_that_cannot_be_built_is_pointed_out(pc):
    assert "will fail" in pc.run("matrix", "--release", "9.9").err
    flags = ["matrix", "--from", pc.file("z.zip", release_zip("3.9.5", 6)), "--config"]
    assert names(pc, *flags[1:], "rocm:5,6") == ["rocm6.tar.br"] and "ROCm 6" in pc.run(*flags, "rocm:5", code=2).error


@pytest.mark.on("linux")
def test_cells_packed_at_the_same_time_share_one_checksum_list(pc):
    flags = ["--format", "tar.br,tar.gz,tar.zst,zip"]
    pc.run("fetch")
    runs = [pc.start("pack", *flags, "--cell", f"win32-x64-{name}") for name in names(pc, *flags)]
    assert [run.wait(60) for run in runs] == [0] * 8
    assert pc.run("verify", "dist/SHA256SUMS", "--json").json["files"] == 8
