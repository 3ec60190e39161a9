"""modules.py APP...: which of torch's modules each check and each app loads, by CUPTI. The last line is JSON.

ZLUDA compiles a module when one of its kernels first runs. Each job has a process of its own, and so loads them all.
"""

import ctypes
import hashlib
import importlib.util
import json
import multiprocessing
import os
import sys
from pathlib import Path

os.environ["CUDA_MODULE_LOADING"] = "LAZY"

import torch  # noqa: E402
from source import FOLDER, load_hook  # noqa: E402

RESOURCES, MODULE_LOADED = 3, 6
PLAN = json.loads((FOLDER.parent / "checks.json").read_text())


class Module(ctypes.Structure):
    _fields_ = [("id", ctypes.c_uint32), ("size", ctypes.c_size_t), ("code", ctypes.c_void_p)]


class Resource(ctypes.Structure):
    _fields_ = [("context", ctypes.c_void_p), ("stream", ctypes.c_void_p), ("module", ctypes.POINTER(Module))]


def modules_of(job):
    """Their sizes by their hashes, without those of NVIDIA's libraries, whose work rocBLAS does."""
    sizes = {}
    # Importing them starts CUDA, which no process may have done before it forks.
    app = getattr(importlib.import_module("apps"), job) if isinstance(job, str) else None

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_int, ctypes.POINTER(Resource))
    def note(_user, _domain, _event, resource):
        module = resource.contents.module.contents
        code = ctypes.string_at(module.code, module.size)
        if b"N2at" in code or b"at_cuda_detail" in code:
            sizes[hashlib.sha256(code).hexdigest()[:12]] = module.size

    (library,) = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "libcupti" in line}
    cupti, subscriber = ctypes.CDLL(library), ctypes.c_void_p()
    assert cupti.cuptiSubscribe(ctypes.byref(subscriber), note, None) == 0
    assert cupti.cuptiEnableCallback(1, subscriber, RESOURCES, MODULE_LOADED) == 0
    torch.set_num_threads(1)
    load_hook().adapt_torch("default")
    with torch.no_grad():
        app() if app else self_test.compare(torch, job, PLAN["inputs"])
    torch.cuda.synchronize()
    cupti.cuptiUnsubscribe(subscriber)
    return sizes


spec = importlib.util.spec_from_file_location("self_test", FOLDER.parent / "self_test.py")
self_test = importlib.util.module_from_spec(spec)
spec.loader.exec_module(self_test)
self_test.tell = lambda *words: None


def main():
    with multiprocessing.get_context("fork").Pool(12, maxtasksperchild=1) as pool:
        loaded = pool.map(modules_of, [*sys.argv[1:], *PLAN["checks"]], chunksize=1)
    names = sys.argv[1:] + [check["name"] for check in PLAN["checks"]]
    print(json.dumps(dict(zip(names, loaded))))


if __name__ == "__main__":
    sys.exit(main())
