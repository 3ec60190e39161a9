"""Stand-ins for AMD's own torch in its real layout, on a loopback index that, like AMD's, has no hashes."""

from types import SimpleNamespace

from .hosts import ROOT
from .standalone import archive_of
from .torch_index import NATIVE, torch, wheel

ROCM = "10.0.0"
VERSIONS = {"torch": "2.13.0", "torchvision": "0.28.0", "torchaudio": "2.11.0.2"}
LABELLED = {name: f"{version}+rocm{ROCM}" for name, version in VERSIONS.items()}
CATALOGUE = (ROOT / "manifests/rocm.toml").read_text()
ANY_PYTHON = "py3-none-win_amd64"


def source_of_rocm():
    files = {
        "PKG-INFO": f"Metadata-Version: 2.1\nName: rocm\nVersion: {ROCM}\n",
        "setup.py": "raise SystemExit('nothing may run this')",
        "src/rocm_sdk/__init__.py": f"__version__ = {ROCM!r}\n",
        "src/rocm.egg-info/SOURCES.txt": "",
    }
    data = archive_of({name: text.encode() for name, text in files.items()}, f"rocm-{ROCM}")
    return SimpleNamespace(name=f"rocm-{ROCM}.tar.gz", package="rocm", data=data)


def libraries(more=None):
    core, rest = (
        {f"_rocm_sdk_{part}/{name}": part for name in ("__init__.py", "bin/a.dll")} for part in ("core", "libraries")
    )
    return [
        wheel("rocm-bootstrap", "0.3.0"),
        wheel("rocm-sdk-core", ROCM, core, tag=ANY_PYTHON),
        wheel("rocm-sdk-libraries", ROCM, {**rest, **(more or {})}, tag=ANY_PYTHON),
    ]


def device_wheels(gfx, tag=NATIVE):
    """They write into the folders of other packages."""
    wheels = [
        wheel(f"rocm-sdk-device-{gfx}", ROCM, {f"_rocm_sdk_libraries/.kpack/blas_{gfx}.kpack": gfx}, tag=ANY_PYTHON),
        *(
            wheel(f"amd-{name}-device-{gfx}", LABELLED[name], {f"{name}/.kpack/{name}_{gfx}.kpack": gfx}, tag=tag)
            for name in ("torch", "torchvision")
        ),
    ]
    if gfx.startswith("gfx110"):
        images = {"torch/lib/aotriton.images/amd-gfx11xx/flash.aks2": "fused attention"}
        wheels.append(wheel("amd-torch-device-gfx110x", LABELLED["torch"], images, tag=tag))
    return wheels


def amd_family():
    needs = [f"torch=={LABELLED['torch']}"]
    others = (wheel(name, LABELLED[name], requires=needs, tag=NATIVE) for name in ("torchvision", "torchaudio"))
    return [torch(LABELLED["torch"]), *others]


def offer_rocm(index, targets=("gfx1030",), libraries_with=None):
    """Adds them to the PC's index of torch. Returns them by package."""
    index.pc.allow_rocm()
    files = [source_of_rocm(), *libraries(libraries_with), *amd_family()]
    files += [each for gfx in targets for each in device_wheels(gfx)]
    for each in files:
        index.add(each, has_hash=False)
        if f'"{each.name}"' in CATALOGUE:
            index.pin(each)
    return {each.package: each for each in files}
