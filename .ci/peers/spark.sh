# shellcheck shell=bash
# Spark, as pyspark packs it. Only for full-size runs.
python3 -m venv env
env/bin/pip install --quiet pyspark==3.5.3
