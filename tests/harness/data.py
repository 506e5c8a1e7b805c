"""The public face sets and decoder files, which are not part of the project."""

import os
from pathlib import Path

import pytest

from harness.daemon import ROOT

SHARED = Path(os.environ.get("FACED_TEST_DATA", ROOT.parent / "shared"))


def need(relative, purpose=None):
    """The path of such a file or folder, as in need("data/orl"). Skips the test without it."""
    path = SHARED / relative
    if not path.exists():
        missing = f"{relative} is not in $FACED_TEST_DATA"
        pytest.skip(f"needs {purpose}, and {missing}" if purpose else missing)
    return path
