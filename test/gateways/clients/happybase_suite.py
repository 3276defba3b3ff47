"""Run happybase's own tests: happybase_suite.py PROTOCOL TESTS_FOLDER.

The suite reads its host, port and transport from the environment, but has no
setting for the protocol, so that is made the client's default here.
"""

import sys
from functools import partialmethod

import pytest
from happybase import Connection  # type: ignore[import-untyped]


def main(protocol: str, tests: str) -> int:
    Connection.__init__ = partialmethod(Connection.__init__, protocol=protocol)
    return pytest.main(["-q", "-p", "no:cacheprovider", "--rootdir", tests, tests])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
