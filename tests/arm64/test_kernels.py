"""The unit tests that hold each fast kernel to the plain one."""

import pytest
from harness.daemon import BINARY, MODELS
from install.checkout import run


@pytest.mark.parametrize("program", ["test_convnet", "test_search_codes"])
def test_the_kernels_are_right(program, processor):
    settings = {"QEMU_CPU": processor, "FACED_TEST_MODELS": str(MODELS)}
    assert "[       OK ]" in run(BINARY.parent / "tests" / program, env=settings)
