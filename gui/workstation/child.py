"""A `bicap` command in a process of its own."""

import sys
import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path

from PyQt6.QtCore import QObject, QProcess, QProcessEnvironment, pyqtSignal

from realtime.ending import END_FILE_VARIABLE

_PATIENCE_MS = 3000
# There `terminate` only asks a process's windows to close, and a console program has none.
_HAS_NO_SIGTERM = sys.platform == "win32"
_ERROR, _WARNING = "Error: ", "Warning: "


class Child(QObject):
    """`ended` carries the command's own error message, or nothing if it went well. A stopped child says nothing."""

    said = pyqtSignal(str)
    warned = pyqtSignal(str)
    ended = pyqtSignal(str)

    def __init__(self, arguments: Sequence[object], owner: QObject) -> None:
        super().__init__(owner)
        self.command, self._error, self._last = str(arguments[0]), "", ""
        self._process = QProcess(self)
        self._process.setProcessChannelMode(QProcess.ProcessChannelMode.MergedChannels)
        self._process.readyRead.connect(self._read)
        self._process.finished.connect(self._finish)
        self._end_file = Path(tempfile.gettempdir()) / f"bicap-end-{uuid.uuid4().hex}"
        if _HAS_NO_SIGTERM:
            (environment := QProcessEnvironment.systemEnvironment()).insert(END_FILE_VARIABLE, str(self._end_file))
            self._process.setProcessEnvironment(environment)
        self._process.start(sys.executable, ["-X", "utf8", "-m", "bicap", *map(str, arguments)])

    @property
    def running(self) -> bool:
        return self._process.state() is not QProcess.ProcessState.NotRunning

    def send(self, line: str) -> None:
        if self.running:
            self._process.write(f"{line}\n".encode())

    def stop(self) -> None:
        self.blockSignals(True)
        if self.running:
            self._process.closeWriteChannel()
            (self._end_file.touch if _HAS_NO_SIGTERM else self._process.terminate)()
            if not self._process.waitForFinished(_PATIENCE_MS):
                self._process.kill()
                self._process.waitForFinished()
            self._end_file.unlink(missing_ok=True)

    def _read(self) -> None:
        while self._process.canReadLine():
            self._last = line = self._process.readLine().data().decode(errors="replace").strip()
            if line.startswith(_ERROR):
                self._error = line.removeprefix(_ERROR)
            elif line.startswith(_WARNING):
                self.warned.emit(line.removeprefix(_WARNING))
            elif line:
                self.said.emit(line)

    def _finish(self, status: int, ending: QProcess.ExitStatus) -> None:
        self._read()
        failed = status != 0 or ending is QProcess.ExitStatus.CrashExit
        self.ended.emit((self._error or f"`bicap {self.command}` stopped unexpectedly. {self._last}") if failed else "")
