import pytest


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("FRAUDSIEVE_SECRET", "a secret for tests")
