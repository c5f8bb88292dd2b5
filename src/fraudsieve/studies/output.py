"""The folder that a job writes its page and its JSON to."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from fraudsieve.report import document_report
from fraudsieve.report.document import Document
from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import Progress
from fraudsieve.training.dataset import Dataset


def check_folder(folder: Path) -> None:
    """Refuse, before any work is done, a place where its result could not be written."""
    try:
        nearest = next(path for path in (folder, *folder.resolve().parents) if path.exists())
        with tempfile.TemporaryFile(dir=nearest):
            pass
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None


def save(document: Document, folder: Path, name: str, progress: Progress) -> None:
    progress("Drawing", 0)
    write_whole(folder / f"{name}.json", msgspec.json.encode(document))
    write_whole(folder / f"{name}.html", document_report(document).encode())


def write_whole(path: Path, content: bytes) -> None:
    """Whole or not at all. Charts show single rows' values, so only the owner can read the file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".fraudsieve-") as scratch:
            draft = Path(scratch, path.name)
            draft.touch(mode=0o600)
            draft.write_bytes(content)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def byline(data: Dataset, *details: str) -> str:
    first, *others = data.sources or ["a table"]
    source = f"{first} and {len(others)} more" if others else first
    rows = f"{len(data.records):,} rows of {source}"
    return " · ".join([*details, rows, f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"])


def reading_notes(data: Dataset) -> list[str]:
    """What reading the table set aside or had to assume."""
    causes = (data.causes or {}).items()
    return [*data.notes, *(f"Rows set aside, {count:,} in all: {why}." for why, count in causes)]
