"""What customers and terminals write beside a transaction, in French or English.

What is said depends on the story. How it is spelt depends on the device, and late in the period an
update gives most devices a spelling that no earlier row has.
"""

import re
from typing import Final, NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator

from fraudsieve.schema.arrays import Ints

FRENCH_SHARE: Final = 0.7
TELLING_SHARE: Final = 0.6
"""How often a story's row speaks of that story. The other rows say ordinary things."""
ECHO_SHARE: Final = 0.04
"""How often any row happens to say what some story would."""
BLANK_SHARE: Final = 0.2
UPDATE_AT: Final = 0.85
"""The share of the rows that precede the update."""
UPDATED_SHARE: Final = 0.8

PHRASES: Final = {
    "payment": [
        ("[payment] [invoice] {code}", "[payment] [invoice] {code}"),
        ("courses {amount}", "groceries {amount}"),
        ("[payment] courant {date}", "[payment] electricity {date}"),
        ("[payment] taxi {time}", "[payment] taxi {time}"),
    ],
    "withdrawal": [
        ("[withdrawal] {amount}", "[withdrawal] {amount}"),
        ("[withdrawal] pour le marché", "[withdrawal] for the market"),
        ("[withdrawal] {date} {time}", "[withdrawal] {date} {time}"),
    ],
    "transfer": [
        ("[transfer] loyer {date}", "[transfer] rent {date}"),
        ("{amount} pour maman", "{amount} for mum"),
        ("merci pour hier", "thanks for yesterday"),
        ("[transfer] {amount}", "[transfer] {amount}"),
    ],
    "deposit": [
        ("[deposit] {amount} {date}", "[deposit] {amount} {date}"),
        ("[deposit] recette du jour", "[deposit] takings"),
    ],
    "account_takeover": [
        ("[transfer] [balance] {amount}", "[transfer] [balance] {amount}"),
        ("[transfer] urgent {phone}", "[transfer] urgent {phone}"),
    ],
    "mule_fan_in": [
        ("[refund] {amount} {phone}", "[refund] {amount} {phone}"),
        ("[refund] erreur {date}", "[refund] mistake {date}"),
        ("frais du lot {amount}", "prize fee {amount}"),
    ],
    "card_testing": [
        ("[card] {code} {amount}", "[card] {code} {amount}"),
        ("[payment] [card] {time}", "[payment] [card] {time}"),
    ],
    "compromised_agent": [
        ("[withdrawal] [account] {code}", "[withdrawal] [account] {code}"),
        ("[withdrawal] {amount} {phone}", "[withdrawal] {amount} {phone}"),
    ],
    "phone_malware": [("[payment] recharge {code}", "[payment] voucher {code}")],
    "savings_group": [("tontine {date} {amount}", "savings club {date} {amount}")],
    "big_purchase": [
        ("scolarité [invoice] {code}", "school fees [invoice] {code}"),
        ("[balance] moto {amount}", "[balance] motorbike {amount}"),
    ],
}
"""French and English phrases for each type of transaction, then for each story that has its own."""
ORDINARY: Final = 4
"""How many of the topics above are types of transaction."""

WORDS: Final = {
    "payment": ("paiement paiemt rglt pmnt règlt", "payment pmt pymt pymnt paymt"),
    "transfer": ("virement vir virt vrt trsft", "transfer trf tfr xfer trnsfr"),
    "withdrawal": ("retrait ret retrait retr rtrait", "withdrawal wdl w/d wdrl wthdrwl"),
    "deposit": ("dépôt dép dépôt verst vrsmt", "deposit dep dep dpst depst"),
    "refund": ("remboursement remb remb rbt rembt", "refund rfnd rfnd rfd refnd"),
    "invoice": ("facture fact fact fctr fre", "invoice inv inv invc invce"),
    "account": ("compte cpte cpte cpt cmpte", "account acct acct a/c acc"),
    "balance": ("solde solde solde sld slde", "balance bal bal blnc balnce"),
    "card": ("carte cb cb crte crt", "card card crd cd kard"),
}
"""Each word as each of SPELLINGS writes it, in French and in English."""


class Spelling(NamedTuple):
    """One kind of device. `date` and `time` are strftime formats, and `{}` is a number's place."""

    capitals: bool
    thousands: str
    amount: str
    date: str
    time: str
    phone: str
    between_pairs: str
    code: str


