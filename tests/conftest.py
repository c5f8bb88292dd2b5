"""One simulated wallet and one model of it, shared by the whole suite."""

import pytest

import fraudsieve
from fraudsieve.simulate import simulate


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


@pytest.fixture
def store(tmp_path):
    """Where a new ledger can be made."""
    return str(tmp_path / "ledger")


@pytest.fixture(scope="module")
def module_store(tmp_path_factory):
    return str(tmp_path_factory.mktemp("module") / "ledger")
