"""Prints, for each table, how many rows Spark reads and how many keys they have.

Usage: spark_rows.py ZOOKEEPER_HOST:PORT TABLE...
"""

import sys

from pyspark import SparkContext

PACKAGE = "org.apache.hadoop.hbase."


def read_keys(spark: SparkContext, quorum: str, table: str) -> list[str]:
    return (
        spark.newAPIHadoopRDD(
            PACKAGE + "mapreduce.TableInputFormat",
            PACKAGE + "io.ImmutableBytesWritable",
            PACKAGE + "client.Result",
            conf={
                "hbase.zookeeper.quorum": quorum,
                "hbase.mapreduce.inputtable": table,
            },
        )
        .map(lambda row: str(row[0]))
        .collect()
    )


def main() -> None:
    quorum, *tables = sys.argv[1:]
    with SparkContext("local[1]", "rows") as spark:
        for table in tables:
            keys = read_keys(spark, quorum, table)
            print(len(keys), len(set(keys)))


if __name__ == "__main__":
    main()
