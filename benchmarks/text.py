"""Text fields: written forms, span F1 on French, the time added to a decision, and AP.

    python -m benchmarks.text [--data DIR] [--only forms tagging latency ap] [--student DIR]

`tagging` downloads multilingual BERT and trains a student into `--student`, which `latency` and
`ap` use if it is there. `forms` needs DIR/written_forms, NVIDIA NeMo's test cases.
"""

import argparse
import itertools
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import HashingVectorizer

import fraudsieve
from benchmarks.text_tagging import french, print_f1, taggers
from fraudsieve.simulate import simulate
from fraudsieve.text import Normalizer, TextFeatures, train_student

KIND_OF_FILE = {"date": "date", "money": "amount", "telephone": "phone", "time": "time"}
CARRIERS = {
    "en": ["they wrote {} on the slip", "Please check {} before you sign."],
    "fr": ["il a noté {} sur le papier", "Merci de vérifier {} avant de signer."],
}
"""Sentences that give no hint of a form's kind."""
PARTS = ["forms", "tagging", "latency", "ap"]


def written_forms(data: Path) -> None:
    """A form is right if one span of its file's kind holds all its digits, in every sentence."""
    normalizer = Normalizer()
    results: list[tuple[str, str, bool, list[str]]] = []
    for path in sorted((data / "written_forms").glob("*.txt")):
        language, topic = path.stem.split("_")
        for line in path.read_text(encoding="utf-8").splitlines():
            form = line.partition("~")[2]
            if digits := [at for at, char in enumerate(form) if char.isdigit()]:
                found = []
                for carrier in CARRIERS[language]:
                    first, last = (carrier.index("{") + at for at in (digits[0], digits[-1]))
                    spans = normalizer.spans(carrier.format(form))
                    holding = (
                        span.kind for span in spans if span.start <= first <= last < span.end
                    )
                    found.append(next(holding, "nothing"))
                results.append((path.stem, form, set(found) == {KIND_OF_FILE[topic]}, found))
    for file, group in itertools.groupby(results, key=lambda result: result[0]):
        forms = list(group)
        misses = [f"{form} ({found[0]})" for _, form, right, found in forms if not right]
        print(f"{file:13} {len(forms) - len(misses):3}/{len(forms):<3}", "; ".join(misses))
    numeric = [
        right
        for file, form, right, _ in results
        if not (file.endswith("telephone") and any(map(str.isalpha, form)))
    ]
    for name, rights in [
        ("every form with a digit", [right for _, _, right, _ in results]),
        ("numeric forms (less the telephone files' codes with letters)", numeric),
    ]:
        print(f"{name}: {sum(rights)}/{len(rights)} = {np.mean(rights):.1%}")


def tagging(student: Path) -> None:
    unlabelled = french("unlabelled", ["common", "common", "common", "rare"], 8000)
    seconds: dict[str, float] = defaultdict(float)
    clock = start = time.perf_counter()

    def timed(stage: str, share: float) -> None:
        nonlocal clock
        seconds[stage] += time.perf_counter() - clock
        clock = time.perf_counter()

    teacher = train_student([sentence.text for sentence in unlabelled], student, progress=timed)
    stages = ", ".join(f"{stage.lower()} {spent:.0f} s" for stage, spent in seconds.items())
    print(f"trained in {time.perf_counter() - start:.0f} s: {stages}")
    print_f1(taggers(teacher, student), "test", 400)


def latency(student: Path | None) -> None:
    """Each string is 80 characters of joined sentences, and is timed on its first reading."""
    sentences = [sentence.text for sentence in french("test", ["common", "rare"], 8000, 0.1)]
    strings = [" ".join(sentences[at : at + 4])[:80] for at in range(0, len(sentences), 4)]
    seen, fresh = pl.Series(strings[:500]), list(dict.fromkeys(strings[500:]))
    peer = HashingVectorizer(n_features=128, ngram_range=(1, 2))
    _time("scikit-learn HashingVectorizer (no normalising)", lambda s: peer.transform([s]), fresh)
    variants = [("plain n-grams", None, False), ("grammars", None, True)]
    for name, folder, normalize in variants + [("grammars and student", student, True)] * bool(
        student
    ):
        features = TextFeatures.fit("memo", seen, folder, normalize)
        row = np.empty(len(features.features), np.float32)
        # Each variant reads the strings turned by another step, so no shape is in a cache.
        fresh = [text[7:] + text[:7] for text in fresh]
        _time(name, lambda text, encode=features.encode, row=row: encode(text, row), fresh)


def _time(name: str, encode, strings: list[str]) -> None:
    times = []
    for text in strings:
        start = time.perf_counter()
        encode(text)
        times.append(1000 * (time.perf_counter() - start))
    median, slow = np.percentile(times, [50, 99])
    print(f"{name:48} median {median:.3f} ms, 99th percentile {slow:.3f} ms")


def average_precision(student: Path | None, rows: int, seeds: int) -> None:
    variants = {"no text": {"drop": ["memo"]}, "raw text": {"text": ["memo"], "plain_text": True}}
    variants["grammars"] = {"text": ["memo"]}
    if student:
        variants["grammars and student"] = {"text": ["memo"], "text_model": student}
    wallets = [simulate(rows, seed) for seed in range(seeds)]
    for name, options in variants.items():
        tests = [fraudsieve.train(wallet, label="label", **options).test for wallet in wallets]
        scores = [test.average_precision.value for test in tests]
        print(f"{name:22} mean AP {np.mean(scores):.3f}  by seed", *(f"{ap:.3f}" for ap in scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--student", type=Path, default=Path("dist/student"))
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if "forms" in options.only and options.data:
        written_forms(options.data)
    if "tagging" in options.only:
        tagging(options.student)
    student = options.student if options.student.exists() else None
    if "latency" in options.only:
        latency(student)
    if "ap" in options.only:
        average_precision(student, options.rows, options.seeds)


if __name__ == "__main__":
    main()
