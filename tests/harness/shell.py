"""Runs the program's commands as a user does."""

import contextlib
import json
import os
import pty
import subprocess
import tempfile
from pathlib import Path

from harness.daemon import BINARY, PATIENCE, clean_environment

USAGE, SOME_REFUSED, UNREACHABLE, KEY_REFUSED, NOT_FOUND = range(2, 7)


class Shell:
    """Runs faced in `folder`. FACED_DATA keeps it from finding any daemon but the test's own."""

    def __init__(self, folder, **env):
        self.folder = folder
        self.env = clean_environment() | {"FACED_DATA": str(folder / "none")} | env

    @classmethod
    def at(cls, daemon, folder):
        return cls(folder, FACED_URL=daemon.url, FACED_KEY=daemon.key)

    def start(self, arguments, env, **streams):
        return subprocess.Popen(
            [BINARY, *map(str, arguments)], cwd=self.folder, env=self.env | env, **streams
        )

    def __call__(self, *arguments, status=0, **env):
        """Gives stdout and stderr as one text."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self.start(arguments, env, **pipes)
        try:
            self.out, self.err = (text.decode() for text in process.communicate(timeout=PATIENCE))
        finally:
            process.kill()
        assert process.returncode == status, self.out + self.err
        return self.out + self.err

    def json(self, *arguments, **options):
        self(*arguments, "--json", **options)
        return json.loads(self.out)

    def on_terminal(self, *arguments, typed=b""):
        ours, theirs = pty.openpty()
        process = self.start(arguments, {}, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        os.write(ours, typed)
        screen = b""
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while more := os.read(ours, 4096):
                screen += more
        os.close(ours)
        return process.wait(), screen.decode()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


@contextlib.contextmanager
def running(shell, *arguments, **env):
    """A command that runs until it is stopped. `.out()` and `.err()` give its output so far."""
    paths = [Path(tempfile.mkdtemp(dir=shell.folder), name) for name in ("out", "err")]
    with paths[0].open("wb") as out, paths[1].open("wb") as err:
        process = shell.start(arguments, env, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
    process.out, process.err = (path.read_text for path in paths)
    try:
        yield process
        process.terminate()
        assert process.wait(PATIENCE) == 0, process.err()
    finally:
        process.kill()
        process.wait()
