"""Templates, and how values are written in them. Every value is escaped."""

import math
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import jinja2
from jinja2.runtime import Context

from fraudsieve.evaluation.assessment import money_text, percent
from fraudsieve.features.plan import noun
from fraudsieve.schema.times import DAY, HOUR, MINUTE, SECOND, to_datetime

ASSETS = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}
_SPANS = ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (SECOND, "second"))


@cache
def asset(name: str) -> bytes:
    return (files("fraudsieve.console") / "static" / name).read_bytes()


def link(path: str, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{path}?{given}" if given else path


def number(value: float) -> str:
    """At most two decimals, unless that would show nothing."""
    if value and not 0.1 <= abs(value) < 1e15:
        return f"{value:.3g}"
    return f"{value:,.2f}".removesuffix(".00")


@cache
def environment() -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.PackageLoader("fraudsieve.console"),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters.update(
        commas="{:,}".format,
        percent=percent,
        money=money_text,
        short=_short,
        shown=_shown,
        moment=_moment,
        span=_span,
        noun=noun,
    )
    made.globals.update(link=link, static=_static)
    return made


@cache
def _static(name: str) -> str:
    """The address changes with the content, so browsers may keep it for good."""
    return link(f"/static/{name}", v=sha256(asset(name)).hexdigest()[:10])


def _shown(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    return number(value) if isinstance(value, float) else str(value)


def _short(value: float) -> str:
    for size, sign in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if size <= abs(value) < 1e15:
            return f"{value / size:.1f}{sign}"
    return number(round(value) if 100 <= abs(value) < 1e6 else value)


@jinja2.pass_context
def _moment(context: Context, time: int, form: str = "%Y-%m-%d %H:%M") -> str:
    try:
        return format(to_datetime(time).astimezone(ZoneInfo(context["zone"])), form)
    except OverflowError:
        return "–"


def _span(time: int) -> str:
    time = max(time, 0)
    size, unit = next((span for span in _SPANS if time >= 2 * span[0]), _SPANS[-1])
    return f"{time // size:,} {unit}{'s' * (time // size != 1)}"
