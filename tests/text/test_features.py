import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from fraudsieve.schema.errors import InputError
from fraudsieve.text import TextFeatures

TRAINING = pl.Series(["payment rent 5 000 FCFA", "virement urgent 03/02", "merci", None] * 25)
OTHERS = ["PMT loyer 7.500F ou 12 €", "", None, "😀 привет", "9" * 400 + " €", "5 F " * 300_000]
WITHOUT_EXTRA = "import sys; sys.modules['kaldifst'] = None\n"


@pytest.fixture(scope="module", params=[True, False], ids=["grammars", "plain"])
def features(request):
    return TextFeatures.fit("memo", TRAINING, normalize=request.param)


@pytest.fixture(scope="module")
def normalised():
    return TextFeatures.fit("memo", TRAINING)


def encode(features, text):
    row = np.full(len(features.features), 7, np.float32)
    features.encode(text, row)
    return row


def place(features, name):
    return [feature.name for feature in features.features].index(name)


def python(code):
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=environment, check=False
    )


def test_live_and_bulk_agree(features):
    texts = [*OTHERS, *OTHERS[::-1]]
    rows = features.encode_many(pl.Series(texts))
    np.testing.assert_array_equal(rows, [encode(features, text) for text in texts])
    assert rows.dtype == np.float32
    assert not np.isinf(rows).any()
    assert features.encode_many(pl.Series([], dtype=pl.String)).shape == (0, rows.shape[1])


def test_another_process_encodes_alike(features, tmp_path):
    features.save(tmp_path)
    result = python(
        "import json, pathlib, polars; from fraudsieve.text import TextFeatures\n"
        f"features = TextFeatures.load(pathlib.Path({str(tmp_path)!r}))\n"
        f"print(json.dumps(features.encode_many(polars.Series({OTHERS[:4]!a})).tolist()))"
    )
    expected = features.encode_many(pl.Series(OTHERS[:4]))
    np.testing.assert_array_equal(json.loads(result.stdout), expected)


def test_only_the_grammars_make_spellings_and_languages_alike(features):
    rows = [encode(features, text) for text in ("VIRT 7.500F 03/02", "trf XOF 7,500 3 Feb")]
    assert np.array_equal(*rows) == (features.normalizer is not None)


def test_features_count_and_quote(normalised):
    text = "PMT loyer 7.500F ou 12 €"
    row = encode(normalised, text)
    for name, value, words in [
        ("memo.says_payment", 1, "PMT"),
        ("memo.says_urgent", 0, ""),
        ("memo.amount_count", 2, "7.500F, 12 €"),
        ("memo.amount", 7500, "7.500F"),
    ]:
        index = place(normalised, name)
        assert (row[index], normalised.quote(text, index)) == (value, words)
    assert np.isnan(encode(normalised, "merci")[place(normalised, "memo.amount")])


def test_every_feature_that_fires_has_a_quote(features):
    text = "Urgent: PMT inconnu 7.500F tel 07 08 09 10 11 \ud800"
    row = encode(features, text)
    assert [bool(features.quote(text, index)) for index in range(len(row))] == list(row != 0)


@pytest.mark.parametrize("card", ["4539148803436467", "4539 1488 0343 6467"])
@pytest.mark.parametrize("normalize", [True, False])
def test_a_card_number_is_neither_quoted_nor_saved(card, normalize, tmp_path):
    text = f"carte {card} merci"
    features = TextFeatures.fit("memo", pl.Series([text] * 50), normalize=normalize)
    features.save(tmp_path)
    shown = " ".join(features.quote(text, index) for index in range(len(features.features)))
    assert "6467" in shown
    assert "1488" not in shown + (tmp_path / "text.json").read_text()


def test_a_blank_column_fits(features):
    blank = TextFeatures.fit("memo", pl.Series([None, None]), normalize=bool(features.normalizer))
    assert blank.words == []
    assert np.nansum(encode(blank, None)) == 0


def test_a_saved_model_keeps_its_own_rules(normalised, tmp_path):
    normalised.save(tmp_path)
    manifest = tmp_path / "text.json"
    manifest.write_text(manifest.read_text().replace('"pmt"', '"pzt"'))
    loaded = TextFeatures.load(tmp_path)
    assert encode(loaded, "pzt")[place(loaded, "memo.says_payment")] == 1


def test_without_the_extra_plain_text_works_and_a_grammar_model_says_what_to_install(
    normalised, tmp_path
):
    normalised.save(tmp_path)
    result = python(
        WITHOUT_EXTRA + "import pathlib, polars; from fraudsieve.text import TextFeatures\n"
        "texts = polars.Series(['pmt 5 F'])\n"
        "print(TextFeatures.fit('memo', texts).encode_many(texts).sum())\n"
        f"TextFeatures.load(pathlib.Path({str(tmp_path)!r}))"
    )
    assert float(result.stdout) > 0
    assert 'InputError: Normalising text needs the text extra: run pip install ".[text]"' in (
        result.stderr
    )


def test_a_damaged_folder_is_explained(tmp_path):
    with pytest.raises(InputError, match="train again"):
        TextFeatures.load(tmp_path)
