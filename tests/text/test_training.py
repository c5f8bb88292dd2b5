import random
import shutil
import string
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.progress import silent
from fraudsieve.text import Normalizer, TextFeatures, train_student
from fraudsieve.text.distillation import RAMP, StudentNetwork, distil, weights
from fraudsieve.text.lessons import from_grammar, from_labels, vet
from fraudsieve.text.spans import KINDS, OUTSIDE, TAGS, from_tags, to_tags
from fraudsieve.text.student import Clues
from fraudsieve.text.teacher import Teacher
from fraudsieve.text.templates import ENGLISH, generate, read_slots
from fraudsieve.text.tokens import tokenize
from fraudsieve.text.training import Effort

TEXTS = [
    *(f"loyer du {day} {month} merci" for day in range(1, 29) for month in ("janvier", "octobre")),
    *(f"envoi de {number}00 francs à Awa" for number in range(1, 60)),
    *("😀", "\u200b", "\ud800", "a " * 500_000, "", None),
]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A BERT with random weights that reads one character at a time."""
    folder = tmp_path_factory.mktemp("encoder")
    characters = string.ascii_lowercase + string.digits + string.punctuation
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    pieces += [f"##{character}" for character in characters]
    BertTokenizer({piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(pieces), num_hidden_layers=3, **sizes)).save_pretrained(
        folder
    )
    return str(folder)


@pytest.fixture(scope="module")
def student(encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "student"
    train_student(TEXTS, out, encoder=encoder, effort=Effort(sentences=480, steps=150))
    return out


def test_generated_labels_survive_tagging():
    for sentence in generate(read_slots(ENGLISH), 300, random.Random(0)):
        tokens = tokenize(sentence.text)
        assert from_tags(tokens, to_tags(tokens, sentence.spans)) == sentence.spans


def test_trust_passes_from_rules_to_teacher():
    assert [weights(RAMP * share) for share in (0, 0.5, 1.5)] == [(1, 0), (0.75, 0.25), (0.1, 1)]


def test_the_teacher_learns_and_its_lower_layers_stay(encoder):
    rng = random.Random(0)
    lessons = [from_labels(sentence) for sentence in generate(read_slots(ENGLISH), 600, rng)]
    tokens = [lesson.tokens for lesson in lessons[:100]]
    tags = torch.cat([lesson.tags for lesson in lessons[:100]])
    teacher = Teacher(encoder)

    def loss():
        return -torch.cat(teacher.label(tokens, silent))[range(len(tags)), tags].log().mean()

    before, start = loss(), {name: value.clone() for name, value in teacher.state_dict().items()}
    teacher.learn(lessons, rng, silent)
    moved = " ".join(n for n, value in teacher.state_dict().items() if not value.equal(start[n]))
    assert loss() < before - 0.2
    assert "layer.2." in moved
    assert "layer.1." not in moved
    assert "embeddings" not in moved


def test_the_student_follows_the_teacher_only_where_rules_are_silent_and_it_is_plausible():
    grammar = Normalizer().grammar
    lesson, clues = from_grammar("12 pmt Abidjan", grammar), Clues(grammar.alphabet)
    time, abbreviation = (1 + 2 * KINDS.index(kind) for kind in ("time", "abbreviation"))
    opinion = vet(lesson, torch.eye(TAGS)[[time] * 3], grammar)
    network = distil([lesson], [opinion], clues, 80, random.Random(0), silent).eval()
    logits = network(torch.from_numpy(clues.of_text(lesson.tokens.spaced()))[None])
    assert logits.argmax(2).tolist() == [[time, abbreviation, OUTSIDE]]


def test_padding_and_training_mode_do_not_change_logits():
    network = StudentNetwork()
    network.dropout.p = 0
    clues = torch.randint(0, 50, (1, 9, 24)).index_fill(2, torch.tensor([0]), 1)
    padded = torch.cat([clues, torch.zeros_like(clues)], dim=1)
    torch.testing.assert_close(network.train()(padded)[:, :9], network.eval()(clues))


def test_the_student_finds_what_a_typo_hides_from_the_grammars(student):
    text = "loyer du 12 janiver merci"
    assert Normalizer().normalize(text) == text
    assert Normalizer(student).normalize(text) == "loyer du XXXX-01-12 merci"


def test_the_student_undoes_no_rewriting_and_survives_any_text(student):
    grammars, both = Normalizer(), Normalizer(student)
    english = [sentence.text for sentence in generate(read_slots(ENGLISH), 200, random.Random(1))]
    for text in [*english, *filter(None, TEXTS), " ", "x"]:
        spans = both.spans(text)
        edges = [edge for span in spans for edge in (span.start, span.end)]
        assert edges == sorted(edges)
        for old in grammars.spans(text):
            if old.canonical and old.kind != "currency":
                (new,) = (span for span in spans if span.start <= old.start < old.end <= span.end)
                assert (new.kind, bool(new.canonical)) == (old.kind, True)


def test_features_carry_their_student_and_serve_without_pytorch(student, tmp_path):
    texts = pl.Series(["loyer du 12 janiver merci"])
    source = shutil.copytree(student, tmp_path / "source")
    features = TextFeatures.fit("memo", texts, source)
    shutil.rmtree(source)
    features.save(tmp_path / "model")
    dates = [feature.name for feature in features.features].index("memo.date_count")
    code = (
        "import pathlib, sys, polars; from fraudsieve.text import TextFeatures\n"
        f"features = TextFeatures.load(pathlib.Path({str(tmp_path / 'model')!r}))\n"
        f"print(features.encode_many(polars.Series({texts.to_list()}))[0, {dates}])\n"
        "print(*{'torch', 'transformers', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1.0"]
    assert np.all(TextFeatures.fit("memo", texts).encode_many(texts)[:, dates] == 0)


def test_failed_training_keeps_the_earlier_student(student, tmp_path):
    out = shutil.copytree(student, tmp_path / "student")
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="encoder"):
        train_student(TEXTS, out, encoder=str(tmp_path / "empty"))
    assert Normalizer(out).student.files == Normalizer(student).student.files
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "student"]


def test_bad_input_is_refused_before_training(encoder, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for texts, out, message in [
        ([None, " "], tmp_path / "new", "no text"),
        (TEXTS, tmp_path, "not a student's"),
        (TEXTS, tmp_path / "notes.txt", "cannot be written"),
    ]:
        with pytest.raises(InputError, match=message):
            train_student(texts, out, encoder=encoder)


def test_a_folder_that_is_no_student_is_explained(student, tmp_path):
    with pytest.raises(InputError, match="does not hold a student"):
        Normalizer(tmp_path)
    manifest = shutil.copytree(student, tmp_path / "later") / "student.json"
    manifest.write_text(manifest.read_text().replace('"format":1', '"format":2'))
    with pytest.raises(InputError, match="format 2"):
        Normalizer(manifest.parent)
