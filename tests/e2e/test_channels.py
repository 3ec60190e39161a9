"""What a channel may be served by, and what a tree refuses from one."""

import gzip

import pytest

from support.maker import CHANNEL, Maker, make_keys, noise, visible
from support.samples import sha256
from support.server import Handler

pytestmark = [pytest.mark.on("linux"), pytest.mark.sanitized]
BUNDLE = "/latest/paint-1.1-win32-x64-rocm6.tar.br"


@pytest.fixture
def maker(pc):
    """A user has version 1.0 in `tree`, and 1.1 is ready to be packed."""
    maker = Maker(pc)
    maker.publish("1.0")
    maker.tree = maker.unpack()
    for name in "abc":
        maker.add_wheel(name, "1", {f"{name}.bin": noise(100_000, name)})
    return maker


def assert_updates(maker, *flags):
    result = maker.pc.run("update", maker.tree, *flags)
    result.ranges = maker.ranges_sent()
    assert visible(maker.tree) == visible(maker.unpack("fresh"))
    return result


def refusal(maker, code, *flags):
    return maker.pc.refuses(code, maker.tree, "update", "--json", *flags).json["error"]["code"]


def test_split_bundles_behind_redirects(pc, maker):
    maker.publish("1.1", "--split", "70k")
    parts = [path for path in pc.server.files if path.startswith(BUNDLE)]
    for path in parts:
        there = pc.server.add(f"/storage{path}", pc.server.files.pop(path)) + "?signature=1"
        pc.server.scripts[path] = [lambda request, there=there: request.answer(302, Location=there)] * 20
    assert len(parts) > 4 and all(assert_updates(maker).ranges)
    first_part = f"{pc.server.url}{BUNDLE}.001"
    pc.run("unpack", first_part, "by the list", "--key", maker.public)
    assert "--key" in pc.run("unpack", first_part, "by a hash", "--sha256", "0" * 64, code=2).hint


@pytest.mark.parametrize("status", [200, 416, 501])
def test_where_ranges_are_refused_it_says_so_and_downloads_the_bundle_once(pc, maker, status):
    def refuse(request):
        is_refused = status != 200 and "Range" in request.headers
        request.answer(status) if is_refused else request.answer(200, request.data)

    maker.publish("1.1")
    pc.server.scripts[BUNDLE] = [refuse] * 9
    result = assert_updates(maker)
    assert "does not send parts of files" in result.err and result.ranges[1:] == [None]


def test_a_download_that_was_cut_off_goes_on_where_it_stopped(pc, maker):
    def cut_off(request):
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        request.answer(206, request.data[first : first + 150_000], length=last - first + 1)

    maker.publish("1.1")
    pc.server.scripts[BUNDLE] = [Handler.serve, cut_off]
    assert "goes on from where it stopped" in pc.refuses(4, maker.tree, "update", "--retries", 0).hint
    _index, (first, last) = maker.ranges_sent()
    pc.server.requests.clear()
    pc.server.scripts[BUNDLE] = [cut_off]
    (resumed, _), (retried, _) = assert_updates(maker).ranges[:2]
    assert 100_000 < resumed - first < 150_000 and retried == resumed + 150_000 < last


def test_nothing_is_taken_that_the_trees_key_does_not_cover(pc, maker):
    maker.publish("1.1")
    for path, at, code in ((BUNDLE, 150_000, "hash-mismatch"), (f"/latest/{CHANNEL}", 60, "bad-signature")):
        sound = pc.server.files[path]
        pc.server.files[path] = sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]
        assert refusal(maker, 3) == code
        pc.run("unpack", maker.url, "fresh", "--key", maker.public, code=3)
        assert not (pc.folder / "fresh").exists()
        pc.server.files[path] = sound

    for maker.secret in (make_keys(pc, "other")[0], None):
        maker.publish("1.1")
        assert refusal(maker, 3) == refusal(maker, 3, "--from", maker.dist / CHANNEL) == "bad-signature"
        assert maker.ranges_sent() == []
    (maker.tree / ".zludapack/app.json").unlink()
    assert refusal(maker, 3) == "state-damaged"


