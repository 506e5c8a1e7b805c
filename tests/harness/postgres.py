"""Runs a PostgreSQL of the tests' own, on a Unix socket in a temporary folder."""

import atexit
import contextlib
import functools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harness.client import eventually

USER = "faced"
SOCKET = ".s.PGSQL.5432"
# PostgreSQL refuses to run as root.
OWNER = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}


def programs():
    """The folder of the newest version that Debian's packages have installed, or None."""
    found = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((path.parent for path in found), key=lambda p: int(p.parent.name), default=None)


class Postgres:
    """Takes server settings. Its commits survive a killed process; with fsync="on", a power cut."""

    def __init__(self, standby_of=None, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="faced-postgres-"))
        self.settings = {"fsync": "off", "max_connections": 200} | settings
        self.process = None
        self.databases = {}
        if OWNER:
            shutil.chown(self.folder, OWNER["user"])
        if standby_of:
            source = standby_of.url("postgres")
            self.run("pg_basebackup", "-D", "data", "-d", source, "-R", "-N", "-c", "fast")
        else:
            # The locale is one that does not order text by its bytes, as most servers' is.
            locale = ["--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en"]
            self.run("initdb", "-D", "data", "-U", USER, "-A", "trust", "--no-sync", *locale)

    def run(self, program, *arguments):
        command = [programs() / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **OWNER)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start(self):
        settings = {"listen_addresses": "", "unix_socket_directories": self.folder} | self.settings
        flags = [f"--{name}={value}" for name, value in settings.items()]
        with (self.folder / "log").open("ab") as log:
            command = [programs() / "postgres", "-D", "data", "-p", "5432", *flags]
            self.process = subprocess.Popen(command, cwd=self.folder, stderr=log, **OWNER)
        eventually(self.is_ready)
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.log
        lines = self.folder / "data/postmaster.pid"
        return lines.exists() and lines.read_text().split()[-1:] in (["ready"], ["standby"])

    def stop(self, crash=False):
        """After a crash, the next start recovers from the write-ahead log."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self.process.wait()
            self.process = None

    def remove(self):
        self.stop(crash=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def url(self, database):
        return f"postgres://{USER}@/{database}?host={self.folder}&port=5432"

    def sql(self, url, *statements):
        """What the statements print: a line for each row, with "|" between the columns."""
        commands = [f"--command={statement}" for statement in statements]
        return self.run("psql", "-XqAt", "--set=ON_ERROR_STOP=1", *commands, url)

    def restore(self, url, dump):
        """Runs the text of a dump."""
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=self.folder) as file:
            print(dump, file=file, flush=True)
            os.chmod(file.name, 0o644)
            self.run("psql", "-Xq", "--set=ON_ERROR_STOP=1", f"--file={file.name}", url)

    @contextlib.contextmanager
    def holding(self, url, key):
        """Holds an advisory lock, as a replica that trains the collection with that id does."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([programs() / "psql", "-XqAt", url], **pipes) as session:
            print(f"SELECT pg_advisory_lock({key});", file=session.stdin, flush=True)
            assert session.stdout.readline()
            yield

    def database(self, key):
        """The URL of the database for this key, which is made when it is first asked for."""
        if key not in self.databases:
            self.databases[key] = f"test{len(self.databases)}"
            self.sql(self.url("postgres"), f"CREATE DATABASE {self.databases[key]}")
        return self.url(self.databases[key])

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.remove()


@functools.cache
def shared_postgres():
    """One server for all the tests of this process that leave it running."""
    server = Postgres()
    atexit.register(server.remove)
    return server.start()
