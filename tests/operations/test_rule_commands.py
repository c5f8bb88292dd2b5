import msgspec
import polars as pl
import pytest

from fraudsieve import Engine, InputError
from fraudsieve.engine.changes import submit
from fraudsieve.ledger.changes import RuleSet, ThresholdsSet
from fraudsieve.ledger.ledger import Ledger
from fraudsieve.ledger.records import now
from fraudsieve.operations.backtest import backtest
from fraudsieve.policy.rules import Rule
from fraudsieve.policy.thresholds import Policy
from fraudsieve.schema.times import DAY
from tests.engine.events import assert_as_scored, events_of
from tests.operations.live import command, live_through

RULES = """
[[rules]]
name = "big at home"
condition = "amount > 30000 AND location = 'Abidjan' AND user_id_count_30d > 1"
action = "block"

[[rules]]
name = "stolen"
condition = "device_id = '4111 1111 1111 1111'"
action = "review"

[[lists]]
field = "network"
value = "Wi-Fi"
action = "allow"
expires = 2025-04-06
"""


@pytest.fixture
def engine(model, store):
    with Engine(model, store, observe=True) as engine:
        yield engine


def test_a_backtest_counts_what_the_table_holds(engine, store, future):
    decided = live_through(engine, future)
    with Ledger(store) as ledger:
        found = backtest(ledger, Rule("big", "amount > 50000", "block"), rows=len(future))
    big = decided.filter(pl.col("amount") > 50_000)
    frauds = big.filter(pl.col("label") != "normal")
    assert (found.total.rows, found.imported) == (len(future), 0)
    assert (found.matched.rows, found.matched.frauds) == (len(big), len(frauds))
    assert found.matched.fraud_money == frauds["amount"].sum()
    assert found.changed.rows == (big["action"] != "block").sum() < len(big)
    assert 0 < found.matched.unknown < found.matched.good
    assert found.examples[0].id == big["transaction_id"][-1]


@pytest.mark.parametrize("condition", ["score > 0.1", "user_id_count_1h + user_id_sum_1d > 9000"])
def test_a_backtest_matches_what_the_rule_matched_live(engine, store, future, condition):
    rule = Rule("trial", condition, "review", shadow=True)
    with Ledger(store) as ledger:
        submit(ledger, RuleSet(rule))
        live_through(engine, future[:800])
        ((live,),) = ledger.database.run("SELECT count(rules) FROM decisions")
        assert backtest(ledger, rule, rows=800).matched.rows == live > 0
        longer = backtest(ledger, rule, rows=1000)
    assert (longer.imported, longer.total.rows) == (200, 1000)
    assert longer.matched.rows >= live


def test_a_new_ledger_backtests_on_its_imported_history(engine, store, past, capsys):
    printed = command(capsys, "rules", "backtest", "network = '4G'", "--store", store, "--json")
    found = msgspec.json.decode(printed)
    rows = past.tail(found["imported"]).filter(network="4G")
    assert 1500 < found["imported"] < 3500
    assert found["matched"]["frauds"] == (rows["label"] != "normal").sum()
    with Ledger(store) as ledger, pytest.raises(InputError, match="too many to wait for"):
        backtest(ledger, Rule("busy", "user_id_count_1d > 2", "block"), most_replayed=100)


def test_a_file_and_a_ledger_score_as_live(engine, store, model_dir, future, tmp_path, capsys):
    rules, table, out = tmp_path / "rules.toml", tmp_path / "new.parquet", tmp_path / "out.parquet"
    rules.write_text(RULES)
    rows = future[:600].with_columns(
        device_id=future["device_id"][:600].scatter(599, "4111111111111111"),
        network=future["network"][:600].scatter(599, "4G"),
    )
    rows.drop("label").write_parquet(table)
    assert "changed 3" in command(capsys, "rules", "import", rules, "--store", store)
    live = msgspec.to_builtins(engine.decide_many(events_of(rows)))
    said = "".join(reason for decision in live for reason in decision["reasons"])
    assert [part for part in ("big at home", "stolen", "allow list") if part not in said] == []

    exported = command(capsys, "rules", "export", "--store", store)
    assert "4111 1111" not in exported
    (tmp_path / "again.toml").write_text(exported)
    for flags in (["--rules", rules], ["--rules", tmp_path / "again.toml"], ["--store", store]):
        command(capsys, "score", model_dir, table, "--out", out, *flags)
        assert_as_scored(live, pl.read_parquet(out))
    assert "changed 0" in command(
        capsys, "rules", "import", tmp_path / "again.toml", "--store", store
    )


def test_scoring_by_a_ledger_takes_its_thresholds(
    engine, store, model_dir, future, tmp_path, capsys
):
    table, out = tmp_path / "new.parquet", tmp_path / "out.parquet"
    future[:50].write_parquet(table)
    with Ledger(store) as ledger:
        submit(ledger, ThresholdsSet(engine.model.version, Policy(0.0)))
    assert "50 review" in command(capsys, "score", model_dir, table, "--out", out, "--store", store)


@pytest.mark.parametrize(
    ("was", "wrong", "said"),
    [
        ("device_id =", "devise_id =", "rule 'stolen': The condition is wrong at character 1"),
        ('"stolen"', '"big at home"', "Another rule has this name"),
        ('"stolen"', '"a;b"', "no quote or semicolon"),
        ('"network"', '"amount"', "listing 1: A list's field is one of"),
        ("2025-04-06", '"soon"', "listing 1: expires is 'soon'"),
        ('"review"', '"deny"', "rules[1].action"),
        ("[[lists]]", "[[lists", "line 12"),
    ],
)
def test_a_wrong_file_changes_nothing(model, tmp_path, capsys, was, wrong, said):
    store, rules = tmp_path / "ledger", tmp_path / "rules.toml"
    Engine(model, store).close()
    rules.write_text(RULES.replace(was, wrong))
    assert said in command(capsys, "rules", "import", rules, "--store", store, status=2)
    assert command(capsys, "rules", "export", "--store", store) == ""


def test_rules_and_listings_come_and_go(engine, store, future, capsys):
    def run(*arguments, status=0):
        return command(capsys, *arguments, "--store", store, status=status)

    events = iter(events_of(future[:3].with_columns(device_id=pl.lit("D-1"))))
    run("rules", "add", "all", "amount > 0", "--action", "review")
    assert "amount > 0" in run("rules", "list")
    assert "It would review" in run("rules", "backtest", "all")
    assert engine.decide(next(events)).observed == "review"
    run(
        "lists", "add", "device_id", "D-1", "--action", "block", "--expires", "30d", "--note", "[b]"
    )
    assert "[b]" in run("lists", "list")
    with Ledger(store) as ledger:
        assert 29 * DAY < ledger.setup().lists["device_id"]["d-1"].expires - now() <= 30 * DAY
    assert engine.decide(next(events)).observed == "block"
    run("lists", "remove", "device_id", "d-1")
    run("rules", "remove", "all")
    assert not {"rule", "list"} & set(" ".join(engine.decide(next(events)).reasons).split())
    assert "no rule named" in run("rules", "remove", "all", status=2)
