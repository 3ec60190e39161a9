import contextlib
import os
import re
import shutil
import sys

import pytest

from support import hosts
from support.pc import PC
from support.real import Real
from support.server import Server

GROUPS = {"linux": {"linux", "sanitize"}, "exe": {"wine", "windows"}}


def pytest_addoption(parser):
    usual = "windows" if sys.platform == "win32" else "linux,wine"
    parser.addoption("--hosts", default=usual, help="where to run: linux, sanitize, wine or windows")
    parser.addoption("--slow", action="store_true", help="also run the cases that are too big for CI")


def pytest_generate_tests(metafunc):
    if "host" in metafunc.fixturenames:
        metafunc.parametrize("host", metafunc.config.option.hosts.split(","), indirect=True)


def pytest_collection_modifyitems(config, items):
    def host_of(item):
        return item.callspec.params["host"] if "host" in item.fixturenames else "linux"

    def is_meant_for_its_host(item):
        marker = item.get_closest_marker("on")
        return not marker or any(host_of(item) in GROUPS.get(name, {name}) for name in marker.args)

    def is_in_the_right_build(item):
        """Of the two Linux builds, a test runs on one. Only --slow repeats the plain ones under the sanitizers."""
        is_sanitized = bool(item.get_closest_marker("sanitized"))
        if host_of(item) == "sanitize":
            return not item.get_closest_marker("once") and (is_sanitized or config.option.slow)
        has_twin = "host" in item.fixturenames and "sanitize" in config.option.hosts
        return host_of(item) != "linux" or not (has_twin and is_sanitized) or item.get_closest_marker("once")

    def is_wanted(item):
        is_too_slow = item.get_closest_marker("slow") and not config.option.slow
        return is_meant_for_its_host(item) and is_in_the_right_build(item) and not is_too_slow

    # The longest first, so that no core is idle at the end.
    items[:] = sorted(filter(is_wanted, items), key=lambda item: not re.search("sweep|sequences", item.originalname))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"CI may not skip: {report.longrepr}"


@pytest.fixture(scope="session")
def started_hosts():
    started = {}
    yield started
    for host in started.values():
        host.stop()


@pytest.fixture
def host(request, started_hosts, tmp_path_factory):
    name = request.param
    if name not in started_hosts:
        kind = {"wine": hosts.Wine, "windows": hosts.Windows}.get(name, hosts.Host)
        started_hosts[name] = kind(name, tmp_path_factory.mktemp(name))
    return started_hosts[name]


@pytest.fixture
def pc(host, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pc")
    with Server() as server, contextlib.ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        yield PC(host, folder, server, cleanup)


@pytest.fixture
def ready(pc):
    """A PC with an RX 6800, its driver, and HIP SDK 6.2."""
    pc.sdk_folder = pc.sdk()
    return pc


@pytest.fixture
def real(pc):
    """For tests that are marked `real` and `on("exe")`."""
    return Real(pc)
