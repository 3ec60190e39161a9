"""Random sequences of commands, faults and the user's own work. ZLUDAPACK_SEEDS=17,90 tells only those again."""

import os

import pytest

from support.amd_index import offer_rocm
from support.maker import Maker, make_keys
from support.standalone import fresh_comfyui, offer_pythons
from support.story import AppStory, CloneStory, ReleaseStory, TwoBackendStory, VenvStory, publish_versions
from support.torch_index import Index, family, fit_companions, put, wheel

pytestmark = [pytest.mark.on("linux"), pytest.mark.once]

SHARES = 2


def tell(kind, pc, template, share, config, count=100):
    chosen = [int(seed) for seed in os.environ.get("ZLUDAPACK_SEEDS", "").split(",") if seed]
    for seed in (chosen or range(10 * count if config.option.slow else count))[share::SHARES]:
        kind(pc, template, seed).tell(steps=8 if seed >= count else 4)


@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("kind, count", [(VenvStory, 70), (TwoBackendStory, 50)])
def test_sequences_in_a_venv(ready, kind, count, share, pytestconfig):
    index = Index(ready, ["2.3.1", "2.7.0", "2.7.1"])
    if kind is TwoBackendStory:
        offer_rocm(index)
    extension = wheel("xformers", "0.0.33", requires=["torch==2.9.1"])
    template = put(ready.env(torch=False), *family("2.9.1+cu130"), *fit_companions(), extension)
    tell(kind, ready, template, share, pytestconfig, count)


@pytest.mark.parametrize("share", range(SHARES))
def test_sequences_in_a_shipped_app(ready, share, pytestconfig):
    Index(ready, ["2.7.1"])
    tell(AppStory, ready, publish_versions(Maker(ready, signs=False)), share, pytestconfig, count=60)


@pytest.mark.parametrize("share", range(SHARES))
def test_sequences_in_a_release_with_variants(ready, share, pytestconfig):
    maker = Maker(ready)
    maker.add_variant("cpu", "2.9.1+cpu")
    tell(ReleaseStory, ready, publish_versions(maker, make_keys(ready, "next")), share, pytestconfig, count=60)


@pytest.mark.parametrize("share", range(SHARES))
def test_sequences_in_a_fresh_clone(ready, share, pytestconfig):
    Index(ready, ["2.3.1", "2.4.1", "2.7.0", "2.7.1"])
    offer_pythons(ready)
    tell(CloneStory, ready, fresh_comfyui(ready, name="clone"), share, pytestconfig, count=10)
