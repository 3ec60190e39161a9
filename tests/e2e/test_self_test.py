"""`warm`, `doctor --probe` and `--report`, with real Windows CPython and a stand-in GPU with chosen faults."""

import json
import signal

import pytest

from support import apps
from support.amd_index import offer_rocm
from support.bare_pc import DISPLAY, plug_in
from support.hosts import ROOT, wait_until_there
from support.pc import SITE
from support.samples import write_tree
from support.torch_index import Index

on_exe = pytest.mark.on("exe")
PRODUCTS = ["matmul-float32", "matmul-float16", "matmul-float64", "matmul-bfloat16", "large-matmul"]
TIMED_WORK = ["attention", "convolution", "vocoder"]
CHECKS = json.loads((ROOT / "installer/checks.json").read_text())["checks"]
ALL_RIGHT = {check["name"]: "right" for check in CHECKS}


def probe(pc, env, faults, *flags, **variables):
    return pc.findings("doctor", env, "--probe", *flags, variables={"STAND_IN_GPU": faults, **variables})


def results(pc):
    return {check["name"]: check["result"] for check in pc.report.json["probe"]["checks"]}


def problem(pc, code):
    (found,) = [finding for finding in pc.report.json["findings"] if finding["code"] == code]
    return found


@on_exe
def test_a_good_card_is_named_and_passes(ready):
    result = ready.run("doctor", ready.installed(), "--probe")
    lines = result.out.splitlines()
    assert lines[2].startswith("Self-test on a stand-in GPU [ZLUDA], 8.6 GB of memory, ") and "TFLOPS" in lines[2]
    assert lines[3].endswith("linalg, fft, sparse, attention, conv, bfloat16, compile, app, packages, fast, quantized")
    assert lines[4] == f"{len(CHECKS)} of {len(CHECKS)} checks are right."
    assert [line.split()[4] for line in lines if line.startswith("With the group fast")] == TIMED_WORK
    assert f"info[probe-passed]: torch computed all {len(CHECKS)} checks correctly on a stand-in GPU [ZLUDA]" in lines


@on_exe
def test_no_fault_hides_another(ready):
    env = ready.installed()
    faults = "*matmul*=nan convolution=crash attention=poison topk=wrong stft=hang"
    assert {code for code, _ in probe(ready, env, faults, "--probe-timeout", 10)} == {
        "probe-wrong-result",
        "probe-crashed",
        "probe-failed",
        "probe-timeout",
    }
    wrong = dict.fromkeys([*PRODUCTS, "topk"], "wrong")
    assert results(ready) == {**ALL_RIGHT, **wrong, "convolution": "crashed", "attention": "failed", "stft": "hung"}
    crash = "convolution crashed: Python ended with code 0xc0000409; its last words: rocBLAS error"
    assert problem(ready, "probe-crashed")["message"].startswith(crash)
    assert "operation not supported" in problem(ready, "probe-failed")["message"]
    assert "--probe-timeout 20" in problem(ready, "probe-timeout")["fix"]
    topk, products, bfloat16 = [f for f in ready.report.json["findings"] if f["code"] == "probe-wrong-result"]
    assert products["message"].endswith(", ".join(name for name in PRODUCTS if "bfloat16" not in name))
    assert "rocBLAS kernels" in products["fix"]
    assert "--adapt=+topk" in topk["fix"] and "--adapt=+products" in bfloat16["fix"]


@on_exe
def test_names_only_a_group_that_is_off(ready):
    env = ready.installed()
    assert probe(ready, env, "solve=raise") == [("probe-failed", "error")]
    assert "--adapt" not in problem(ready, "probe-failed")["fix"]
    probe(ready, env, "solve=raise", ZLUDAPACK_ADAPT="-linalg")
    assert "add +linalg to the variable ZLUDAPACK_ADAPT" in problem(ready, "probe-failed")["fix"]


@on_exe
def test_gives_up_on_a_card_that_keeps_hanging(ready):
    assert probe(ready, ready.installed(), "*=hang", "--probe-timeout", 8, "--jobs", 2) == [("probe-timeout", "error")]
    # A third can begin between the first two's ends.
    hung = (dict.fromkeys(list(ALL_RIGHT)[:count], "hung") for count in (2, 3))
    assert results(ready) in [{**dict.fromkeys(ALL_RIGHT, "not-run"), **each} for each in hung]


