"""Steps 3 and 4: calibration and decoding, with the presenter and the EEG's source beside them."""

from PyQt6.QtCore import QTimer

from gui.live.view import LiveView
from gui.widgets import Button
from gui.workstation.child import Child
from realtime.session.folder import default_folder
from realtime.session.guided import Plan
from realtime.session.live import LiveSession

# The last picture's epoch is complete by then.
_AFTER_THE_PICTURES_MS = 1500


class SessionPage(LiveView):
    """The session ends by itself when the pictures or the recording have run out."""

    def __init__(self, plan: Plan, source: Child | None) -> None:
        super().__init__(LiveSession(plan.setup, plan.rig, default_folder(plan.sessions)))
        self.start_pictures = Button("Start the pictures", "F5", self)
        self.presenter: Child | None = None
        if source is not None:
            source.ended.connect(self._run_out)
        if plan.presenter:
            out = self.session.out.with_name(f"{self.session.out.name}_presentation")
            self._drive(Child([*plan.presenter, "--out", out], self))
        self.session.start()

    def shut_down(self) -> None:
        if self.presenter is not None:
            self.presenter.stop()
        self.session.stop()
        self.session.wait()

    def _drive(self, presenter: Child) -> None:
        self.presenter = presenter
        presenter.said.connect(self._heard)
        presenter.warned.connect(self.notice.warn)
        presenter.ended.connect(self._run_out)
        self.toolbar.row.insertWidget(0, self.start_pictures)
        self.toolbar.pause.setEnabled(True)
        self.toolbar.paused.connect(lambda paused: presenter.send("pause" if paused else "go"))
        self._resting = False
        self.start_pictures.setEnabled(False)
        self.start_pictures.clicked.connect(self._go)
        self.refreshed.connect(self._enable_start)

    def _enable_start(self) -> None:
        ready = self._resting and self.session.hears_markers and not self.toolbar.pause.isChecked()
        self.start_pictures.setEnabled(ready)

    def _heard(self, line: str) -> None:
        self._resting = line.startswith("Press the space bar")
        self.notice.tell("The pictures wait for you, or for the participant's space bar." if self._resting else line)

    def _go(self) -> None:
        assert self.presenter is not None
        self._resting = False
        self.presenter.send("go")

    def _run_out(self, error: str) -> None:
        if error:
            self.notice.warn(f"{error} End the session to mend that.")
        else:
            QTimer.singleShot(_AFTER_THE_PICTURES_MS, self.session.stop)
