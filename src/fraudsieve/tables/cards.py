"""Full card numbers become tokens, keyed by a secret that no model or ledger holds."""

import hmac
import os
import re
import secrets
import tempfile
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from fraudsieve.schema.errors import InputError
from fraudsieve.schema.spec import Spec

SECRET_VARIABLE = "FRAUDSIEVE_SECRET"
SHORTEST, LONGEST = 13, 19
SMALLEST = 10 ** (SHORTEST - 1)
DIGIT_RUN = rf"[0-9](?:[ \u00a0-]?[0-9]){{{SHORTEST - 1},}}"
"""Matches wherever a card number might be, in Python and in Polars alike."""
TOKEN = r"card-[0-9]{4}-[a-p]{16}"
TOKEN_LENGTH = 26

_RUN = re.compile(DIGIT_RUN)
_HASH = re.compile(r"(?=.*[a-f])(?:0x)?[0-9a-f-]{32,}", re.IGNORECASE).fullmatch
_GROUP = re.compile(r"[0-9]+")
_FRACTION = re.compile(r"[0-9]\.")
# Airlines, then the ranges of the other networks. Epochs and dated references start otherwise.
_ISSUED = re.compile(r"1[0-35-9].{13}$|1800.{11}$|2131.{11}$|2[2-7].{14}|[3-6]|8[12].{14}|9792")
_DOUBLED = str.maketrans("0123456789", "0246813579")
_LETTERS = str.maketrans("0123456789abcdef", "abcdefghijklmnop")


def is_card(digits: str) -> bool:
    """Whether a string of digits has a card's length, prefix and Luhn check digit."""
    if not (SHORTEST <= len(digits) <= LONGEST and _ISSUED.match(digits)):
        return False
    weighted = digits[::-2] + digits[-2::-2].translate(_DOUBLED)
    return (sum(weighted.encode()) - ord("0") * len(digits)) % 10 == 0


def mask_text(text: str) -> str:
    """The text with a token, such as card-1111-kdpbemaofhcgnilj, for each card number in it."""
    if len(text) < SHORTEST or not _RUN.search(text) or _HASH(text):
        return text
    return _RUN.sub(_mask_run, text)


def mask_cards(value: Any) -> Any:
    """A JSON-like value with every full card number in it, at any depth, made a token."""
    try:
        return _masked(value)
    except RecursionError:
        raise InputError("A field is nested too deeply; send it flatter.") from None


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        # As a key is read: wide digits, thin spaces and doubled spaces do not hide a card.
        plain = " ".join(unicodedata.normalize("NFKC", value).split())
        return value if (masked := mask_text(plain)) == plain else masked
    if isinstance(value, int | float):
        if SMALLEST <= value < 10**LONGEST and value % 1 == 0 and is_card(str(int(value))):
            return _token(str(int(value)))
        return value
    if isinstance(value, Mapping):
        return {_masked(name): _masked(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(inner) for inner in value]
    return value


def fingerprint() -> str:
    return hmac.digest(_secret(), b"fingerprint", "sha256")[:8].hex()


def check_secret(spec: Spec) -> None:
    """Under another secret every card would look new, and lose its history."""
    if spec.secret_fingerprint and spec.secret_fingerprint != fingerprint():
        raise InputError(
            "This model's card numbers were made tokens with another secret; set "
            f"{SECRET_VARIABLE} to the secret used in training, or copy its file to {_file()}."
        )


def _mask_run(run: re.Match[str]) -> str:
    """A run may hold more than the card, as in `4111 1111 1111 1111 12 27`: try each stretch."""
    text, start = run[0], run.start()
    if text.isdigit() and start > 1 and _FRACTION.match(run.string, start - 2):
        return text
    groups = list(_GROUP.finditer(text))
    pieces, done = [], 0
    for index, first in enumerate(groups):
        if first.start() < done:
            continue
        digits = ""
        for last in groups[index : index + LONGEST]:
            digits += last[0]
            if is_card(digits):
                pieces += [text[done : first.start()], _token(digits)]
                done = last.end()
                break
            if len(last[0]) < 4 or len(digits) >= LONGEST:
                break
    return "".join(pieces) + text[done:]


def _token(digits: str) -> str:
    digest = hmac.digest(_secret(), digits.encode(), "sha256")[:8].hex()
    return f"card-{digits[-4:]}-{digest.translate(_LETTERS)}"


def _secret() -> bytes:
    given = os.environ.get(SECRET_VARIABLE, "").strip()
    return os.fsencode(given) if given else _stored(_file())


def _file() -> str:
    folder = os.environ.get("XDG_CONFIG_HOME") or os.environ.get("APPDATA") or "~/.config"
    return f"{folder}/fraudsieve/secret"


@cache
def _stored(name: str) -> bytes:
    try:
        path = Path(name).expanduser()
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Linked into place whole, so that two first runs at once agree on one secret.
            with tempfile.NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
                draft.write(secrets.token_hex(32).encode())
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
        if secret := path.read_bytes().strip():
            return secret
        cause = "it is empty"
    except (OSError, RuntimeError) as error:
        cause = str(error)
    raise InputError(
        f"Card numbers need a secret, and {name} cannot be used ({cause}); set {SECRET_VARIABLE}."
    )