@on_exe
def test_says_why_there_is_no_gpu(ready):
    env = ready.env()
    assert probe(ready, env, "") == [("not-installed", "error"), ("probe-failed", "error")]
    assert "the hook did not load ZLUDA" in problem(ready, "probe-failed")["fix"]
    ready.run("install", env)
    assert probe(ready, env, "absent") == [("probe-failed", "error")]
    found = problem(ready, "probe-failed")
    assert "No CUDA GPUs are available" in found["message"] and "zludapack detect" in found["fix"]
    assert set(results(ready).values()) == {"not-run"}
    probe(ready, env, "absent", HIP_VISIBLE_DEVICES="7")
    assert "remove HIP_VISIBLE_DEVICES" in problem(ready, "probe-failed")["fix"]


@on_exe
def test_names_the_step_at_which_the_start_fails(ready):
    env = ready.installed()
    (ready.sdk_folder / "bin/hipfft.dll").unlink()
    assert ("probe-failed", "error") in probe(ready, env, "")
    message = problem(ready, "probe-failed")["message"]
    assert message.startswith("Python failed while importing torch") and "WinError 126" in message
    write_tree(env / SITE, {"sitecustomize.py": "import os; os.write(2, b'no more'); os._exit(3)"})
    probe(ready, env, "")
    expected = "while starting, Python ended with code 0x3; its last words: no more"
    assert problem(ready, "probe-crashed")["message"] == expected


@on_exe
def test_report_has_the_results_and_no_path(ready):
    env = ready.installed(name="Jo O'Private's app/secret venv")
    faults = {"STAND_IN_GPU": "topk=crash solve=raise", "ROCBLAS_TENSILE_LIBPATH": r"\\nas\Private kernels"}
    text = ready.run("doctor", env, "--report", code=1, variables=faults).out
    for wanted in (
        "torch 2.7.1+cu118",
        "RX 6800 (gfx1030)",
        "  topk            crashed",
        r"its last words: rocBLAS error: Cannot read <path>\TensileLibrary.dat",
        "solve failed: RuntimeError: CUDA error: operation not supported, in '<path>",
        "error[rocblas-kernels-missing]",
    ):
        assert wanted in text
    assert not [word for word in ("Private", "secret", "someone", ":\\", ready.folder.name) if word in text], text


@on_exe
def test_warm_shares_the_checks_of_the_apps_kind_among_several_pythons(ready):
    folder, _ = apps.portable_comfyui(ready)
    ready.run("install", folder)
    first, second, third = [check["name"] for check in CHECKS if "image" in check["for"]][:2] + ["exp"]
    log = ready.folder / "log"
    log.mkdir()
    # The first two end only once a third Python has begun a later check.
    variables = {"STAND_IN_GPU": f"{first}=after:{third} {second}=after:{third}", "STAND_IN_LOG": ready.path(log)}
    result = ready.run("warm", folder, "--jobs", 3, "--json", variables=variables).json
    takers = {path.name: path.read_text().split() for path in log.iterdir()}
    assert result["for"] == "image" and set(takers) == {check["name"] for check in CHECKS if "image" in check["for"]}
    assert all(len(ids) == 1 for ids in takers.values()), "a check ran twice"
    assert len({takers[name][0] for name in (first, second, third)}) == result["probe"]["jobs"] == 3

    wrong = ready.run("warm", folder, "--for", "text", code=1, variables={"STAND_IN_GPU": "gather=wrong"})
    assert "is not the CPU's in gather" in wrong.out
    assert "finds no GPU" in ready.run("warm", folder, code=1, variables={"STAND_IN_GPU": "absent"}).out


def warm(pc, env, faults="", speeds="", code=0):
    """Returns what it has decided."""
    variables = {"STAND_IN_GPU": faults, "STAND_IN_SPEED": speeds}
    pc.report = pc.run("warm", env, "--for", "all", "--json", code=code, variables=variables)
    return set(filter(None, pc.report.json["adapt"].split(",")))


