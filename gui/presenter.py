"""The participant's screen: OpenGL with vertical sync where there is any, and plain drawing elsewhere."""

import math
import queue
import time
from pathlib import Path

from PyQt6.QtCore import QEvent, QPointF, QRect, QSize, Qt
from PyQt6.QtGui import (
    QBackingStore,
    QColor,
    QGuiApplication,
    QImage,
    QKeyEvent,
    QOpenGLContext,
    QPainter,
    QPolygonF,
    QRegion,
    QScreen,
    QSurface,
    QSurfaceFormat,
    QWindow,
)
from PyQt6.QtOpenGL import QOpenGLPaintDevice, QOpenGLVersionFunctionsFactory, QOpenGLVersionProfile

from realtime.errors import UserError
from realtime.lsl.outlets import lsl_time
from realtime.presentation.pacing import Command, Scene
from realtime.presentation.schedule import Showing
from realtime.presentation.settings import Paradigm
from realtime.stimuli.pictures import BACKGROUND, read_picture

_MOST_PICTURE_BYTES = 4_000_000_000
_PATCH_CM = 2.5
_EXPOSE_S = 5.0
_KEYS = {
    Qt.Key.Key_Right: Command.YES, Qt.Key.Key_Y: Command.YES, Qt.Key.Key_Left: Command.NO, Qt.Key.Key_N: Command.NO,
    Qt.Key.Key_Space: Command.TOGGLE, Qt.Key.Key_Escape: Command.QUIT,
}  # fmt: skip


class _Window(QWindow):
    def __init__(self, screen: QScreen, commands: queue.SimpleQueue[Command]) -> None:
        super().__init__(screen)
        self._commands = commands
        self.setTitle("bicap-live: stimuli")

    def event(self, event: QEvent | None) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
            for key, command in _KEYS.items():
                if event.key() == key:
                    self._commands.put(command)
        elif event is not None and event.type() == QEvent.Type.Close:
            self._commands.put(Command.QUIT)
            event.ignore()
            return True
        return super().event(event)


