"""Keeps the user's site-packages shut out of an embedded Python in which zludapack has turned on `import site`.

`site` runs the user's .pth files before any of this Python's own, and no line of a ._pth file stops that. The only
module that Python looks for on its path before `site` is `encodings`. So this file has that name, in a folder that the
._pth file lists first, and hands over to the real one. Nothing else can be imported this early.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType


def before_site_main(frame: "FrameType", event: str, argument: object) -> None:
    """`site` resets the switch as it is imported, and then calls its own main()."""
    if frame.f_code.co_name == "main" and frame.f_globals.get("__name__") == "site":
        frame.f_globals["ENABLE_USER_SITE"] = False
        sys.setprofile(None)


def name_in(path: str, place: int) -> str:
    return path.replace("\\", "/").rstrip("/").split("/")[place]


sys.path[:] = [entry for entry in sys.path if name_in(entry, -1) != name_in(__file__, -2)]
del sys.modules["encodings"]
__import__("encodings")
if not sys.flags.no_site:
    sys.setprofile(before_site_main)
