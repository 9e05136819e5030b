"""The files beside a report: a second run removes its own, and nobody else's."""

import pytest

from realtime.errors import UserError
from realtime.reporting.exports import Exports


def exported(folder, *names):
    exports = Exports()
    for name in names:
        exports.table(name, ["label"], [["=1+1"]])
    return exports.write(folder)


def contents(folder):
    return {file.name: file.read_text().split()[-1] for file in folder.glob("[!.]*")}


def test_stale_files_go_but_the_users_own_and_edited_ones_stay(tmp_path):
    assert exported(tmp_path, "stale", "edited", "same") == {}
    (tmp_path / "edited.csv").write_text("edited")
    (tmp_path / "new.csv").write_text("mine")
    (tmp_path / "copy.csv").write_bytes((tmp_path / "same.csv").read_bytes())
    for _ in range(2):
        assert exported(tmp_path, "edited", "same", "new") == {"edited.csv": "edited-2.csv", "new.csv": "new-2.csv"}
        ours = dict.fromkeys(("same.csv", "copy.csv", "edited-2.csv", "new-2.csv"), "'=1+1")
        assert contents(tmp_path) == {"edited.csv": "edited", "new.csv": "mine"} | ours


def test_a_file_in_the_folders_place_is_not_touched(tmp_path):
    (tmp_path / "report-files").write_text("mine")
    with pytest.raises(UserError, match="Rename it"):
        exported(tmp_path / "report-files", "table")
    assert (tmp_path / "report-files").read_text() == "mine"
