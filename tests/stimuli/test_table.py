import numpy as np
import pytest
from PIL import Image

from realtime.errors import UserError
from realtime.stimuli.pictures import folder_candidates, read_picture
from realtime.stimuli.table import read_stimulus_table


@pytest.fixture
def table(tmp_path):
    (tmp_path / "dogs").mkdir()
    for name in ("cat.png", "dogs/a.png", "dogs/cat.PNG", "dogs/.hidden.png"):
        Image.new("RGB", (8, 8)).save(tmp_path / name, "PNG")

    def read(content):
        (tmp_path / "stimuli.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        stimuli = read_stimulus_table(tmp_path / "stimuli.csv").stimuli
        return {marker: (stimulus.id, len(stimulus.pictures)) for marker, stimulus in stimuli.items()}

    return read


@pytest.mark.parametrize(
    "text",
    [
        "marker,image,label\n1,cat.png,\n2,dogs,dog\n",
        "\ufeffMy pictures\r\n\r\nImage;Marker;Label;Note\r\ncat.png;1.0;;x\r\n;;;\r\ndogs;S  2;dog;\r\n",
        '"marker"\t"image"\t"label"\n 1 \t"cat.png"\n2\tdogs\\a.png\tdog\n2\tdogs/cat.PNG\n',
    ],
)
def test_tables_as_people_save_them(table, text):
    assert table(text) == {"1": ("cat", 1), "2": ("dog", 2)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("code,file\n1,cat.png\n", "no header line with the columns marker, image"),
        ("marker,image\n", "no rows"),
        ("marker,image\n1,cow.png\n", "line 2: .*cow.png does not exist"),
        ("marker,image\n1,cat.png\n,dogs\n", "line 3: both the marker and the image"),
        ("marker,image\n1,cat.png\n2,dogs/cat.PNG\n", "share the id 'cat'"),
        ("marker,image,label\n1,cat.png,cat, black\n", "line 2: more cells"),
        ("marker,image\n1,cat.png\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_table_names_its_fault(table, content, message):
    with pytest.raises(UserError, match=message):
        table(content)


def test_a_line_break_in_a_label_is_kept(table):
    assert table('marker,image,label\n1,cat.png,"black\ncat"\n') == {"1": ("black\ncat", 1)}


def test_a_folders_ids_are_stems_unless_they_repeat(table, tmp_path):
    assert sorted(candidate.id for candidate in folder_candidates(tmp_path)) == ["a", "cat.png", "dogs/cat.PNG"]


def test_pictures_are_read_as_they_would_be_shown(tmp_path):
    Image.new("RGBA", (4, 4), (255, 0, 0, 0)).save(tmp_path / "clear.png")
    Image.fromarray(np.full((4, 4), 0x4000, np.uint16)).save(tmp_path / "deep.png")
    assert read_picture(tmp_path / "clear.png").getpixel((0, 0)) == (128, 128, 128)
    assert read_picture(tmp_path / "deep.png").getpixel((0, 0)) == (64, 64, 64)