def groups_in(pc, env):
    return set(pc.evaluate(env, "sys.modules['_zludapack.adapt'].applied"))


@on_exe
def test_warm_finds_the_groups_that_cure_a_card_and_apps_get_them(ready):
    env = ready.installed()
    usual = groups_in(ready, env)
    faults = "softmax-wide=crash/+norms topk=wrong/+topk products-odd=blas/+scores *bfloat16=raise/+products"
    assert warm(ready, env, faults, "fast=0.5") == {"+norms", "+topk", "+scores", "+products", "-fast"}
    assert results(ready) == ALL_RIGHT and ready.findings("status", env) == []
    assert groups_in(ready, env) == usual - {"fast"} | {"norms", "topk", "scores", "products"}
    assert probe(ready, env, faults) == []

    ready.sdk("6.1")
    ready.run("install", env, "--release", "3.8.4")
    assert groups_in(ready, env) == usual, "what was found with one ZLUDA says nothing of another"


@on_exe
def test_the_users_choice_wins_and_what_still_fails_stays_a_problem(ready):
    env = ready.installed("--adapt=-topk,+fast")
    assert warm(ready, env, "topk=wrong/+topk softmax=wrong", "fast=0.5", code=1) == set()
    assert ready.findings("status", env) == [("self-test-failed", "error")]
    assert problem(ready, "self-test-failed")["message"].endswith("topk and softmax")
    assert "zludapack install" in problem(ready, "self-test-failed")["fix"]
    assert warm(ready, env) == set() and ready.findings("status", env) == []


@pytest.mark.on("wine")
def test_on_rocm_a_group_is_on_only_where_it_is_right_and_quicker(ready):
    plug_in(ready, "AMD Radeon RX 6800", "1002:73bf")
    offer_rocm(Index(ready, ["2.7.1"]))
    env = ready.installed("--backend", "rocm", "--torch", "auto", "--allow-unpinned")
    assert warm(ready, env) == set()
    assert warm(ready, env, "vocoder=wrong/-fast", "attention=2 conv=0.5 fast=2") == {"+attention"}
    assert warm(ready, env, "convolution=raise/+no-miopen", "fast=2") == {"+no-miopen", "+fast"}
    assert groups_in(ready, env) == {"app", "packages", "fast", "no-miopen"}
    warm(ready, env, "exp=wrong", code=1)
    assert "--backend zluda" in problem(ready, "probe-wrong-result")["fix"]


@pytest.mark.on("wine")
def test_warm_stops_on_ctrl_c_and_is_due_again_with_a_new_driver(ready):
    plug_in(ready, "AMD Radeon RX 6800", "1002:73bf")
    env, log = ready.installed(), ready.folder / "log"
    log.mkdir()
    run = ready.start("warm", env, variables={"STAND_IN_GPU": "exp=hang", "STAND_IN_LOG": ready.path(log)})
    wait_until_there(log / "exp")
    run.send_signal(signal.SIGINT)
    # Not to the pipe's end: Wine's console host keeps it open for good if a worker is ended while it starts.
    assert run.wait(60) == 130 and b"goes on from here" in run.stderr.read1(1 << 16)

    ready.run("warm", env, "--for", "text")
    assert ready.findings("doctor", env) == []
    ready.host.run("reg", "add", rf"{DISPLAY}\0010", "/v", "DriverVersion", "/d", "32.0.22001.1", "/f")
    assert ready.findings("doctor", env) == [("warm-again", "warning")] and "zludapack warm" in ready.report.out


@pytest.mark.on("linux")
def test_off_windows_nothing_runs(ready):
    env = ready.installed(name="secret app")
    (env / "zluda/nvcuda.dll").unlink()
    result = ready.run("doctor", env, "--report", "--json", code=1).json
    assert result["probe"]["checks"] == [] and "runs only on Windows" in result["report"]
    assert "error[file-missing]" in result["report"] and "secret" not in result["report"]
    text = ready.run("doctor", ready.env("secret app 2"), "--report", code=1).out
    assert "has not installed ZLUDA in <path>\n" in text
