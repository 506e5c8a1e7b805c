"""The way from a daemon to its PostgreSQL, which a test can watch and break."""

import contextlib
import select
import socket
import tempfile
import threading

from harness.postgres import SOCKET

# Of PostgreSQL's protocol: the message that ends each answer, and the tag of a commit.
READY = b"Z\0\0\0\5"
COMMITTED = b"COMMIT\0"


class Link:
    """Relays a Unix socket to that of `server`. `heard` is all that the server has sent on it."""

    def __init__(self, server):
        self.server = server
        self.folder = tempfile.TemporaryDirectory(prefix="faced-link-")
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(f"{self.folder.name}/{SOCKET}")
        self.listener.listen()
        self.heard = bytearray()
        self.silent = False
        self.silences = 0
        self.loses_commit = False
        self.silent_after = None  # bytes from the server that start a silence
        self.ends = []
        threading.Thread(target=self.accept, daemon=True).start()

    def url(self, url):
        return url.replace(str(self.server.folder), self.folder.name)

    @property
    def round_trips(self):
        return self.heard.count(READY)

    def silence(self):
        """Connections stay open and carry nothing, for good. New ones do so until `mend`."""
        self.silent = True
        self.silences += 1

    def mend(self):
        self.silent = False

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self.listener.accept()[0], socket.socket(socket.AF_UNIX)
                self.ends += [near, far]
                if not self.silent:
                    threading.Thread(target=self.relay, args=(near, far), daemon=True).start()

    def relay(self, near, far):
        silences = self.silences
        with contextlib.suppress(OSError, ValueError):
            far.connect(str(self.server.folder / SOCKET))
            while True:
                source = select.select([near, far], [], [])[0][0]
                data = source.recv(1 << 16)
                if source is far and self.silent_after and self.silent_after in data:
                    self.silent_after = None
                    self.silence()
                if self.silences != silences:
                    return
                if source is far and self.loses_commit and COMMITTED in data:
                    self.loses_commit, data = False, b""
                if not data:
                    break
                if source is far:
                    self.heard += data
                (near if source is far else far).sendall(data)
        near.close()
        far.close()

    def close(self):
        for end in self.listener, *self.ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()
        self.folder.cleanup()
