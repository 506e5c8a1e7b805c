"""Runs the built daemon on a free loopback port."""

import contextlib
import os
import re
import select
import signal
import subprocess
from pathlib import Path

from harness.client import Client
from harness.emulation import SLOWDOWN
from harness.postgres import shared_postgres

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("FACED_BINARY", ROOT / "build/faced"))
MODELS = Path(os.environ.get("FACED_TEST_MODELS", ROOT / "models"))
# The make targets that take minutes ask for the long form of their tests.
LONG = bool(os.environ.get("FACED_TEST_LONG"))
ANNOUNCEMENT = "faced listening on "
PATIENCE = 120 * SLOWDOWN
# Gives each data folder a database of its own, in place of SQLite.
ON_POSTGRES = os.environ.get("FACED_TEST_DATABASE") == "postgres"


def clean_environment():
    """The environment without the developer's own settings."""
    return {name: value for name, value in os.environ.items() if not name.startswith("FACED_")}


def status_bytes(pid, field):
    """0 for a process that has ended."""
    with contextlib.suppress(OSError):
        if found := re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) << 10
    return 0


class StartFailed(Exception):
    pass


class Daemon:
    """Keeps its data in `folder`/data and its log in `folder`/log. A later flag wins."""

    def __init__(self, folder, *flags, env=None, wrapper=(), binary=BINARY):
        self.data = Path(folder) / "data"
        self.log_path = Path(folder) / "log"
        self.flags = [str(flag) for flag in flags]
        self.env = env or {}
        self.command = [*wrapper, binary]
        self.process = None

    def start(self):
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        defaults = ["--data", self.data, "--listen", "127.0.0.1:0", "--models", MODELS]
        if ON_POSTGRES and "FACED_DATABASE" not in self.env:
            defaults += ["--database", shared_postgres().database(self.data)]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve", *defaults, *self.flags],
                env=clean_environment() | self.env,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        ready = select.select([self.process.stdout], [], [], PATIENCE)[0]
        line = self.process.stdout.readline() if ready else ""
        if not line.startswith(ANNOUNCEMENT):
            self.end(signal.SIGKILL)
            raise StartFailed(self.log)
        self.url = line.removeprefix(ANNOUNCEMENT).strip()
        self.key = self.env.get("FACED_ADMIN_KEY") or (self.data / "admin.key").read_text().strip()
        self.client = Client(self.url, self.key)
        return self

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def end(self, signal_number):
        """Sends the signal and returns the exit status."""
        process, self.process = self.process, None
        process.send_signal(signal_number)
        try:
            return process.wait(PATIENCE)
        finally:
            process.kill()
            process.stdout.close()

    def stop(self):
        """A crash, or a sanitizer's report, shows here as a bad status."""
        if self.process:
            status = self.end(signal.SIGTERM)
            assert status == 0, f"the daemon ended with {status}:\n{self.log[-8000:]}"

    def kill(self):
        assert self.end(signal.SIGKILL) == -signal.SIGKILL, self.log[-8000:]

    def workers(self):
        """The process ids of its decode workers."""
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):  # a process that has ended meanwhile
                if int(path.read_text().rpartition(")")[2].split()[1]) == self.process.pid:
                    found.append(int(path.parent.name))
        return found

    def resident_bytes(self):
        """Its workers add only their own memory, since they share its program and libraries."""
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        own = (status_bytes(worker, "RssAnon") for worker in self.workers())
        return int(pages) * os.sysconf("SC_PAGE_SIZE") + sum(own)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
