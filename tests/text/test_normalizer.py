import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudsieve.schema.errors import InputError
from fraudsieve.text import Normalizer, Span
from fraudsieve.text.tokens import LIMIT, tokenize

PIECES = [*"0123456789 .,:/-+#$€'()hFkT", "000", "12", "2024", "mars", "feb", "pm", "FCFA", "ref"]
AWKWARD = st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=20).map("".join))


@pytest.fixture(scope="module")
def normalizer():
    return Normalizer()


@pytest.mark.parametrize(
    ("canonical", "spellings"),
    [
        (
            "payment 1500 EUR XXXX-02-03 atm #42",
            ["PMT 1.500,00 € 03/02 ATM#0042", "payment EUR1500 3 Feb atm 42"],
        ),
        ("25000 XOF", ["25 000 FCFA", "25.000F", "XOF 25,000", "25k CFA", "25 mille francs CFA"]),
        ("25000 XOF", ["25\u202f000\u00a0F CFA", "25'000 frs"]),
        ("1234567.89 USD", ["$1,234,567.89", "1 234 567,89 dollars", "USD 1.234.567,89"]),
        ("20.5 EUR", ["20€50", "€20.50", "20,5 euros"]),
        ("0.5 EUR", ["0,500 €", "€.50"]),
        ("20.506 USD", ["$20.506"]),
        ("1436000000 EUR", ["€1.436 billion", "1,436 milliards d’euros"]),
        ("2024-08-01", ["1ᵉʳ août 2024", "1er aou\u0302t 2024", "Aug 1st, 2024", "01AUG24"]),
        ("2024-02-25", ["25/02/24", "02/25/2024", "25.02.2024", "2024/02/25"]),
        ("2024-02-03 14:05:09 UTC", ["2024-02-03T14:05:09Z", "3 févr. 2024 2:05:09 pm GMT"]),
        ("00:30", ["12:30 a.m.", "0h30", "0 h 30 min"]),
        ("+2250708091011", ["+225 07 08 09 10 11", "002250708091011", "(+225) 07-08-09-10-11"]),
        ("virement facture #AB-12", ["VIRT FACT #ab-12", "virement facture ab-12"]),
        ("loyer mars 25500 XOF", ["loyer mars 25 500 F"]),
        ("+2250708091011 500 XOF", ["+225 07 08 09 10 11 500 F"]),
        ("+1500000 XOF", ["+1 500 000 FCFA"]),
        ("facture 5000 XOF", ["facture 5000 FCFA"]),
        ("loyer mars 1500 EUR", ["loyer mars 1500 €", "loyer mars 1500€", "loyer mars 1500 euros"]),
        ("rent May 25 EUR", ["rent May 25 EUR", "rent May 25 €"]),
        ("XXXX-05-05 500 USD", ["May 5 500 USD", "May 5 $500", "May 5 USD 500"]),
        ("2024-05 500 EUR", ["May 2024 EUR 500", "mai 2024 € 500", "mai 2024 500 €"]),
        ("XXXX-03-15 2000 EUR", ["15 mars 2000 €"]),
        ("10:11:12.045 UTC", ["10:11:12.045Z", "T10:11:12,045 GMT"]),
        ("1.25 KWD", ["1.250 KWD", "KWD 1.250"]),
        ("1500000000 USD", ["$1,500 million", "$1.500bn", "$1,500m"]),
        ("1999-03-12", ["12/03/99"]),
    ],
)
def test_spellings_meet(normalizer, canonical, spellings):
    assert {normalizer.normalize(text) for text in spellings} == {canonical}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "  ",
        "31/02/2024",
        "1.2.3 €",
        "2.50 kg",
        "1/2 sac",
        "I may march",
        "😀👍",
        "转账 ٥٠٠",
        "m²",
    ],
)
def test_what_does_not_parse_stays(normalizer, text):
    assert normalizer.normalize(text) == text


