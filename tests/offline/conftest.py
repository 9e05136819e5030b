import pytest

from tests.support.things import write_eeg2, write_meg


@pytest.fixture(scope="session")
def eeg2(demo_table, tmp_path_factory):
    root = tmp_path_factory.mktemp("things") / "eeg2"
    write_eeg2(demo_table.parent, root, (1, 2, 3))
    return root


@pytest.fixture(scope="session")
def meg(demo_table, tmp_path_factory):
    root = tmp_path_factory.mktemp("things") / "meg"
    write_meg(demo_table.parent, root, (1, 2))
    return root
