"""The window opens and its buttons work. Windows' task dialog lets others read only its title and its buttons."""

import pytest

from support.hosts import Windows
from support.screen import User, WineWithScreen

pytestmark = [pytest.mark.on("exe"), pytest.mark.xdist_group("window")]


@pytest.fixture
def host(request, started_hosts, tmp_path_factory):
    if "screen" not in started_hosts:
        scratch = tmp_path_factory.mktemp("screen")
        started_hosts["screen"] = WineWithScreen(scratch) if request.param == "wine" else Windows("windows", scratch)
    return started_hosts["screen"]


def test_a_dropped_folder_with_no_app_leads_to_another_choice(pc):
    user = User(pc)
    user.drops(pc.file("holiday/notes.txt", "").parent)
    user.sees("Choose another folder")
    assert {"Copy a report", "Try again"} <= user.page["buttons"].keys()
    user.presses("Choose another folder", stays=True)
    user.sees("Choose its folder")
    user.presses("Close", stays=True)
    assert user.is_done() == 0
