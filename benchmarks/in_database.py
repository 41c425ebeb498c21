"""`sql.cross_fit` from Parquet to Parquet, beside Spark ML: python -m benchmarks.in_database. It needs pyspark."""

import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import duckdb

import crossfn as cf
from benchmarks.tables import LEVELS
from benchmarks.timing import header, row, seconds, timed
from crossfn import sql

NAMES = [f"c{at}" for at in range(len(LEVELS))]
IMPACT = cf.treat(codes="impact")


def write_table(rows, folder):
    """The levels are whole numbers from 0, which is all that Spark's encoder takes."""
    columns = ", ".join(f"(hash(i, {at}) % {count})::INT AS c{at}" for at, count in enumerate(LEVELS))
    y = " + ".join(f"sin({name})" for name in NAMES) + " + hash(i) % 1000 / 250"
    duckdb.sql("SET enable_progress_bar = false")
    duckdb.sql(f"COPY (SELECT i AS id, {columns}, {y} AS y FROM range({rows}) t(i)) TO '{folder}/in.parquet'")


def on_duckdb(folder):
    connection = duckdb.connect()
    connection.sql("SET enable_progress_bar = false")

    def work():
        crossed = sql.cross_fit(IMPACT, connection, f"'{folder}/in.parquet'", "y", key="id", categorical=NAMES)
        connection.sql(crossed.query).write_parquet(f"{folder}/out.parquet")

    return timed(work)[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def on_spark(folder):
    """The better of two runs of each, in a session that has started already."""
    from pyspark.ml.feature import TargetEncoder
    from pyspark.sql import SparkSession

    options = {
        "spark.driver.memory": "8g",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "4",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.master("local[*]").config(map=options).getOrCreate() as spark:
        spark.sparkContext.setLogLevel("ERROR")
        table = spark.read.parquet(f"{folder}/in.parquet")
        table.createOrReplaceTempView("given")
        outputs = [f"{name}_mean" for name in NAMES]

        def theirs():
            encoder = TargetEncoder(inputCols=NAMES, outputCols=outputs, labelCol="y", targetType="continuous")
            coded = encoder.fit(table).transform(table).select(*outputs, "y", "id")
            coded.write.parquet(f"{folder}/spark", mode="overwrite")

        def ours():
            crossed = sql.cross_fit(IMPACT, spark, "given", "y", key="id", categorical=NAMES)
            spark.sql(crossed.query).write.parquet(f"{folder}/spark", mode="overwrite")

        return [min(timed(work)[0] for _ in range(2)) for work in (theirs, ours)]


def alone(work, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


if __name__ == "__main__":
    header("Rows", "On DuckDB", "Peak memory", "Spark's `TargetEncoder`", "Ratio", "crossfn on Spark")
    for rows in (100_000, 5_000_000, 100_000_000):
        with tempfile.TemporaryDirectory() as folder:
            alone(write_table, rows, folder)
            ours, memory = alone(on_duckdb, folder)
            with_spark = ["", "", ""]
            if rows < 10**8:
                theirs, ours_on_spark = alone(on_spark, folder)
                with_spark = [seconds(theirs), f"{theirs / ours:.1f}x", seconds(ours_on_spark)]
            row(f"{rows:,}", seconds(ours), f"{memory:,.0f} MB", *with_spark)
