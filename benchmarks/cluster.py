"""Spark with separate executor processes on this machine, reachable from nowhere else."""

import os
import sys
import tempfile
from contextlib import contextmanager
from unittest.mock import patch

LOOPBACK = "127.0.0.1"


@contextmanager
def local_cluster(executors=2, megabytes=2048, java_options=""):
    from pyspark.find_spark_home import _find_spark_home
    from pyspark.sql import SparkSession

    with tempfile.TemporaryDirectory() as scratch:
        environment = {
            "SPARK_HOME": _find_spark_home(),
            "SPARK_LOCAL_IP": LOOPBACK,
            "SPARK_LOCAL_HOSTNAME": LOOPBACK,
            "SPARK_SCALA_VERSION": "2.13",
            "PYSPARK_PYTHON": sys.executable,
        }
        settings = {
            "spark.master": f"local-cluster[{executors},1,{megabytes}]",
            "spark.executor.memory": f"{megabytes}m",
            "spark.executorEnv.POLARS_MAX_THREADS": "1",
            "spark.executor.extraJavaOptions": java_options,
            "spark.driver.extraJavaOptions": java_options,
            "spark.driver.host": LOOPBACK,
            "spark.driver.bindAddress": LOOPBACK,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.master.rest.enabled": "false",
            "spark.local.dir": scratch,
            "spark.sql.warehouse.dir": scratch,
            "spark.sql.session.timeZone": "UTC",
            "spark.log.level": "ERROR",
        }
        with patch.dict(os.environ, environment):
            session = SparkSession.builder.config(map=settings).getOrCreate()
            try:
                yield session
            finally:
                session.stop()