def test_another_app_rocm_or_an_older_version_changes_nothing(pc, maker):
    maker.publish("1.1", "--rocm", 5)
    assert refusal(maker, 5, "--from", maker.url.replace("rocm6", "rocm5")) == "wrong-channel"
    maker.app["name"] = "sketch"
    maker.publish("1.1")
    assert refusal(maker, 5, "--from", maker.url.replace("/paint", "/sketch")) == "wrong-channel"
    maker.app["name"] = "paint"
    maker.publish("1.0.0")
    assert refusal(maker, 5) == "same-version"
    maker.publish("1.0rc2")
    assert refusal(maker, 5) == "older-version"
    assert refusal(maker, 2, "--from", next(maker.dist.glob("*.tar.br"))) == "usage"
    assert_updates(maker, "--allow-downgrade")


def test_a_url_is_unpacked_only_with_a_key_or_a_hash(pc, maker):
    bundle = BUNDLE.replace("1.1", "1.0")
    assert "--key" in pc.run("unpack", maker.url, "a", code=2).hint and pc.server.requests == []
    pc.run("unpack", maker.url, maker.tree, "--key", maker.public, code=2)
    assert pc.server.requests == []
    for path in (bundle, f"/latest/{CHANNEL}"):
        pc.run("unpack", pc.server.url + path, "a", "--sha256", "0" * 64, code=3)
        pc.run("unpack", pc.server.url + path, path[-4:], "--sha256", sha256(pc.server.files[path]))
        assert visible(pc.folder / path[-4:]) == visible(maker.tree)


def test_a_tree_with_no_key_takes_nothing_over_plain_http_and_gets_no_key(pc):
    maker = Maker(pc, signs=False)
    maker.publish("1.0")
    maker.tree = maker.unpack()
    identity = (maker.tree / ".zludapack/app.json").read_bytes()
    maker.secret, maker.public = make_keys(pc)
    maker.publish("1.1")
    assert refusal(maker, 3, "--from", f"http://example.invalid/{CHANNEL}", "--proxy", pc.server.url) == "unverified"
    assert pc.server.requests == []
    assert_updates(maker)
    assert (maker.tree / ".zludapack/app.json").read_bytes() == identity


@pytest.mark.parametrize("status", [200, 511])
@pytest.mark.parametrize("name", [CHANNEL, f"{CHANNEL}.minisig"])
def test_a_networks_login_page_is_named(pc, maker, status, name):
    pc.server.scripts[f"/latest/{name}"] = [lambda request: request.answer(status, b"<html>Welcome, guest</html>")]
    assert "sign in to your network" in pc.refuses(4, maker.tree, "update").hint


def test_a_channel_may_come_compressed(pc, maker):
    maker.publish("1.1")
    compressed = [lambda request: request.answer(200, gzip.compress(request.data), Content_Encoding="gzip")]
    pc.server.scripts.update({f"/latest/{CHANNEL}{ending}": list(compressed) for ending in ("", ".minisig")})
    assert_updates(maker)


@pytest.mark.parametrize("before", [f"/latest/{CHANNEL}.minisig", BUNDLE])
def test_a_release_that_is_published_meanwhile_is_taken(pc, maker, before):
    def publish_and_serve(request):
        del pc.server.files[BUNDLE]
        maker.upload()
        request.data = pc.server.files.get(before)
        Handler.serve(request)

    maker.publish("1.1")
    maker.pack("1.2")
    pc.server.scripts[before] = [publish_and_serve]
    assert "from 1.0 to 1.2" in assert_updates(maker).out


def test_an_update_outlasts_the_loss_of_its_chunks_from_the_cache(pc, maker):
    def clear_cache_and_serve(request):
        pc.run("cache", "clear")
        Handler.serve(request)

    def cut_off(request):
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        request.answer(206, request.data[first : first + 150_000], length=last - first + 1)

    maker.publish("1.1")
    pc.server.scripts[BUNDLE] = [Handler.serve, cut_off, clear_cache_and_serve]
    assert_updates(maker)
