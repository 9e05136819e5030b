"""The report's tables and figures as files of their own, in a folder beside it."""

import base64
import hashlib
import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from realtime.errors import UserError
from realtime.files import sha256, write_atomically
from realtime.scoring.spreadsheet import csv_bytes
from realtime.store.layout import first_free

FOLDER = "report-files"
_WRITTEN = ".written"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "bicap",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


DataUrl = str


def data_url(content: bytes, kind: str) -> DataUrl:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


@contextmanager
def figure_style() -> Iterator[None]:
    """To make and save figures in. Text stays text: it can be edited, and `$` starts no formula."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # whoever shows the SVG has other fonts
        yield


class Exports:
    """Figures must be made and added while it is `drawing`."""

    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}
        self._pdf = io.BytesIO()
        self._pages = PdfPages(self._pdf, metadata={"CreationDate": None})

    @contextmanager
    def drawing(self) -> Iterator[None]:
        with figure_style(), self._pages:
            yield
        if self._pdf.tell():
            self._files["figures.pdf"] = self._pdf.getvalue()

    def table(self, name: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
        self._files[f"{name}.csv"] = csv_bytes(header, rows)

    def figure(self, name: str, figure: Figure) -> DataUrl:
        figure.savefig(svg := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
        figure.set_layout_engine(None)
        self._pages.savefig(figure, dpi=150)
        self._files[f"{name}.svg"] = svg.getvalue()
        return data_url(svg.getvalue(), "svg+xml")

    def write(self, folder: Path) -> dict[str, str]:
        """What an earlier report wrote goes, unless it has been edited. Any other file stays, and keeps its name.

        Gives the names that had to change for that.
        """
        if folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file, but the report's tables and figures go there. Rename it.")
        folder.mkdir(exist_ok=True)
        record = folder / _WRITTEN
        written = set(record.read_text("utf-8", "replace").splitlines()) if record.is_file() else set()
        names = {line.partition("  ")[2] for line in written}
        for file in folder.iterdir():
            if file.name in names and file.is_file() and f"{sha256(file)}  {file.name}" in written:
                file.unlink()
        places = {name: first_free(folder / name) for name in self._files}
        lines = (f"{hashlib.sha256(self._files[name]).hexdigest()}  {path.name}\n" for name, path in places.items())
        write_atomically(record, "".join(lines).encode())
        for name, path in places.items():
            write_atomically(path, self._files[name])
        return {name: path.name for name, path in places.items() if path.name != name}
