import pytest
from harness.postgres import shared_postgres


@pytest.fixture(scope="session", autouse=True)
def postgres_removed():
    """xdist gives a worker that exits too little time to delete many databases."""
    yield
    if shared_postgres.cache_info().currsize:
        shared_postgres().remove()
