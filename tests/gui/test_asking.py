"""The plain live window asks before the operator ends its session, and at no other time."""

import pytest
from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QApplication

from gui.application import prepare_window
from gui.live.view import LiveView
from realtime.eeg.rig import Rig
from realtime.live.session import LiveSession
from tests.support.questions import answer, question


@pytest.mark.parametrize("ending", ["closed", "button", "by itself", "unasked"])
def test_ending_the_plain_window(qtbot, tmp_path, ending):
    session, steps = LiveSession(None, Rig(eeg="absent"), tmp_path / "session"), []
    follow = prepare_window(session, None, None, asks=ending != "unasked")
    (view,) = (w for w in QApplication.topLevelWidgets() if isinstance(w, LiveView) and w.session is session)

    def operate():
        try:
            steps.append(view.toolbar.end.click() if ending == "button" else view.close())
            if ending != "unasked":
                steps.append("End the session?" in question(view).text() and not session.wait(0.1))
                session.stop() if ending == "by itself" else answer(view, yes=True)
        except BaseException:
            session.stop()
            raise

    session.start()
    QTimer.singleShot(0, operate)
    follow()
    assert steps == {"button": [None, True], "unasked": [True]}.get(ending, [False, True])
    assert session.ended
    assert not view.isVisible()
