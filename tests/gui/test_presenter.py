import pytest
from PIL import Image
from PyQt6.QtCore import QRect, Qt
from PyQt6.QtGui import QImage, QPainter
from PyQt6.QtTest import QTest

from gui.presenter import QtScreen
from realtime.errors import UserError
from realtime.presentation.pacing import Command, Scene
from realtime.presentation.schedule import Showing
from realtime.presentation.settings import Paradigm


def test_the_picture_the_patch_and_the_keys(qapp, tmp_path):
    Image.new("RGB", (50, 25), "blue").save(path := tmp_path / "wide.png")
    screen = QtScreen({path}, Paradigm(photodiode=True), None, 40.0, windowed=True)

    def drawn(scene):
        image = QImage(600, 600, QImage.Format.Format_RGB32)
        with QPainter(image) as painter:
            screen.draw(painter, QRect(0, 0, 600, 600), scene)
        return image

    lit, dark = drawn(Scene(Showing(0, "1", path))), drawn(Scene())
    expected_px = 7.34 * qapp.primaryScreen().size().width() / 40
    assert sum(lit.pixelColor(x, 280).name() == "#0000ff" for x in range(600)) == pytest.approx(expected_px, abs=1)
    assert [image.pixelColor(5, 595).name() for image in (lit, dark)] == ["#ffffff", "#000000"]
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Escape):
        QTest.keyClick(screen.window, key)
    assert screen.commands() == [Command.YES, Command.QUIT]
    screen.window.destroy()


def test_pictures_too_large_for_the_screen_are_refused(qapp):
    with pytest.raises(UserError, match="do not fit this screen"):
        QtScreen(set(), Paradigm(degrees=80), None, 30.0, windowed=True)
