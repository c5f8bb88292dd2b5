"""The ledger's models: run one in shadow, promote it, or roll back."""

from fraudsieve.console.calls import Call, redirect
from fraudsieve.console.visits import Reply
from fraudsieve.engine.changes import stage, takeover
from fraudsieve.operations import shadow
from fraudsieve.schema.errors import ConflictError, InputError


def show(call: Call) -> Reply:
    setup = call.desk.setup
    models = call.desk.models().items()
    return call.page(
        "models",
        models=sorted(models, key=lambda model: model[1].card.created, reverse=True),
        setup=setup,
        previous=setup.model if setup.staged else setup.previous,
        job=call.desk.jobs.ask(shadow.shadow) if setup.shadow else None,
    )


def change(call: Call) -> Reply:
    """The form names the model, so a page that is out of date cannot deploy another one."""
    ledger, version = call.desk.ledger, call.text("model")
    match call.text("do"):
        case "shadow":
            shadow.start(ledger, ledger.model(version), call.who)
            return redirect("/models", f"{version} is in shadow.")
        case "stop":
            shadow.stop(ledger, call.who)
            return redirect("/models", "The shadow run has ended.")
        case "deploy":
            if version == call.desk.setup.model and not call.desk.setup.staged:
                raise ConflictError(f"{version} is serving already.")
            stage(ledger, ledger.model(version), call.who)
            return redirect("/models", takeover(ledger))
    raise InputError("A model can be put in shadow, taken out of it, or deployed.")
