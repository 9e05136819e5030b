import csv

import pytest


@pytest.fixture(scope="session")
def two_pictures(demo_table, tmp_path_factory):
    """Their labels would be markup or a formula if they were not kept as text."""
    rows, table = list(csv.DictReader(demo_table.open())), tmp_path_factory.mktemp("table") / "two.csv"
    lines = (f"{n + 1},{demo_table.parent / rows[n]['image']},{label}" for n, label in enumerate(["=1+1", "<b>x"]))
    table.write_text("\n".join(["marker,image,label", *lines]))
    return table
