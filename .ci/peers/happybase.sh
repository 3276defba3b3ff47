# happybase, the Python client of Thrift1, with the tests of its source archive,
# and the linter and type checker for our own Python.
python3 -m venv env
env/bin/pip install --quiet happybase==1.3.0 thriftpy2==0.7.1 pytest==9.2.0 ruff==0.17.8 mypy==2.5.0
env/bin/pip download --quiet --no-deps --no-binary happybase happybase==1.3.0
tar -xzf happybase-1.3.0.tar.gz --strip-components=1 happybase-1.3.0/tests

# The only edits, which the suite also needs against HBase: the port must be an
# integer, and assert_raises is used but never defined.
sed -i.orig -e 's/port=HAPPYBASE_PORT,/port=int(HAPPYBASE_PORT),/' \
  -e 's/^import six$/import six; from pytest import raises as assert_raises/' tests/test_api.py
