"""The Qt application, and its plainest use: one window on one live session."""

import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import QBuffer, QSize
from PyQt6.QtWidgets import QApplication, QProxyStyle, QStyle, QStyleFactory, QStyleOption, QWidget

from gui.asking import END_SESSION, CloseGuard, ask_before_click, withdraw_questions
from gui.live.view import LiveView
from gui.theme import DARK, apply_theme
from realtime.decoding.records import Revision, Trial
from realtime.files import write_atomically
from realtime.live.session import LiveSession
from realtime.live.snapshot import Snapshot

log = logging.getLogger(__name__)

_SIZE, _SMALLEST = QSize(1340, 700), QSize(1100, 600)
_POINTS = 9.5
# A screen with more rows than this, after the system's own scaling, gets larger text and windows.
_PLAIN_ROWS = 900
_ZOOMED_METRICS = ("PM_Indicator", "PM_Layout", "PM_ScrollBarExtent", "PM_TabBarTab", "PM_ButtonMargin")


class _ZoomedStyle(QProxyStyle):
    """Check boxes, margins and scroll bars grow with the text."""

    def pixelMetric(
        self, metric: QStyle.PixelMetric, option: QStyleOption | None = None, widget: QWidget | None = None
    ) -> int:
        size = super().pixelMetric(metric, option, widget)
        return round(size * _zoom()) if size > 0 and metric.name.startswith(_ZOOMED_METRICS) else size


def application(*, offscreen: bool) -> QApplication:
    if isinstance(running := QApplication.instance(), QApplication):
        return running
    if offscreen:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    app = QApplication(["bicap-live"])
    # With no hook of its own, PyQt aborts the process on an exception in a slot, and the recording with it.
    sys.excepthook = lambda _, error, __: log.error("The window failed: %s", error, exc_info=error)
    app.setStyle(_ZoomedStyle("Fusion") if _zoom() > 1 else QStyleFactory.create("Fusion"))
    font = app.font()
    font.setPointSizeF((font.pointSizeF() if sys.platform == "darwin" else _POINTS) * _zoom())
    app.setFont(font)
    apply_theme(DARK)
    return app


def size_window(window: QWidget) -> None:
    window.setWindowTitle("bicap-live")
    window.setMinimumSize(_SMALLEST * _zoom())
    window.resize(_SIZE * _zoom())


def _zoom() -> float:
    screen = QApplication.primaryScreen()
    return (
        1.0 if screen is None else max(min(screen.size().height(), screen.size().width() * 9 / 16) / _PLAIN_ROWS, 1.0)
    )


def prepare_window(
    session: LiveSession,
    screenshot: Path | None,
    offscreen: Callable[[list[Trial | Revision], Snapshot], None] | None,
    *,
    asks: bool = False,
) -> Callable[[], None]:
    """Build the window. The function it gives shows it until the session ends; closing it ends the session.

    With `offscreen` nobody sees the window, and that function gets all that it shows. If it `asks`, the operator
    is asked before they end the session.
    """
    app = application(offscreen=offscreen is not None)
    view = LiveView(session)
    size_window(view)
    if offscreen is not None:
        view.refreshed.connect(offscreen)
    if asks:
        ask_before_click(view.toolbar.end, view, END_SESSION, session.stop)
        CloseGuard(view, lambda: None if session.ended else END_SESSION)
        view.finished.connect(lambda: withdraw_questions(view))

    def follow() -> None:
        view.show()
        view.finished.connect(app.quit)
        app.exec()
        session.stop()
        session.wait()
        if screenshot is not None:
            view.refresh()
            app.processEvents()
            save_screenshot(view, screenshot)
        view.close()

    return follow


def save_screenshot(widget: QWidget, path: Path) -> None:
    buffer = QBuffer()
    widget.grab().save(buffer, "PNG")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, buffer.data().data())
