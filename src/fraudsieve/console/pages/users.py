"""Adding and removing users. Passwords are made here, and shown once."""

from fraudsieve.console.accounts import ROLES, canonical_name, new_password
from fraudsieve.console.calls import Call, redirect
from fraudsieve.console.visits import Reply
from fraudsieve.schema.errors import InputError


def show(call: Call, made: tuple[str, str] | None = None) -> Reply:
    return call.page("users", users=call.desk.accounts.users(), roles=ROLES, made=made)


def change(call: Call) -> Reply:
    accounts, name, password = call.desk.accounts, call.text("name"), new_password()
    match call.text("do"):
        case "add":
            accounts.add(name, call.text("role"), password, call.who)
        case "reset":
            accounts.set_password(name, password, call.who)
        case "remove":
            accounts.remove(name, call.who)
            return redirect("/users", f"Removed {name}.")
        case _:
            raise InputError("A user can be added, removed or given a new password.")
    call.form.clear()
    return show(call, (canonical_name(name), password))
