"""From the guided session's choices to its table, its size and its folder."""

import re
import sys
from datetime import datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from realtime.errors import UserError
from realtime.guided import plan
from realtime.guided.choices import Choices
from realtime.guided.pictures import chosen_pictures, stimulus_table
from realtime.guided.size import Size
from realtime.presentation.schedule import Schedule
from realtime.presentation.settings import Paradigm
from realtime.stimuli.table import read_stimulus_table
from tests.support.pictures import picture_folder


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["007/007.png", "007/deep/b.png", "=1+1/a.png", ".hidden/c.png"], {"007": 2, "=1+1": 1}),
        (["a/1.png", "a/2.png", "b/3.png", "a.png"], {"a": 2, "a.png": 1, "b": 1}),
        (["set/a/1.png", "set/a/2.png", "set/b /1.png", "__MACOSX/set/._1.png"], {"a": 2, "b": 1}),
        (["a/cat.png", "b/dog.png"], {"cat": 1, "dog": 1}),
        (["only/cat.png", "only/dog.png"], {"cat": 1, "dog": 1}),
    ],
)
def test_subfolders_that_group_pictures_are_classes(tmp_path, names, expected, caplog):
    choices = Choices(pictures=str(picture_folder(tmp_path / "pictures", names)), sessions=str(tmp_path / "sessions"))
    table = stimulus_table(choices)
    assert {one.id: len(one.pictures) for one in table.candidates} == expected
    assert read_stimulus_table(table.path) == table
    assert not caplog.records
    singly = chosen_pictures(choices.model_copy(update={"by_class": False}))
    assert len(singly.table.candidates) == sum(expected.values())


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege, and a backslash is a separator")
def test_linked_folders_count_once_and_odd_pictures_are_named(tmp_path):
    folder = picture_folder(tmp_path / "pictures", ["faces/1.png", "faces/2.png", "overview.png"])
    houses = picture_folder(tmp_path / "elsewhere", ["1.png", "2.png"])
    for link, target in (
        ("houses", houses),
        ("again", folder / "faces"),
        ("faces/up", tmp_path),
        ("houses/in", folder),
    ):
        (folder / link).symlink_to(target)
    pictures = chosen_pictures(choices := Choices(pictures=str(folder)))
    assert {one.id: len(one.pictures) for one in pictures.table.candidates} == {
        "faces": 2,
        "houses": 2,
        "overview.png": 1,
    }
    assert pictures.loose == ("overview.png",)
    few = Choices(present=True, paradigm=Paradigm(repetitions=1))
    assert Size.of(pictures.table, few).doubt().startswith("2 of the pictures will not be shown")
    picture_folder(folder, ["faces/a\\b.png"])
    with pytest.raises(UserError, match="Rename it"):
        chosen_pictures(choices)


def test_the_size_is_what_the_presenter_will_show(six_pictures):
    table, paradigm = read_stimulus_table(six_pictures), Paradigm(repetitions=200)
    size = Size.of(table, Choices(present=True, paradigm=paradigm))
    assert size.trials == len(Schedule(table, paradigm).order)
    assert size.in_words() == "6 pictures, each a candidate · 1,200 trials · about 8 minutes, plus 1 rest"
    assert "the stimulus program decides" in Size.of(table, Choices()).in_words()


@given(st.text())
@example("CON.txt")
@example('../..\\x: *?|<>"\0 .')
@example("𠀀" * 200)
def test_any_participant_gets_a_safe_folder(tmp_path, participant):
    folder = plan.make_plan(Choices(participant=participant, sessions=str(tmp_path)), windowed=True).new_folder()
    assert folder.parent == tmp_path
    assert re.fullmatch(r'(?!-)[^\x00-\x20<>:"/\\|?*.]*\d', folder.name)
    assert len(folder.name.encode()) < 200


def test_a_folder_that_is_taken_is_not_used_again(tmp_path, monkeypatch):
    class Stopped(datetime):
        @classmethod
        def now(cls):
            return cls(2030, 1, 2, 3, 4, 5)

    monkeypatch.setattr(plan, "datetime", Stopped)
    made = plan.make_plan(Choices(participant="सीता 01", model="demo", sessions=str(tmp_path)), windowed=True)
    made.new_folder().mkdir()
    assert made.new_folder().name == "सीता-01_2030-01-02_03-04-05-2"
    assert made.setup.participant == "सीता 01"
