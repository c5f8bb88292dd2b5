"""The API's description, with the serving model's own fields. It shows names, never values."""

from functools import lru_cache
from importlib.metadata import version
from typing import Any

import jinja2
import msgspec

from fraudsieve.engine.decision import Decision
from fraudsieve.engine.feedback import LONGEST_NOTE, label_classes
from fraudsieve.model.model import Model
from fraudsieve.schema.spec import Spec
from fraudsieve.service.limits import BATCH_ITEMS
from fraudsieve.service.problems import Problem

Json = dict[str, Any]

_ID = {"type": ["string", "integer"], "description": "The transaction's id.", "examples": ["t-1"]}
_TIME = "ISO 8601, or as the training table wrote it."
_WHEN = "2025-05-01T12:00:00Z"
_REFUSALS = {
    "400": "The body is not JSON.",
    "401": "The key is missing, unknown or revoked.",
    "403": "The key's role may not do this.",
    "404": "No transaction has this id.",
    "409": "The id was sent before with another body, or its transaction was erased.",
    "413": "The body or the batch is over its limit.",
    "422": "A field is wrong; `field` names it.",
    "503": "The queue is full or the ledger cannot be written. Retrying is safe.",
}


def _field(types: list[str], description: str, example: object) -> Json:
    return {"type": types, "description": description, "examples": [example]}


def _event(spec: Spec) -> Json:
    fields = {spec.id or "id": _ID | {"description": "Makes a retry safe. Made up if left out."}}
    required = spec.parts(spec.time) if spec.time else []
    for name in required:
        clock = spec.timing == "clock" and not spec.time_unit
        fields[name] = _field(
            ["string", "number"], f"When it happened. {_TIME}", _WHEN if clock else 0
        )
    for name in spec.fields:
        column = spec.columns[name]
        if name == spec.amount:
            fields[name] = _field(["number", "string"], "The money at stake.", 25.0)
            required += [] if column.optional else [name]
        elif column.kind == "number":
            fields[name] = _field(["number", "string", "null"], "A number.", 1)
        elif column.kind == "time":
            fields[name] = _field(["string", "number", "null"], f"A time. {_TIME}", _WHEN)
        elif not column.within:
            what = "Has a history of its own." if name in spec.entity else "New values are fine."
            fields[name] = _field(["string", "number", "null"], what, "...")
    if spec.status:
        later = "The outcome, if known already. It feeds only later decisions."
        fields[spec.status] = _field(["string", "number", "boolean", "null"], later, None)
    return {"type": "object", "properties": fields, "required": required}


def _schemas(spec: Spec) -> Json:
    classes = label_classes(spec)
    meaning = (
        f"One of {', '.join(classes)}; null if unknown. A later label corrects an earlier one."
    )
    note = {"maxLength": LONGEST_NOTE} | _field(["string"], "Kept with the label.", "")
    failures = f"These mean failure: {', '.join(spec.failed) or 'none'}."
    scalar = ["string", "number", "boolean"]
    label = {"id": _ID, "label": _field([*scalar, "null"], meaning, classes[-1]), "note": note}
    outcome = {"id": _ID, "status": _field(scalar, failures, (*spec.failed, "failed")[0])}
    reference = "#/components/schemas/{name}"
    return msgspec.json.schema_components([Decision, Problem], ref_template=reference)[1] | {
        "Event": _event(spec),
        "Label": {"type": "object", "properties": label, "required": ["id", "label"]},
        "Outcome": {"type": "object", "properties": outcome, "required": ["id", "status"]},
        "Recorded": {"type": "object", "properties": {"recorded": {"const": True}}},
    }


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _as_json(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def _operation(summary: str, answer: Json, body: Json | None = None) -> Json:
    refusals = {
        s: {"description": why} | _as_json(_named("Problem")) for s, why in _REFUSALS.items()
    }
    operation = {
        "summary": summary,
        "responses": {"200": {"description": "Done."} | answer} | refusals,
    }
    return operation | ({"requestBody": {"required": True} | _as_json(body)} if body else {})


@lru_cache(maxsize=1)
def document(model: Model) -> Json:
    paths: Json = {}
    for path, summary, body, answer in (
        ("/v1/decisions", "Decide a transaction", "Event", "Decision"),
        ("/v1/labels", "Say what a transaction turned out to be", "Label", "Recorded"),
        ("/v1/outcomes", "Say whether a transaction went through", "Outcome", "Recorded"),
    ):
        many = {"type": "array", "items": _named(body), "maxItems": BATCH_ITEMS}
        each = {"type": "array", "items": {"anyOf": [_named(answer), _named("Problem")]}}
        in_bulk = (
            f"The same for an array of up to {BATCH_ITEMS:,}; each gets its answer or its problem"
        )
        paths[path] = {"post": _operation(summary, _as_json(_named(answer)), _named(body))}
        paths[f"{path}/batch"] = {"post": _operation(in_bulk, _as_json(each), many)}
    stored = "A stored decision, with its event, features, thresholds, label and outcome"
    identity = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
    paths["/v1/decisions/{id}"] = {
        "get": _operation(stored, _as_json(_named("Decision"))) | {"parameters": [identity]}
    }
    paths["/metrics"] = {
        "get": _operation("Figures for Prometheus", {"content": {"text/plain": {}}})
    }
    alive = _operation("Whether it is ready; needs no key", _as_json({"type": "object"}))
    paths["/healthz"] = {"get": alive | {"security": []}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "fraudsieve", "version": version("fraudsieve")},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "schemas": _schemas(model.spec),
        },
    }


@lru_cache(maxsize=1)
def page(model: Model) -> str:
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    described = document(model)
    schemas = described["components"]["schemas"]
    examples = {
        name: msgspec.json.format(
            msgspec.json.encode(
                {key: f["examples"][0] for key, f in schemas[name]["properties"].items()}
            )
        ).decode()
        for name in ("Event", "Label", "Outcome")
    }
    return templates.get_template("docs.html").render(
        paths=described["paths"],
        schemas=schemas,
        examples=examples,
        refusals=_REFUSALS,
        model=model,
    )
