"""The manual's PySpark example, on local worker processes.

It requires Java, pyspark and pyarrow, so the file name excludes it from pytest's default
collection. Run it with `pytest tests/integration/adapters/spark_udf.py`.
"""

import os
import re
import sys
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql.functions import udf

PAGE = Path(__file__).resolve().parents[3] / "docs" / "integrations.md"


def test_user_words_are_serialized_to_the_workers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    words_path = tmp_path / "words.csv"
    words_path.write_text("ＮＡＢＥ－Ｘ\n猫鍋将軍\n", "utf-8")
    (example,) = re.findall(r"^```py\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S)
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "16",
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
        texts = ["猫鍋将軍がＮＡＢＥ－Ｘを買った", None, ""] * 40
        reviews = spark.createDataFrame(enumerate(texts), "id long, text string").repartition(4)
        namespace = {"reviews": reviews}
        exec(example, namespace)
        words_path.unlink()  # A worker on another machine would not have the file.
        get_pid = udf(os.getpid, "long")
        rows = namespace["with_nouns"].withColumn("pid", get_pid()).orderBy("id").collect()
    assert [row.nouns for row in rows] == [["猫鍋将軍", "NABE-X"], None, []] * 40
    assert os.getpid() not in {row.pid for row in rows}
