"""CSV in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"[\t\r]|\s*(?!-\d+(\.\d+)?$)[=+@-]")


def csv_bytes(header: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    return csv_lines([header, *rows])


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    """UTF-8. None is an empty cell and a truth value is 1 or 0. An apostrophe guards what would pass for a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode(errors="replace")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
