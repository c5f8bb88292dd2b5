"""Serving a trained student with ONNX Runtime, and the folder that holds one."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import starmap
from pathlib import Path
from zlib import crc32

import msgspec
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from fraudsieve.schema.errors import InputError
from fraudsieve.text.grammar import Grammar
from fraudsieve.text.spans import Span, from_tags
from fraudsieve.text.tokens import Tokens, is_number, utf8
from fraudsieve.text.transducers import Alphabet

FORMAT = 1
MANIFEST, NETWORK = "student.json", "student.onnx"
BUCKETS = 1 << 14
"""Rows of the student's table of clues. Row 0 is padding."""
SLOTS = 24
"""The most clues to one token."""


class Manifest(msgspec.Struct, frozen=True):
    """`texts` is how many distinct unlabelled texts the student learnt from."""

    format: int
    encoder: str
    texts: int
    seed: int


class Clues:
    """What the student sees of a token, as hashes: its letters in threes, so that a misspelt word
    keeps most of its clues, and the tables of the grammars that it is in."""

    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        self._of_token = lru_cache(maxsize=1 << 14)(self._hash)

    def of_text(self, words: Iterable[tuple[str, bool]]) -> NDArray[np.int64]:
        """Shape (words, SLOTS), from what `Tokens.spaced` gives."""
        return np.array(list(starmap(self._of_token, words)), np.int64).reshape(-1, SLOTS)

    def _hash(self, key: str, spaced: bool) -> NDArray[np.int64]:
        clues = [f"spaced {spaced}", *(f"in {name}" for name in self._alphabet.terminals(key))]
        if is_number(key):
            clues += [f"length {len(key)}", f"zeros {len(key) - len(key.rstrip('0'))}"]
        else:
            marked = f"<{key[:SLOTS]}>"
            clues += [marked, *(marked[at : at + 3] for at in range(len(marked) - 2))]
        hashes = [1 + crc32(utf8(clue)) % (BUCKETS - 1) for clue in clues[:SLOTS]]
        return np.array(hashes + [0] * (SLOTS - len(hashes)), np.int64)


class Student:
    """A folder of two files, read once: `files` holds them, so that they can be saved again."""

    def __init__(self, folder: Path, grammar: Grammar) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self.files = {name: (folder / name).read_bytes() for name in (MANIFEST, NETWORK)}
            self.manifest = msgspec.json.decode(self.files[MANIFEST], type=Manifest)
            self._session = onnxruntime.InferenceSession(self.files[NETWORK], options)
        except Exception as error:  # ONNX Runtime's errors have no narrower common class
            raise InputError(
                f"{folder} does not hold a student: give a folder written by fraudsieve text train."
            ) from error
        if self.manifest.format != FORMAT:
            raise InputError(
                f"The student in {folder} has format {self.manifest.format} and this version reads "
                f"format {FORMAT}: train it again."
            )
        self._grammar = grammar
        self._clues = Clues(grammar.alphabet)

    def spans(self, tokens: Tokens) -> list[Span]:
        """Kinds and places only: the student writes nothing."""
        clues = self._clues.of_text(tokens.spaced())
        if not len(clues):
            return []
        (logits,) = self._session.run(None, {"clues": clues[np.newaxis]})
        spans = from_tags(tokens, logits[0].argmax(axis=1).tolist())
        return [span for span in spans if self._grammar.plausible(tokens, span)]