class QtScreen:
    """Every picture is read and scaled before the window opens. Sizes are in the display's own pixels."""

    def __init__(
        self, pictures: set[Path], paradigm: Paradigm, number: int | None, width_cm: float | None, *, windowed: bool
    ) -> None:
        screen = _choose_screen(number)
        self.refresh_hz = screen.refreshRate() or 60.0
        self.width_cm = width_cm or screen.physicalSize().width() / 10
        if self.width_cm < 5:
            raise UserError("This screen does not report its size. Measure its width, and give that (--screen-width).")
        self._per_cm = screen.size().width() * screen.devicePixelRatio() / self.width_cm
        self.size_px, self._photodiode = paradigm.size_px(self._per_cm), paradigm.photodiode
        if self.size_px > screen.size().height() * screen.devicePixelRatio():
            raise UserError(f"Pictures of {paradigm.degrees:g}° do not fit this screen. Lower --degrees or --distance.")
        if 4 * self.size_px**2 * len(pictures) > _MOST_PICTURE_BYTES:
            raise UserError(
                f"{len(pictures):,} pictures of {self.size_px} px are past the limit of 4 GB. Split the table."
            )
        self._images: dict[Path | None, QImage] = {path: _load(path, self.size_px) for path in sorted(pictures)}
        self._images[None] = _star(self.size_px)
        self.queue: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self.window = _Window(screen, self.queue)
        self._context = _open_gl(self.window)
        self._store = QBackingStore(self.window) if self._context is None else None
        self._show(screen, windowed=windowed)

    def flip(self, scene: Scene) -> float:
        self._render(scene, [])
        return lsl_time()

    def prepare(self, showings: list[Showing]) -> None:
        """Drawing a picture once, behind the background, puts it into the graphics card's memory."""
        self._render(Scene(), showings)

    def commands(self) -> list[Command]:
        QGuiApplication.processEvents()
        return [self.queue.get() for _ in range(self.queue.qsize())]

    def now(self) -> float:
        return lsl_time()

    def sleep(self, duration_s: float) -> None:
        time.sleep(duration_s)

    def _show(self, screen: QScreen, *, windowed: bool) -> None:
        if windowed:
            side = round(self.size_px / screen.devicePixelRatio()) + 200
            self.window.setGeometry(QRect(screen.availableGeometry().topLeft(), QSize(side, side)).translated(40, 40))
            self.window.show()
        else:
            self.window.setGeometry(screen.geometry())
            self.window.setCursor(Qt.CursorShape.BlankCursor)
            self.window.showFullScreen()
        until_s = time.monotonic() + _EXPOSE_S
        while not self.window.isExposed() and time.monotonic() < until_s:
            QGuiApplication.processEvents()
            time.sleep(0.01)

    def _render(self, scene: Scene, hidden: list[Showing]) -> None:
        ratio = self.window.devicePixelRatio()
        area = QRect(0, 0, round(self.window.width() * ratio), round(self.window.height() * ratio))
        if self._store is not None:
            region = QRegion(0, 0, self.window.width(), self.window.height())
            self._store.resize(self.window.size())
            self._store.beginPaint(region)
            with QPainter(self._store.paintDevice()) as painter:
                painter.scale(1 / ratio, 1 / ratio)
                self.draw(painter, area, scene)
            self._store.endPaint()
            self._store.flush(region)
        elif self._context is not None and self._context.makeCurrent(self.window):
            device = QOpenGLPaintDevice(area.size())
            with QPainter(device) as painter:
                for showing in hidden:
                    painter.drawImage(0, 0, self._images[showing.picture])
                self.draw(painter, area, scene)
            self._context.swapBuffers(self.window)
            # A driver may only queue the swap. Drawing into the next frame and finishing waits until it has happened.
            with QPainter(device) as painter:
                painter.fillRect(0, 0, 1, 1, QColor(*BACKGROUND))
            _finish(self._context)

    def draw(self, painter: QPainter, area: QRect, scene: Scene) -> None:
        painter.fillRect(area, QColor(*BACKGROUND))
        if scene.showing is not None:
            image = self._images[scene.showing.picture]
            painter.drawImage((area.width() - image.width()) // 2, (area.height() - image.height()) // 2, image)
        if self._photodiode:
            side = round(_PATCH_CM * self._per_cm)
            painter.fillRect(0, area.height() - side, side, side, QColor("white" if scene.showing else "black"))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if scene.text:
            font = painter.font()
            font.setPixelSize(max(self.size_px // 14, 14))
            painter.setFont(font)
            painter.setPen(QColor("black"))
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, scene.text)
            return
        painter.setPen(Qt.PenStyle.NoPen)
        for share, colour in ((0.03, "black"), (0.02, "white"), (0.008, "black")):
            painter.setBrush(QColor(colour))
            painter.drawEllipse(
                QPointF(area.width() / 2, area.height() / 2), share * self.size_px, share * self.size_px
            )


def _choose_screen(number: int | None) -> QScreen:
    """Screen 1 is the primary one. By default the participant gets the last."""
    screens = QGuiApplication.screens()
    if number is not None and number > len(screens):
        raise UserError(f"There is no screen {number}; this computer has {len(screens)}.")
    return screens[-1 if number is None else number - 1]


def _open_gl(window: QWindow) -> QOpenGLContext | None:
    wanted, context = QSurfaceFormat(), QOpenGLContext()
    wanted.setSwapInterval(1)
    wanted.setStencilBufferSize(8)
    context.setFormat(wanted)
    if QGuiApplication.platformName() in ("offscreen", "minimal") or not context.create() or context.isOpenGLES():
        return None
    window.setSurfaceType(QSurface.SurfaceType.OpenGLSurface)
    window.setFormat(wanted)
    return context


def _finish(context: QOpenGLContext) -> None:
    profile = QOpenGLVersionProfile()
    profile.setVersion(2, 0)
    QOpenGLVersionFunctionsFactory.get(profile, context).glFinish()  # type: ignore[attr-defined]


def _load(path: Path, size_px: int) -> QImage:
    picture = read_picture(path)
    image = QImage(picture.tobytes(), picture.width, picture.height, 3 * picture.width, QImage.Format.Format_RGB888)
    image = image.scaled(
        size_px, size_px, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    )
    return image.convertToFormat(QImage.Format.Format_RGB32)


def _star(size_px: int) -> QImage:
    image = QImage(size_px, size_px, QImage.Format.Format_RGB32)
    image.fill(QColor(*BACKGROUND))
    radii = ((step * math.pi / 5, size_px * (0.2 if step % 2 else 0.5)) for step in range(10))
    corners = [QPointF(size_px / 2 + r * math.sin(angle), size_px / 2 - r * math.cos(angle)) for angle, r in radii]
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(QColor("#e00000"))
        painter.drawPolygon(QPolygonF(corners))
    return image
