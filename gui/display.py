"""Whether a window can open. Qt aborts the whole process where it cannot, so this module does not import it."""

import os
import subprocess
import sys

from realtime.errors import UserError

QT_PACKAGES = (
    "libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 fonts-dejavu-core libxkbcommon-x11-0 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)
_PROBE = "from PyQt6.QtWidgets import QApplication; QApplication([])"
_UNSEEN_PLATFORMS = ("offscreen", "minimal")


def has_display() -> bool:
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        return True
    return not (os.environ.get("QT_QPA_PLATFORM") or "offscreen").startswith(_UNSEEN_PLATFORMS)


def require_qt(*, offscreen: bool, instead: str = "Use --headless to go without it.") -> None:
    """Try Qt in a child process first. `instead` says what can be done without a window."""
    environment = os.environ | ({"QT_QPA_PLATFORM": "offscreen"} if offscreen else {})
    probe = subprocess.run([sys.executable, "-c", _PROBE], env=environment, capture_output=True, check=False)
    if probe.returncode == 0:
        return
    said = probe.stderr.decode(errors="replace").strip().splitlines() or ["no reason given"]
    reason = said[-1] if said[0].startswith("Traceback") else said[0]
    remedy = instead
    if sys.platform == "linux":
        remedy += f" On Debian or Ubuntu, Qt's libraries come with: sudo apt-get install {QT_PACKAGES}"
    raise UserError(f"The window cannot open ({reason}). {remedy}")
