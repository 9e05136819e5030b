"""Delimited text as people and spreadsheets save it."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from realtime.errors import UserError, require_file

_DELIMITERS = ",;\t|"
_HEADER_SEARCH_LINES = 30
MAX_TABLE_BYTES = 32_000_000


@dataclass(frozen=True)
class Table:
    """The header of a delimited file, and the lines below it."""

    path: Path
    names: list[str]
    delimiter: str
    lines: list[str]
    first_line: int

    def cells(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not empty, with its line number."""
        reader = csv.reader(self.lines, delimiter=self.delimiter, skipinitialspace=True, strict=False)
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield self.first_line + reader.line_num - 1, cells
        except csv.Error as error:
            raise UserError(f"{self.path}, line {self.first_line + reader.line_num - 1}: {error}.") from error

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row by lower-case column name, with its line number."""
        keys = [name.casefold() for name in self.names]
        for line, cells in self.cells():
            if any(cells[len(keys) :]):
                raise UserError(
                    f"{self.path}, line {line}: more cells than the header's {len(keys)}. "
                    f"Put quotes around text that holds '{self.delimiter}'."
                )
            if [cell.casefold() for cell in cells[: len(keys)]] != keys:
                yield line, dict(zip(keys, cells + [""] * len(keys), strict=False))


def read_table(path: Path, what: str, required: tuple[str, ...], *, max_bytes: int | None = MAX_TABLE_BYTES) -> Table:
    """Find the line that names the required columns; it also settles the delimiter."""
    require_file(path, what)
    if max_bytes is not None and path.stat().st_size > max_bytes:
        raise UserError(f"The {what} {path} is larger than the limit of {max_bytes // 1_000_000} MB.")
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = file.readlines()
    except UnicodeDecodeError as error:
        raise UserError(f"The {what} {path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    for index, line in enumerate(lines[:_HEADER_SEARCH_LINES]):
        for delimiter in _DELIMITERS:
            names = [cell.strip().strip('"').strip() for cell in line.split(delimiter)]
            keys = [name.casefold() for name in names if name]
            if set(required) <= set(keys):
                if twice := sorted({key for key in keys if keys.count(key) > 1}):
                    raise UserError(f"The {what} {path} has the column '{twice[0]}' twice.")
                return Table(path, names, delimiter, lines[index + 1 :], index + 2)
    raise UserError(f"The {what} {path} has no header line with the columns {', '.join(required)}.")
