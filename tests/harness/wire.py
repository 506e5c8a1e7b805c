"""HTTP as bytes on a socket, for what a client library would not send."""

import http.client
import json
import re
import select
import socket
import weakref
from urllib.parse import urlsplit

from harness.client import Reply, eventually
from harness.daemon import PATIENCE


class Wire:
    """One connection to a daemon, open until `close` or until nothing refers to it."""

    def __init__(self, daemon):
        address = urlsplit(daemon.url)
        self.key = daemon.key
        self.socket = socket.create_connection((address.hostname, address.port), PATIENCE)
        self.close = weakref.finalize(self, self.socket.close)

    def send(self, data):
        self.socket.sendall(data.encode("latin-1") if isinstance(data, str) else data)
        return self

    def begin(self, line, *headers):
        """Sends a request's line, such as "GET /", the key and the headers."""
        lines = [f"{line} HTTP/1.1", "Host: faced", f"Authorization: Bearer {self.key}", *headers]
        return self.send("\r\n".join(lines) + "\r\n\r\n")

    def post(self, path, body, withheld=0):
        """Sends all of a request but its last `withheld` bytes, which `finish` sends."""
        self.rest = body[len(body) - withheld :]
        self.begin(f"POST {path}", f"Content-Length: {len(body)}")
        return self.send(body[: len(body) - withheld])

    def offer(self, path, body):
        """Returns once the daemon has admitted the request. `finish` sends the body."""
        self.rest = body
        self.begin(f"POST {path}", f"Content-Length: {len(body)}", "Expect: 100-continue")
        assert self.socket.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        return self

    def finish(self):
        return self.send(self.rest)

    def reply(self, method="GET"):
        response = http.client.HTTPResponse(self.socket, method=method)
        response.begin()
        return Reply(response.status, response.headers, response.read())

    def readable(self, seconds=0):
        waiting = select.poll()
        waiting.register(self.socket, select.POLLIN)
        return bool(waiting.poll(seconds * 1000))

    def closed(self, seconds=0):
        """Whether the daemon closes the connection, with nothing more to say, within that time."""
        try:
            return self.readable(seconds) and not self.socket.recv(1, socket.MSG_PEEK)
        except ConnectionError:
            return True

    def drip(self, byte="x"):
        try:
            self.send(byte)
        except ConnectionError:
            pass


def multipart(parts, boundary="XyZ", disposition='form-data; name="{}"'):
    """A form's body, from names and their bytes."""
    body = b""
    for name, content in parts.items():
        head = f"--{boundary}\r\nContent-Disposition: {disposition.format(name)}\r\n\r\n"
        body += head.encode() + content + b"\r\n"
    return body + f"--{boundary}--\r\n".encode()


def metrics(daemon):
    """Each series, as in 'name{label="value"}', with its value."""
    reply = daemon.client.request("GET", "/metrics")
    reply.expect(200)
    found = re.findall(r"^([^#].*) (\S+)$", reply.body.decode(), re.MULTILINE)
    return {series: float(value) for series, value in found}


def log_lines(daemon):
    return [json.loads(line) for line in daemon.log.split("\n")[:-1]]


def logged(daemon, **members):
    """Waits for the lines of the log that have these members."""
    return eventually(
        lambda: [line for line in log_lines(daemon) if members.items() <= line.items()]
    )
