"""Runs the C++ unit tests on each host, so that one command and one summary cover everything."""

import os
from pathlib import Path

import pytest

from support.hosts import built


def run_unit_tests(pc, selection, **variables):
    program = built("windows/tests/unit_tests.exe" if pc.is_windows else Path(pc.host.name, "tests/unit_tests"))
    variables["TMPDIR"] = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    result = pc.execute(program, selection, variables=variables, timeout=3000)
    print(result.out)
    assert "All tests passed" in result.out


@pytest.mark.sanitized
def test_unit(pc, pytestconfig):
    run_unit_tests(pc, "~[sweep]", ZLUDAPACK_SLOW_TESTS=str(int(pytestconfig.option.slow and not pc.is_windows)))


@pytest.mark.once
@pytest.mark.on("linux")
def test_fault_sweep(pc, pytestconfig):
    run_unit_tests(pc, "[sweep]", ZLUDAPACK_RECOVERY_STRIDE="1" if pytestconfig.option.slow else "127")


@pytest.mark.sanitized
@pytest.mark.on("sanitize", "exe")
def test_a_sample_of_the_fault_sweep(pc):
    """Wine and the sanitizers are many times slower."""
    run_unit_tests(pc, "[sweep]", ZLUDAPACK_FAULT_STRIDE="59" if pc.is_windows else "61", ZLUDAPACK_RECOVERY_STRIDE="1")
