"""A model as one zip of its directory, without its history or its pages for people."""

import io
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

from fraudsieve.model.model import Model, load


def pack(model: Model) -> bytes:
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        replace(model, history=model.history.clear(), report=str, set_aside=None).save(folder)
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for path in folder.rglob("*"):
                archive.write(path, path.relative_to(folder))
    return packed.getvalue()


def unpack(packed: bytes) -> Model:
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(io.BytesIO(packed)) as archive:
        archive.extractall(scratch)
        return load(scratch)
