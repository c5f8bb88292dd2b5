"""From a user's unlabelled text to a student's folder."""

import random
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import Progress, silent
from fraudsieve.text import extra
from fraudsieve.text.normalizer import Normalizer
from fraudsieve.text.templates import ENGLISH, generate, read_slots

if TYPE_CHECKING:
    from fraudsieve.text.teacher import Teacher

ENCODER = "google-bert/bert-base-multilingual-cased"
LONGEST = 200
"""The characters of each text that training reads."""


class Effort(msgspec.Struct, frozen=True):
    """Generated sentences for the teacher, the most of the user's texts, the student's steps."""

    sentences: int = 3200
    texts: int = 4000
    steps: int = 1500


def train_student(
    texts: Iterable[str | None],
    out: Path,
    *,
    encoder: str = ENCODER,
    seed: int = 0,
    languages: Sequence[Path] = (),
    effort: Effort = Effort(),  # noqa: B008 (it is frozen)
    progress: Progress = silent,
) -> "Teacher":
    """Train a teacher on generated English and the grammars' tags, then a student on `texts`.

    `encoder` is a name on the Hugging Face hub or a folder; only a multilingual one carries over to
    other languages. `out` must be new, empty or an earlier student, and changes only on success.
    The teacher is returned for comparison, and is not saved.
    """
    extra.require(extra.TRAINING, "Training a text model")
    import torch

    from fraudsieve.text import distillation, lessons, student
    from fraudsieve.text.teacher import Teacher

    out = Path(out)
    rng = random.Random(seed)
    distinct = sorted({text[:LONGEST] for text in texts if text and text[:LONGEST].strip()})
    if not distinct:
        raise InputError("There is no text to learn from: choose a column that is not blank.")
    grammar = Normalizer(languages=languages).grammar
    chosen = rng.sample(distinct, min(len(distinct), effort.texts))
    own = [lessons.from_grammar(text, grammar) for text in chosen]
    files = (student.NETWORK, student.MANIFEST)

    with _staging(out, files) as staging, torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        generated = generate(read_slots(ENGLISH), effort.sentences, rng)
        english = [lessons.from_labels(sentence) for sentence in generated]
        teacher = Teacher(encoder)
        teacher.learn(english + own[: effort.sentences // 4], rng, progress)
        labels = teacher.label([lesson.tokens for lesson in own], progress)
        opinions = [lessons.vet(*pair, grammar) for pair in zip(own, labels, strict=True)]
        # The English sentences keep every kind of span in view, however few the user's text has.
        opinions += [lesson.possible for lesson in english]
        clues = student.Clues(grammar.alphabet)
        network = distillation.distil(own + english, opinions, clues, effort.steps, rng, progress)

        built = Path(staging) / "new"
        built.mkdir(mode=0o700)
        network.export(built / student.NETWORK)
        manifest = student.Manifest(student.FORMAT, str(encoder), len(own), seed)
        (built / student.MANIFEST).write_bytes(msgspec.json.encode(manifest))
        if out.exists():
            for name in files:
                (built / name).replace(out / name)
        else:
            built.rename(out)
    return teacher


def _staging(out: Path, files: tuple[str, ...]) -> tempfile.TemporaryDirectory[str]:
    """A folder beside `out`, made before training so that a bad path fails at once."""
    try:
        if out.exists() and any(path.name not in files for path in out.iterdir()):
            raise InputError(f"{out} holds files that are not a student's: choose a new folder.")
        out.resolve().parent.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix=".student-", dir=out.resolve().parent)
    except OSError as error:
        raise InputError(
            f"{out} cannot be written ({error.strerror}): choose another folder."
        ) from error
