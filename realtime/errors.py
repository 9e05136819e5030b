"""The error that reaches users as a short message."""

from collections.abc import Iterable
from pathlib import Path


class UserError(ValueError):
    """A mistake the user can mend. The message names the cause and, where there is one, the remedy."""


def require_file(path: Path, what: str) -> None:
    if path.is_dir():
        raise UserError(f"The {what} {path} is a folder, not a file.")
    if not path.is_file():
        raise UserError(f"The {what} {path} does not exist.")


def listing(names: Iterable[str], most: int = 8) -> str:
    """Join names for a message, cutting a long list short."""
    items = list(names)
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
