"""A stand-in for torch/__init__.py. It loads its DLLs, and keeps its switches, in the ways that torch does."""

import ctypes
import fnmatch
import glob
import os
import sys
import time
import types

LIB = os.path.join(os.path.dirname(__file__), "lib")
environment_at_import = dict(os.environ)


def _load_everything():
    windows = ctypes.WinDLL("kernel32", use_last_error=True)
    windows.LoadLibraryExW.restype = windows.LoadLibraryW.restype = ctypes.c_void_p
    windows.SetErrorMode(1)
    os.add_dll_directory(LIB)
    for path in sorted(glob.glob(os.path.join(glob.escape(LIB), "*.dll"))):
        loaded = windows.LoadLibraryExW(path, None, 0x1100)
        if not loaded and ctypes.get_last_error() == 126:
            os.environ["PATH"] = LIB + ";" + os.environ["PATH"]
            loaded = windows.LoadLibraryW(path)
        if not loaded:
            error = ctypes.WinError(ctypes.get_last_error())
            error.strerror += f' Error loading "{path}" or one of its dependencies.'
            raise error


if sys.platform == "win32":
    _load_everything()


def who_answers():
    calls = {"cublas": "torch_cuda", "rocblas": "torch_cuda", "nvrtc": "caffe2_nvrtc", "runtime": "caffe2_nvrtc"}
    return {name: getattr(ctypes.CDLL(os.path.join(LIB, home + ".dll")), name)() for name, home in calls.items()}


def _finds_the_driver():
    if os.path.isdir(os.path.join(LIB, "../../rocm_sdk")):
        return bool(glob.glob(os.path.join(glob.escape(LIB), "../.kpack/*")))
    return ctypes.CDLL(os.path.join(LIB, "caffe2_nvrtc.dll")).runtime() != 0


switches = {"cudnn": True, "flash": True, "mem_efficient": True, "math": False}


def _setter(name):
    return lambda value: switches.update({name: value})


class _Property:
    def __init__(self, setter):
        self.setter = setter

    def __get__(self, instance, owner):
        return switches["cudnn"]

    def __set__(self, instance, value):
        self.setter(value)


# Like torch 2.2, it has no switch for cuDNN attention.
_C = types.SimpleNamespace(
    _set_cudnn_enabled=_setter("cudnn"),
    **{f"_set_sdp_use_{name}": _setter(name) for name in ("flash", "mem_efficient", "math")},
)
backends = types.SimpleNamespace(
    cudnn=type("CudnnModule", (), {"enabled": _Property(_C._set_cudnn_enabled)})(),
    cuda=types.SimpleNamespace(enable_flash_sdp=lambda value: _C._set_sdp_use_flash(value)),
)


def _init():
    raise RuntimeError("No CUDA GPUs are available")


calls_at_first_use = []
cuda = types.SimpleNamespace(
    is_available=lambda: _finds_the_driver() and os.environ.get("STAND_IN_GPU") != "absent",
    is_initialized=lambda: False,
    is_bf16_supported=lambda: True,
    init=_init,
    _lazy_call=calls_at_first_use.append,
    get_device_properties=lambda index: types.SimpleNamespace(name="a stand-in GPU [ZLUDA]", total_memory=8 << 30),
    synchronize=lambda: None,
)
# It has no operator that the hook would adapt.
ops = types.SimpleNamespace(aten=types.SimpleNamespace())
bfloat16, float16, float32, float64 = "bfloat16", "float16", "float32", "float64"


def compile(model):
    return "compiled"


class Tensor:
    """It takes any operator, and is its own result. So it also stands for the self-test's functions and modules."""

    def answer(self, *args, **kwargs):
        _compute(sys._getframe(1))
        _pass_time(sys._getframe(1))
        return self

    __call__ = __getattr__ = __getitem__ = __neg__ = __eq__ = __gt__ = answer
    __add__ = __mul__ = __rmul__ = __truediv__ = __floordiv__ = __mod__ = __and__ = __lshift__ = answer

    def __float__(self):
        return 1.0


_distances = {}


_clock = [0.0]


def _pass_time(frame):
    """The self-test times this card by its own clock. With STAND_IN_SPEED="fast=0.5", that group halves its speed."""
    time.perf_counter = lambda: _clock[0]
    speeds = dict(word.split("=") for word in os.environ.get("STAND_IN_SPEED", "").split())
    timing = frame.f_back.f_locals if frame.f_back else {}
    is_with_group = "group" in timing and "with_it" not in timing
    _clock[0] += 0.125 / float(speeds.get(timing["group"], 1) if is_with_group else 1)


def _is_cured_by(word):
    applied = getattr(sys.modules.get("_zludapack.adapt"), "applied", ())
    return bool(word) and (word[1:] in applied) == word.startswith("+")


def _compute(frame):
    """STAND_IN_GPU says what the GPU does in some checks, and what cures that: "topk=wrong/+topk matmul-*=crash"."""
    check = frame.f_code.co_filename
    if frame.f_globals.get("device") != "cuda" or check in _distances:
        return
    if "STAND_IN_LOG" in os.environ:
        with open(os.path.join(os.environ["STAND_IN_LOG"], check), "a") as log:
            print(os.getpid(), file=log)
    faults = (word.split("=") for word in os.environ.get("STAND_IN_GPU", "").split() if "=" in word)
    fault = next((fault for pattern, fault in faults if fnmatch.fnmatch(check, pattern)), "")
    fault, _, cure = fault.partition("/")
    fault = "" if _is_cured_by(cure) else fault
    _distances[check] = {"wrong": 1.0, "nan": float("nan")}.get(fault, 0.0)
    if fault == "hang":
        time.sleep(600)
    while fault.startswith("after:") and not os.path.exists(os.path.join(os.environ["STAND_IN_LOG"], fault[6:])):
        time.sleep(0.05)
    if fault == "crash":
        sys.stderr.write(f"rocBLAS error: Cannot read {os.path.join(LIB, 'TensileLibrary.dat')}\n")
        sys.stderr.flush()
        ctypes.WinDLL("kernel32").TerminateProcess(ctypes.c_void_p(-1), 0xC0000409)
    if fault == "poison":
        cuda.synchronize = _init
    if fault == "blas":
        raise RuntimeError("CUDA error: CUBLAS_STATUS_NOT_SUPPORTED when calling cublasGemmStridedBatchedEx")
    if fault in ("raise", "poison"):
        raise RuntimeError(f"CUDA error: operation not supported, in '{sys.prefix}'")


def __getattr__(name):
    if "device" not in sys._getframe(1).f_globals:
        raise AttributeError(name)
    return Tensor()


manual_seed = randn = matmul = Tensor()
nn = types.SimpleNamespace(functional=Tensor())


def dist(first, second):
    return _distances.popitem()[1] if _distances else 0.0
