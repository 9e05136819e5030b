"""Runs a live session to its end, in the window or in the terminal."""

import logging
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from bicap.signals import on_signal
from bicap.ticker import Ticker
from gui.display import has_display, require_qt
from realtime.errors import UserError
from realtime.files import require_writable_folder
from realtime.live.session import LiveSession
from realtime.scoring.summaries import Summary

log = logging.getLogger(__name__)

_SWITCH_INTERVAL_S = 0.0002


def share_the_interpreter() -> None:
    """For a process that runs a session and nothing else.

    By default a busy thread keeps the interpreter for 5 ms, which is longer than a whole trial takes. And after
    the window's own matrix products, BLAS threads would spin.
    """
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    threadpool_limits(1)


def require_png(screenshot: Path) -> None:
    if screenshot.suffix.casefold() != ".png" or screenshot.is_dir():
        raise UserError(f"--screenshot needs a file name that ends in .png, unlike {screenshot}.")
    require_writable_folder(screenshot.parent)


def watch(session: LiveSession, *, headless: bool, screenshot: Path | None, asks: bool = False) -> Summary:
    """Give the session's summary. If it `asks`, the window does so before the operator ends the session."""
    if screenshot is not None:
        require_png(screenshot)
    on_screen = not headless and has_display()
    if not (headless or on_screen):
        log.info("There is no display, so results go to the terminal.")
    ticker = None if on_screen else Ticker(session)
    if ticker is not None and screenshot is None:
        follow = ticker.follow
    else:
        require_qt(offscreen=not on_screen)
        from gui.application import prepare_window

        follow = prepare_window(session, screenshot, None if ticker is None else ticker.show, asks=asks)
    share_the_interpreter()
    with on_signal(session.stop):
        session.start()
        try:
            follow()
        finally:
            session.stop()
            session.wait()
    return session.result()
