"""One request as a page sees it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from fraudsieve.console.accounts import ADMIN, User
from fraudsieve.console.desk import Desk
from fraudsieve.console.jobs import Job
from fraudsieve.console.rendering import environment
from fraudsieve.console.sessions import form_token
from fraudsieve.console.visits import Reply, Visit
from fraudsieve.schema.errors import InputError
from fraudsieve.tables import mask_cards

Option = TypeVar("Option")

SESSION, NOTICE = "fraudsieve_session", "fraudsieve_notice"
PAGE_ROWS = 50
_NOTABLE_LAG = 20_000


@dataclass
class Call:
    """`error` is why the form that is being shown again was refused."""

    desk: Desk
    visit: Visit
    form: dict[str, str]
    token: str
    user: User | None = None
    error: InputError | None = None

    @property
    def who(self) -> str:
        return self.user.name if self.user else ""

    @property
    def is_admin(self) -> bool:
        return self.user is not None and self.user.role == ADMIN

    @property
    def offset(self) -> int:
        """The rows before the asked page of a long list."""
        page = self.text("page")
        return PAGE_ROWS * max(int(page) - 1, 0) if page.isdecimal() and len(page) < 8 else 0

    def text(self, name: str) -> str:
        return self.form.get(name, "").strip()

    def number(self, name: str, title: str) -> float | None:
        """None if the field is blank."""
        try:
            value = float(self.text(name)) if self.text(name) else None
        except ValueError:
            value = math.nan
        if value is not None and not 0 <= value < math.inf:
            raise InputError(f"{title} must be a number from zero up, such as 0.5 or 1500.", name)
        return value

    def choice(self, name: str, options: Mapping[str, Option], default: str = "") -> Option:
        if (chosen := self.text(name) or default) not in options:
            raise InputError(f"{name.capitalize()} is one of {', '.join(options)}.", name)
        return options[chosen]

    def page(self, template: str, *, job: Job | None = None, **context: Any) -> Reply:
        """A page that shows a `job` reloads itself until the result is in."""
        desk, notice = self.desk, self.visit.cookies.get(NOTICE, "")
        shared: dict[str, Any] = {
            "user": self.user,
            "is_admin": self.is_admin,
            "csrf": form_token(self.token),
            "form": {name: mask_cards(text) for name, text in self.form.items()},
            "error": self.error,
            "notice": unquote(notice),
            "zone": desk.model.spec.timezone,
            "offset": self.offset,
            "page_rows": PAGE_ROWS,
            "job": job,
        }
        if self.user:
            head = desk.ledger.head()[0]
            shared |= {
                "spec": desk.model.spec,
                "version": desk.model.version,
                "waiting": int(desk.index.open_cases().sum()),
                "read": desk.index.seq / head if head - desk.index.seq > _NOTABLE_LAG else None,
            }
        body = environment().get_template(f"{template}.html").render(shared | context)
        return Reply(
            200,
            body.encode(),
            headers={"refresh": "2"} if job and job.pending and not self.error else {},
            cookies={NOTICE: ""} if notice else {},
        )


def redirect(address: str, notice: str = "") -> Reply:
    """`notice` is shown once, on the next page."""
    cookies = {NOTICE: quote(notice[:300])} if notice else {}
    return Reply(303, headers={"location": address}, cookies=cookies)