SPELLINGS: Final = (
    Spelling(False, " ", "{} FCFA", "%d/%m/%Y", "%H:%M", "{}", " ", "n° {}"),
    Spelling(True, "", "{}F", "%d/%m", "%H:%M", "{}", "", "#{}"),
    Spelling(False, ",", "XOF {}", "%Y-%m-%d", "%H:%M:%S", "+225 {}", " ", "ref {}"),
    Spelling(True, ".", "{},00 CFA", "%d.%m.%y", "%Hh%M", "{}", ".", "TX{}"),
    Spelling(False, "'", "{} frs", "%d-%m-%Y", "%H h %M", "(+225) {}", "-", "id:{}"),
)
EARLY: Final = 3
"""How many of the spellings exist before the update."""


def write_memos(rows: pl.DataFrame, rng: Generator) -> pl.Series:
    """A memo or null for each row of an export that is in time order and still has `story`."""
    count = len(rows)
    users = _numbered(rows["user_id"])
    devices = _numbered(rows["device_id"].fill_null(rows["user_id"]))
    english = (rng.random(count) >= FRENCH_SHARE)[users]
    updated = (rng.random(count) < UPDATED_SHARE)[devices] & (np.arange(count) >= UPDATE_AT * count)
    spelling = np.where(
        updated,
        rng.integers(EARLY, len(SPELLINGS), count)[devices],
        rng.integers(0, EARLY, count)[devices],
    )
    drafts = rows.select("timestamp", "amount").with_columns(
        phrase=2 * _phrases(rows, rng) + english,
        spelling=spelling,
        code=rng.integers(1000, 1_000_000, count),
        phone=rng.integers(100_000_000, 800_000_000, count),
        blank=rng.random(count) < BLANK_SHARE,
    )
    numbered = drafts.with_row_index().lazy()
    memos = pl.concat(
        numbered.filter(spelling=index).select("index", memo=_memo(index))
        for index in range(len(SPELLINGS))
    )
    return memos.sort("index").collect()["memo"]


def _numbered(ids: pl.Series) -> Ints:
    return ids.rank("dense").to_numpy().astype(np.int64) - 1


def _phrases(rows: pl.DataFrame, rng: Generator) -> Ints:
    """For each row, a place in the list of all PHRASES."""
    count = len(rows)
    topics = {name: index for index, name in enumerate(PHRASES)}
    ordinary = rows["transaction_type"].replace_strict(topics).to_numpy()
    own = rows["story"].replace_strict(topics, default=-1).to_numpy()
    topic = np.where((own >= 0) & (rng.random(count) < TELLING_SHARE), own, ordinary)
    echo = rng.integers(ORDINARY, len(topics), count)
    topic = np.where(rng.random(count) < ECHO_SHARE, echo, topic)
    sizes = np.array([len(phrases) for phrases in PHRASES.values()])
    return np.asarray((sizes.cumsum() - sizes)[topic] + rng.integers(0, sizes[topic]))


def _memo(index: int) -> pl.Expr:
    """The finished memo of rows from devices with the spelling at this index."""
    spelling = SPELLINGS[index]
    templates = [
        _spell(phrase, language, index)
        for phrases in PHRASES.values()
        for pair in phrases
        for language, phrase in enumerate(pair)
    ]
    backwards = pl.col("amount").cast(pl.String).str.reverse()
    grouped = backwards.str.replace_all(r"(\d{3})\B", "${1}" + spelling.thousands).str.reverse()
    digits = pl.col("phone").cast(pl.String).str.zfill(10)
    pairs = [digits.str.slice(start, 2) for start in range(0, 10, 2)]
    fields = {
        "{amount}": pl.format(spelling.amount, grouped),
        "{date}": pl.col("timestamp").dt.strftime(spelling.date),
        "{time}": pl.col("timestamp").dt.strftime(spelling.time),
        "{phone}": pl.format(
            spelling.phone, pl.concat_str(pairs, separator=spelling.between_pairs)
        ),
        "{code}": pl.format(spelling.code, "code"),
    }
    memo = pl.lit(pl.Series(templates)).gather("phrase")
    for slot, field in fields.items():
        memo = memo.str.replace(slot, field, literal=True)
    return pl.when(~pl.col("blank")).then(memo.str.to_uppercase() if spelling.capitals else memo)


def _spell(phrase: str, language: int, spelling: int) -> str:
    return re.sub(r"\[(\w+)\]", lambda word: WORDS[word[1]][language].split()[spelling], phrase)