def test_spans_give_kind_place_and_value(normalizer):
    assert normalizer.spans("Vir de 2 500 F à 8h") == [
        Span("abbreviation", 0, 3, "virement"),
        Span("amount", 7, 14, "2500 XOF", 2500.0),
        Span("time", 17, 19, "08:00"),
    ]


def test_date_order_decides_only_what_is_ambiguous():
    assert Normalizer(date_order="mdy").normalize("03/02 25/02") == "XXXX-03-02 XXXX-02-25"
    with pytest.raises(InputError, match="dmy or mdy"):
        Normalizer(date_order="ymd")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.integers(1, 10**12),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", ".")]),
    st.sampled_from(["{} €", "EUR {}", "€{}", "{}EUR"]),
)
def test_an_amount_keeps_its_value(normalizer, cents, marks, layout):
    value = Decimal(cents) / 100
    written = f"{value:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})
    (span,) = normalizer.spans(f"voici {layout.format(written)} merci")
    assert Decimal(span.canonical.removesuffix(" EUR")) == value


@settings(derandomize=True, max_examples=600, deadline=None)
@given(AWKWARD)
def test_any_text_gives_ordered_spans_and_keeps_the_rest(normalizer, text):
    spans = normalizer.spans(text)
    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
    assert edges == sorted(edges)
    between = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    assert re.fullmatch(".*".join(map(re.escape, between)), normalizer.normalize(text), re.DOTALL)


@pytest.mark.parametrize("unit", ["1", "1 ", "a1", "12.", "é", "😀", "\ud800", "\0", "5 F "])
def test_a_huge_cell_is_read_only_to_the_limit(normalizer, unit):
    text = unit * 1_000_000
    assert normalizer.normalize(text).endswith(text[LIMIT:])
    assert all(span.end < LIMIT for span in normalizer.spans(text))


def test_an_amount_across_the_limit_is_not_cut(normalizer):
    text = "x" * (LIMIT - 4) + " $1500"
    assert normalizer.normalize(text) == text


@pytest.mark.parametrize(
    ("kind", "text", "canonical"),
    [
        ("date", "5 janveir 2024", "2024-01-05"),
        ("date", "5 juiln", None),  # juin or juil
        ("amount", "2500 dolars", "2500 USD"),
        ("amount", "2500", "2500"),
        ("amount", "deux mille francs", None),
        ("time", "hello", None),
    ],
)
def test_a_proposed_span_is_written_only_by_rule(normalizer, kind, text, canonical):
    assert normalizer.grammar.parse(tokenize(text), Span(kind, 0, len(text))).canonical == canonical


def test_a_further_language_is_a_data_file(normalizer, tmp_path):
    (tmp_path / "es.toml").write_text(
        """
        words.spanish_month = { 2 = ["febrero"] }
        words.short = { recibo = ["rbo"] }
        rules.date = [[1.0, "a_day space 'de' space month:spanish_month"]]
        """
    )
    text = "rbo 3 de febrero"
    assert normalizer.normalize(text) == text
    assert Normalizer(languages=[f"{tmp_path}/es.toml"]).normalize(text) == "recibo XXXX-02-03"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("rules = 3", "language file"),
        ('rules.date = [[1.0, "(digits"]]', "brackets"),
        ('rules.date = [[1.0, "nothing"]]', "'nothing'"),
        ('rules.colour = [[1.0, "word"]]', "'colour'"),
        ('parts.a = ["a"]\nrules.date = [[1.0, "a"]]', "contain itself"),
        ('rules.date = [[-1.0, "word"]]', "language file"),
    ],
)
def test_a_faulty_language_file_is_explained(tmp_path, content, message):
    (tmp_path / "xx.toml").write_text(content)
    with pytest.raises(InputError, match=message):
        Normalizer(languages=[tmp_path / "xx.toml"])


def test_a_rule_that_lacks_a_field_leaves_its_match_alone(tmp_path):
    (tmp_path / "xx.toml").write_text("rules.time = [[1.0, \"minute:sixty 'past'\"]]")
    assert Normalizer(languages=[tmp_path / "xx.toml"]).normalize("10past") == "10past"
