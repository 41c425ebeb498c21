"""The SQL laws on real engines: python -m tests.engines [postgres] [spark]

PostgreSQL needs psycopg, and `pg_ctl` on the PATH. It runs in a temporary folder, on a socket there.
Spark needs pyspark and Java, and runs in this process.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile

import pandas as pd
import pyarrow as pa
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.sql_checks import ANY_TREATMENT, SUMS, check_cross_fit, check_to_sql, tables

SEEDED = settings(
    derandomize=True, database=None, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)


class Postgres:
    dialect = "postgres"
    keeps_order = True

    def __init__(self, connection):
        self.connection = connection

    def put(self, frame):
        from psycopg import sql

        types = {"f": "double precision", "i": "bigint", "b": "boolean", "M": "timestamp", "O": "text"}
        columns = [sql.Identifier(name) + sql.SQL(f" {types[kind.kind]}") for name, kind in frame.dtypes.items()]
        self.connection.execute("DROP TABLE IF EXISTS t")
        self.connection.execute(sql.SQL("CREATE TABLE t ({})").format(sql.SQL(", ").join(columns)))
        with self.connection.cursor().copy("COPY t FROM STDIN") as copy:
            for row in frame.itertuples(index=False):
                copy.write_row(row)
        return "t"

    def get(self, query):
        cursor = self.connection.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[column.name for column in cursor.description])


class Spark:
    dialect = "spark"
    keeps_order = False

    def __init__(self, connection):
        self.connection = connection

    def put(self, frame):
        table = pa.Table.from_pandas(frame, preserve_index=False)
        self.connection.createDataFrame(table).createOrReplaceTempView("t")
        return "t"

    def get(self, query):
        return self.connection.sql(query).toArrow().to_pandas()


@contextlib.contextmanager
def postgres():
    import psycopg

    with tempfile.TemporaryDirectory() as folder:
        user = "nobody" if os.geteuid() == 0 else None  # it will not run as root
        shutil.chown(folder, user or os.geteuid())

        def control(*arguments):
            places = ["--pgdata", f"{folder}/data", "--log", f"{folder}/log"]
            subprocess.run(["pg_ctl", "--silent", *places, *arguments], check=True, user=user, cwd=folder)

        control("initdb", "-o", "--auth=trust --username=test --encoding=UTF8 --locale=C.UTF-8")
        control("start", "-o", f"-k {folder} -c listen_addresses=")
        try:
            with psycopg.connect(host=folder, user="test", dbname="postgres", autocommit=True) as connection:
                yield Postgres(connection)
        finally:
            control("stop")


@contextlib.contextmanager
def spark():
    from pyspark.sql import SparkSession

    options = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.timestampType": "TIMESTAMP_NTZ",
    }
    with SparkSession.builder.master("local[2]").config(map=options).getOrCreate() as session:
        session.sparkContext.setLogLevel("ERROR")
        yield Spark(session)


def check(name, database):
    @settings(SEEDED, max_examples=60 if name == "postgres" else 20)
    @given(ANY_TREATMENT, tables())
    def to_sql(treatment, pair):
        check_to_sql(database, treatment, *pair)

    @settings(SEEDED, max_examples=12)
    @given(SUMS, tables(), st.booleans())
    def cross_fit(treatment, pair, weighted):
        check_cross_fit(database, treatment, *pair, weighted)

    for law in [to_sql] if name == "postgres" else [to_sql, cross_fit]:
        law()
        print(f"{name}: {law.__name__} equals pandas", flush=True)


if __name__ == "__main__":
    engines = {"postgres": postgres, "spark": spark}
    for name in sys.argv[1:] or engines:
        with engines[name]() as database:
            check(name, database)
