"""Wine itself must start every time, or any other test can fail at random."""

from pathlib import Path

import pytest

from support.hosts import fixed_addresses

SHARED_USER_DATA = 0x7FFE0000


@pytest.mark.on("wine")
def test_heap_stays_below_the_page_that_wine_needs(pc):
    if not fixed_addresses():
        pytest.skip("setarch is not allowed here")
    for _ in range(3):
        shell = pc.start("/q", "/k", "echo", "started", program="cmd")
        assert shell.stdout.readline().strip() == b"started"
        maps = Path(f"/proc/{shell.pid}/maps").read_text().splitlines()
        ends = [int(line.split()[0].split("-")[1], 16) for line in maps if line.endswith("[heap]")]
        # A Wine with a preloader has reserved the page, and its heap is elsewhere.
        assert any("preloader" in line for line in maps) or max(ends) < SHARED_USER_DATA
        shell.communicate(b"exit\n", timeout=60)
