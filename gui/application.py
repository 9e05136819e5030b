"""The Qt application around one live session."""

import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import QBuffer
from PyQt6.QtWidgets import QApplication, QWidget

from gui.theme import DARK, apply_theme
from gui.window import SessionWindow
from realtime.decoding.records import Revision, Trial
from realtime.files import write_atomically
from realtime.session.feed import Snapshot
from realtime.session.live import LiveSession

log = logging.getLogger(__name__)


def application(*, offscreen: bool) -> QApplication:
    if isinstance(running := QApplication.instance(), QApplication):
        return running
    if offscreen:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    app = QApplication(["bicap-live"])
    # With no hook of its own, PyQt aborts the process on an exception in a slot, and the recording with it.
    sys.excepthook = lambda _, error, __: log.error("The window failed: %s", error, exc_info=error)
    app.setStyle("Fusion")
    apply_theme(DARK)
    return app


def prepare_window(
    session: LiveSession, screenshot: Path | None, offscreen: Callable[[list[Trial | Revision], Snapshot], None] | None
) -> Callable[[], None]:
    """Build the window. The function it gives shows it until the session ends; closing it ends the session.

    With `offscreen` nobody sees the window, and that function gets all that it shows.
    """
    app = application(offscreen=offscreen is not None)
    window = SessionWindow(session)
    if offscreen is not None:
        window.refreshed.connect(offscreen)

    def follow() -> None:
        window.show()
        window.finished.connect(app.quit)
        app.exec()
        session.stop()
        session.wait()
        if screenshot is not None:
            window.refresh()
            app.processEvents()
            save_screenshot(window, screenshot)
        window.close()

    return follow


def save_screenshot(widget: QWidget, path: Path) -> None:
    buffer = QBuffer()
    widget.grab().save(buffer, "PNG")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, buffer.data().data())
