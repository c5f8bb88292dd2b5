"""The model directory: plain data, with a format version and a checksum for each file.

manifest.json     the format version and the checksums
model.json        the spec, the features, calibration, thresholds, card and test figures
scorer/           the fitted model
text/             what each text column needs, if there are any
history.parquet   the training table's recent records
spec.toml, report.html, set_aside.csv     for people; editing them changes nothing
"""

import hashlib
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import polars as pl

from fraudsieve.features.featurizer import Featurizer
from fraudsieve.features.texts import load_texts, save_texts
from fraudsieve.model.description import Description
from fraudsieve.model.judge import Judge
from fraudsieve.schema.errors import InputError
from fraudsieve.scorers.storage import load_scorer
from fraudsieve.tables import write

if TYPE_CHECKING:
    from fraudsieve.model.model import Model

FORMAT = 1
MANIFEST, REPORT, SPEC, SET_ASIDE = "manifest.json", "report.html", "spec.toml", "set_aside.csv"
_MODEL, _SCORER, _TEXT, _HISTORY = "model.json", "scorer", "text", "history.parquet"
_OURS = {MANIFEST, REPORT, SPEC, SET_ASIDE, _MODEL, _SCORER, _TEXT, _HISTORY}


class Manifest(msgspec.Struct):
    fraudsieve_model_format: int
    sha256: dict[str, str] = {}


def check_destination(folder: Path) -> None:
    """Refuse a place where saving would fail, or would overwrite something other than a model."""
    try:
        occupied = folder.exists() and any(path.name in _OURS - {SPEC} for path in folder.iterdir())
        if occupied and b"fraudsieve_model_format" not in _text_of(folder / MANIFEST):
            raise InputError(f"{folder} holds other files and no model; choose another folder.")
        nearest = next(parent for parent in folder.resolve().parents if parent.exists())
        with tempfile.TemporaryDirectory(dir=nearest, prefix=".fraudsieve-"):
            pass
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None


def is_model_file(path: Path) -> bool:
    return path.name in _OURS and (path.parent / MANIFEST).is_file()


def _text_of(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def save(model: "Model", folder: Path) -> None:
    """Other files in the folder, such as a ledger, stay where they are."""
    check_destination(folder)
    target = folder.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".fraudsieve-") as scratch:
            draft = Path(scratch, "new")
            _write(model, draft)
            if target.exists():
                _swap(draft, target, Path(scratch, "old"))
            else:
                draft.rename(target)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{folder} cannot be written: {error}.") from None


def _write(model: "Model", folder: Path) -> None:
    folder.mkdir(mode=0o700)
    description = msgspec.structs.replace(model.description, version=model.version)
    (folder / _MODEL).write_bytes(msgspec.json.encode(description))
    (folder / _SCORER).mkdir()
    model.judge.scorer.save(folder / _SCORER)
    save_texts(model.judge.featurizer.texts, folder / _TEXT)
    model.history.write_parquet(folder / _HISTORY)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    sums = {path.relative_to(folder).as_posix(): _checksum(path) for path in files}
    (folder / MANIFEST).write_bytes(
        msgspec.json.format(msgspec.json.encode(Manifest(FORMAT, sums)))
    )
    (folder / SPEC).write_bytes(model.spec.to_toml())
    (folder / REPORT).write_text(model.report(), encoding="utf-8")
    if model.set_aside is not None:
        write(model.set_aside, folder / SET_ASIDE)
    for path in folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)


def _swap(draft: Path, target: Path, old: Path) -> None:
    """Move the old model's files out and the new ones in, and undo that if any move fails."""
    old.mkdir()
    moves = [(target / name, old / name) for name in _OURS if (target / name).exists()]
    moves += [(path, target / path.name) for path in draft.iterdir()]
    done = []
    try:
        for source, destination in moves:
            shutil.move(source, destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            shutil.move(destination, source)
        raise


def load(folder: Path) -> tuple[Description, Judge, pl.DataFrame, Callable[[], str]]:
    _verify(folder)
    saved = msgspec.json.decode((folder / _MODEL).read_bytes(), type=Description)
    featurizer = Featurizer(saved.spec, saved.plan, load_texts(saved.plan, folder / _TEXT))
    scorer = load_scorer(saved.scorer, folder / _SCORER)
    history = pl.read_parquet((folder / _HISTORY).read_bytes())
    judge = Judge(featurizer, scorer, saved.calibration, saved.policy)
    return saved, judge, history, _text_of(folder / REPORT).decode


def _verify(folder: Path) -> None:
    again = "restore it from a copy, or train again"
    try:
        if not (folder / MANIFEST).is_file():
            found = f"has no {MANIFEST}" if folder.exists() else "does not exist"
            raise InputError(f"{folder} {found}; name a model directory that train has written.")
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
        if manifest.fraudsieve_model_format > FORMAT:
            raise InputError(
                f"{folder} has model format {manifest.fraudsieve_model_format}, and this "
                f"fraudsieve reads up to {FORMAT}; upgrade fraudsieve."
            )
        for name in manifest.sha256.keys() | {_MODEL, _HISTORY}:
            if not (folder / name).is_file() or _checksum(folder / name) != manifest.sha256.get(
                name
            ):
                raise InputError(f"{folder / name} is missing or damaged; {again}.")
    except msgspec.DecodeError:
        raise InputError(f"{folder / MANIFEST} is damaged; {again}.") from None
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from None


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
