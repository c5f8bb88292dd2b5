"""Render a template into a page that needs no network and no scripts.

A page extends `base.html` and builds on the macros of `parts.html`. Every value is escaped, and
the only markup that enters from Python is the SVG of `charts`.
"""

from datetime import datetime
from functools import cache

import jinja2

from fraudsieve.evaluation.assessment import money_text, percent


def render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fraudsieve.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        commas="{:,}".format, percent=percent, money=money_text, moment=_moment, ratio=_ratio
    )
    return environment


def _moment(iso_time: str) -> str:
    return f"{datetime.fromisoformat(iso_time):%Y-%m-%d %H:%M %Z}".strip()


def _ratio(ratio: float) -> str:
    return f"{ratio:,.2f}" if 0.1 <= ratio < 1e6 else f"{ratio:.2g}"
