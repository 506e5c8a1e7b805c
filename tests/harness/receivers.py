"""Receivers of events on loopback: a webhook of our own, and a real Mosquitto."""

import contextlib
import json
import os
import pwd
import socket
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.client import eventually
from harness.daemon import ROOT


def verify(secret, headers, body):
    """The event, if the library of Standard Webhooks accepts its signature."""
    if (folder := str(ROOT / "build/python")) not in sys.path:
        sys.path.append(folder)
    import standardwebhooks

    return standardwebhooks.Webhook(secret).verify(body, headers)


def certificate(folder):
    """The files of a self-signed one for 127.0.0.1, and of its key."""
    files = folder / "certificate.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
    command += "-subj /CN=receiver -addext subjectAltName=IP:127.0.0.1"
    arguments = [*command.split(), "-out", files[0], "-keyout", files[1]]
    subprocess.run(arguments, check=True, capture_output=True)
    return files


class Webhook:
    """`answer` gives the status for an event, or None to hang up. It may take its time."""

    def __init__(self, answer=lambda event: 204, headers=(), tls=None):
        self.answer, self.attempts, self.taken = answer, [], []
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                webhook.attempts.append((dict(self.headers), body))
                if not (status := webhook.answer(json.loads(body))):
                    return
                if status < 300:
                    webhook.taken.append(json.loads(body))
                with contextlib.suppress(OSError):  # the daemon has given up
                    self.send_response(status)
                    for header in headers:
                        self.send_header(*header)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server.server_port}/hook"

    def told(self):
        """The type and the identity of each event that it has taken."""
        return [(event["type"], event["data"].get("identity")) for event in self.taken]

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


class Mosquitto:
    """It forgets what it retains when it stops."""

    USER, PASSWORD = "faced", "p@ss/word:1"

    def __init__(self, folder, tls=None):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"mqtt{'s' if tls else ''}://127.0.0.1:{self.port}"
        self.settings, passwords = folder / "mosquitto.conf", folder / "passwords"
        subprocess.run(
            ["mosquitto_passwd", "-b", "-c", passwords, self.USER, self.PASSWORD], check=True
        )
        lines = [f"user {pwd.getpwuid(os.getuid()).pw_name}", f"password_file {passwords}"]
        lines += ["log_dest none", f"listener {self.port} 127.0.0.1"]
        lines += [f"certfile {tls[0]}", f"keyfile {tls[1]}"] if tls else []
        self.settings.write_text("\n".join(lines) + "\n")
        self.subscriber = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(self.port), "-F", "%t %p"]
        self.subscriber += ["-u", self.USER, "-P", self.PASSWORD, "-t", "#"]

    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        self.process = subprocess.Popen(["/usr/sbin/mosquitto", "-c", self.settings])
        eventually(self.listens)
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def publish(self, topic, *flags):
        command = ["mosquitto_pub", *self.subscriber[1:5], "-u", self.USER, "-P", self.PASSWORD]
        subprocess.run([*command, "-q", "1", "-t", topic, "-m", "null", *flags], check=True)

    @contextlib.contextmanager
    def subscription(self):
        """Gives a growing list of (topic, JSON or None), which starts with all that is retained."""
        messages = []
        self.publish("marker/retained", "-r")

        def read(lines):
            for topic, _, payload in (line.rstrip("\n").partition(" ") for line in lines):
                messages.append((topic, json.loads(payload or "null")))

        with subprocess.Popen(self.subscriber, stdout=subprocess.PIPE, text=True) as process:
            (reader := threading.Thread(target=read, args=[process.stdout])).start()
            try:
                eventually(lambda: messages)
                self.publish("marker/live")
                eventually(lambda: ("marker/live", None) in messages)
                yield messages
            finally:
                process.kill()
                reader.join()

    def retained(self):
        with self.subscription() as messages:
            return {topic: value for topic, value in messages if value is not None}
