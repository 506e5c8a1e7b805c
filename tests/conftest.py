import pytest
from harness import emulation
from harness.postgres import shared_postgres


@pytest.hookimpl(tryfirst=True)  # before -m looks at the marks
def pytest_collection_modifyitems(items):
    for item in items:
        reason = emulation.NEED_A_KERNEL.get(f"{item.path.name}::{item.originalname}")
        if reason:
            item.add_marker(pytest.mark.kernel)
            item.add_marker(pytest.mark.skipif(emulation.MODE == "user", reason=reason))


@pytest.fixture(scope="session", autouse=True)
def postgres_removed():
    """xdist gives a worker that exits too little time to delete many databases."""
    yield
    if shared_postgres.cache_info().currsize:
        shared_postgres().remove()
