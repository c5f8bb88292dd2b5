"""One small cluster, whose executors are processes of their own."""

import os
import shutil

import pytest

from benchmarks.cluster import local_cluster

QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
"""Tests end before an optimising compiler would pay for itself."""


@pytest.fixture(scope="module")
def session(own_secret):
    pytest.importorskip("pyspark", reason='pyspark is not installed; pip install ".[spark]"')
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Java is not installed, and Spark needs it")
    with local_cluster(megabytes=1024, java_options=QUICK_START) as session:
        yield session


@pytest.fixture(scope="module")
def spark(session):
    from fraudsieve import spark

    return spark
