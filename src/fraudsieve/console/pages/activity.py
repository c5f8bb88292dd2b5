"""Who changed what, and when."""

from typing import NamedTuple

from fraudsieve.console.calls import PAGE_ROWS, Call
from fraudsieve.console.pages.lists import place_of
from fraudsieve.console.refusals import RefusalError
from fraudsieve.console.visits import Reply
from fraudsieve.engine.feedback import news_in
from fraudsieve.ledger import changes
from fraudsieve.ledger.database import Row
from fraudsieve.ledger.records import CHANGE, Label
from fraudsieve.policy.thresholds import Policy


class Deed(NamedTuple):
    at: int
    who: str
    what: str
    detail: str = ""
    case: str | None = None


def show(call: Call) -> Reply:
    kinds = {"changes": _changes, "verdicts": _verdicts, "logins": _logins}
    total, deeds = call.choice("kind", kinds, "changes")(call)
    return call.page("activity", total=total, deeds=deeds, kind=call.text("kind") or "changes")


def _changes(call: Call) -> tuple[int, list[Deed]]:
    total, rows = _page_of(call, "at, body", f"log WHERE kind >= {CHANGE}", "seq")
    decoded = [(at, changes.decode_change(body)) for at, body in rows]
    return total, [Deed(at, change.who, *_described(change)) for at, change in decoded]


def _verdicts(call: Call) -> tuple[int, list[Deed]]:
    seqs, deeds = call.desk.index.verdicts, []
    for seq in seqs[::-1][call.offset : call.offset + PAGE_ROWS]:
        for entry in call.desk.ledger.after(seq - 1, 1, seq):
            if isinstance(label := news_in(entry), Label):
                deeds.append(Deed(entry.at, label.who, label.name or "", label.note, entry.id))
    return len(seqs), deeds


def _logins(call: Call) -> tuple[int, list[Deed]]:
    if not call.is_admin:
        raise RefusalError(403, "Only an admin can see logins and changes of users.")
    total, rows = _page_of(call, "at, who, what", "console_journal", "at")
    return total, [Deed(*row) for row in rows]


def _page_of(call: Call, columns: str, source: str, order: str) -> tuple[int, list[Row]]:
    run = call.desk.ledger.database.run
    sql = f"SELECT {columns} FROM {source} ORDER BY {order} DESC LIMIT ? OFFSET ?"
    return run(f"SELECT count(*) FROM {source}")[0][0], run(sql, [PAGE_ROWS, call.offset])


def _described(change: changes.Change) -> tuple[str, str]:
    match change:
        case changes.Staged(model):
            return f"Asked for the model {model}", ""
        case changes.Deployed(model):
            return f"Deployed the model {model}", ""
        case changes.Shadowed(model):
            return f"Put the model {model} in shadow" if model else "Ended the shadow run", ""
        case changes.ThresholdsSet(model, Policy() as policy):
            return f"Set the thresholds of {model}", policy.describe(trained=False)
        case changes.ThresholdsSet(model):
            return f"Restored the trained thresholds of {model}", ""
        case changes.RuleSet(rule):
            done = "Put in shadow" if rule.shadow else "Activated"
            return f'{done} the rule "{rule.name}"', f"{rule.action} if {rule.condition}"
        case changes.RuleRemoved(name):
            return f'Removed the rule "{name}"', ""
        case changes.Listed(item):
            return f"Put {item.field} {item.value} {place_of(item)}", item.note
        case changes.Unlisted(field, value):
            return f"Took {field} {value} off its list", ""
        case changes.Archived(_, file):
            return "Archived old records", file
        case changes.Erased(field, events):
            return f"Erased one {field}", f"{events:,} transactions"
        case changes.Forgotten():
            return "Dropped the erased records from memory", ""
        case changes.Redacted():
            return "Changed a list", "It named a customer who has since been erased."
