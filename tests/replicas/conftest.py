from contextlib import closing

import pytest
from harness.daemon import Daemon
from harness.link import Link
from harness.postgres import shared_postgres

KEY = "the-same-on-all"


@pytest.fixture
def postgres():
    return shared_postgres()


@pytest.fixture
def url(postgres, tmp_path):
    """Of an empty database."""
    return postgres.database(tmp_path)


@pytest.fixture
def link(postgres):
    with closing(Link(postgres)) as relay:
        yield relay


@pytest.fixture
def replica(url, link, tmp_path):
    """Starts daemons on that database, or on another. They stop before the link does."""
    started = []

    def launch(*flags, database=url, linked=False, started_now=True):
        env = {"FACED_ADMIN_KEY": KEY, "FACED_DATABASE": link.url(database) if linked else database}
        started.append(daemon := Daemon(tmp_path / str(len(started)), *flags, env=env))
        return daemon.start() if started_now else daemon

    yield launch
    for running in started:
        running.stop()
