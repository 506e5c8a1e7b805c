import itertools

import pytest
from harness.daemon import ON_POSTGRES, Daemon

numbers = itertools.count()


def pytest_collection_modifyitems(items):
    other = "sqlite" if ON_POSTGRES else "postgres"
    items[:] = [item for item in items if not item.get_closest_marker(other)]


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    """One daemon for all the tests that keep to collections of their own."""
    with Daemon(tmp_path_factory.mktemp("daemon")) as running:
        yield running


@pytest.fixture
def client(daemon):
    return daemon.client


@pytest.fixture
def create(client):
    """Makes collections on that daemon: of crops, unless the settings say otherwise."""
    made = []

    def make(**settings):
        made.append(client.create(f"test-{next(numbers)}", **{"input": "crop"} | settings))
        return made[-1]

    yield make
    for collection in made:
        collection.request("DELETE").expect(204, 404)


@pytest.fixture
def start(tmp_path):
    """Starts daemons for one test alone, with the flags and options of Daemon."""
    started = []

    def launch(*flags, folder=None, **options):
        started.append(Daemon(folder or tmp_path / str(len(started)), *flags, **options))
        return started[-1].start()

    yield launch
    for running in started:
        running.stop()
