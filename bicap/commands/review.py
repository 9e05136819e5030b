"""Open a finished session in a window: step through its trials, or decode it again."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bicap.console import say
from gui.display import has_display, require_qt
from realtime.errors import UserError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a live or decoded session")
    parser.add_argument("--screenshot", type=Path, metavar="PNG", help="save a picture of the window, and exit")


def run(args: Namespace) -> None:
    from bicap.signals import on_signal
    from bicap.watching import require_png, share_the_interpreter
    from realtime.store.settings import read_settings

    read_settings(args.folder)
    offscreen, instead = not has_display(), "`bicap report` needs no window."
    if args.screenshot is not None:
        require_png(args.screenshot)
    elif offscreen:
        raise UserError(f"A review needs a display, and there is none. Add --screenshot PNG for a picture; {instead}")
    require_qt(offscreen=offscreen, instead=instead)

    from gui.application import application, save_screenshot
    from gui.review.window import ReviewWindow

    app = application(offscreen=offscreen)
    share_the_interpreter()
    window = ReviewWindow(args.folder)
    window.show()
    if args.screenshot is not None:
        window.ready.connect(app.exit)
    with on_signal(app.exit):
        app.exec()
    if args.screenshot is not None:
        app.processEvents()
        save_screenshot(window, args.screenshot)
        say(f"Wrote {args.screenshot}.")
    window.shut()
