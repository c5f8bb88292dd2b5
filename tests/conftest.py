"""One simulated wallet, one model of it and one PostgreSQL, shared by the whole suite."""

import os

import pytest

import fraudsieve
from fraudsieve.simulate import simulate
from tests.ledger import cluster

STORES = ["sqlite", "postgres"]


@pytest.fixture(scope="session", autouse=True)
def own_secret():
    """Tests never read or make the secret of whoever runs them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FRAUDSIEVE_SECRET", "a secret for tests")
        patch.delenv("FRAUDSIEVE_API_KEY", raising=False)
        yield


@pytest.fixture(scope="session")
def wallet():
    return simulate(12_000, seed=1)


@pytest.fixture(scope="session")
def past(wallet):
    return wallet[:9000]


@pytest.fixture(scope="session")
def future(wallet):
    """A month of later traffic, so that labels pass their delay within it."""
    return wallet[9000:]


@pytest.fixture(scope="session")
def model(past):
    """With these costs it allows, reviews and blocks."""
    roles = {"sender": "user_id", "receiver": "counterparty_id"}
    return fraudsieve.train(past, label="label", review_cost=500, false_block_cost=3000, **roles)


@pytest.fixture(scope="session")
def other_model(past):
    return fraudsieve.train(past, label="label", model="logistic")


@pytest.fixture(scope="session")
def model_dir(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    model.save(folder)
    return folder


@pytest.fixture(scope="session")
def postgres():
    """A real server, started when a test first needs it."""
    if lack := cluster.missing():
        pytest.skip(lack)
    with cluster.Cluster() as started:
        yield started


def new_store(request, tmp_path_factory):
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return str(tmp_path_factory.mktemp("store") / "ledger")


@pytest.fixture(params=STORES)
def store(request, tmp_path_factory):
    """Where a new ledger can be made. A test that asks for it runs on both kinds of store."""
    return new_store(request, tmp_path_factory)


@pytest.fixture(scope="module", params=STORES)
def module_store(request, tmp_path_factory):
    return new_store(request, tmp_path_factory)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skips_in_ci((yield))


def fail_skips_in_ci(report):
    """CI installs everything, so a skip there is a test that silently stopped running."""
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"No skips in CI. {report.longrepr[-1]}"
    return report
