"""Cameras on loopback, which speak MJPEG, snapshots and RTSP."""

import base64
import contextlib
import hashlib
import http.client
import http.server
import itertools
import re
import socketserver
import struct
import subprocess
import threading

USER, PASSWORD = "admin", "s3cret/p@ss:'#%"


def md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


def challenge(scheme):
    return 'Basic realm="c"' if scheme == "basic" else 'Digest realm="c", nonce="n"'


def is_authorised(scheme, method, header):
    if scheme == "basic":
        return header == "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    fields = dict(re.findall(r'(\w+)="([^"]*)"', header or ""))
    expected = md5(md5(USER, "c", PASSWORD), "n", md5(method, fields.get("uri", "")))
    return not scheme or fields.get("response") == expected


class Server(socketserver.ThreadingTCPServer):
    """`scheme` is None, "basic" or "digest". `requests` counts those that were let in."""

    daemon_threads = allow_reuse_address = True

    def __init__(self, handler, scheme):
        super().__init__(("127.0.0.1", 0), handler)
        self.scheme, self.requests, self.closed = scheme, 0, threading.Event()
        self.host = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()


def http_camera(reply, scheme=None):
    """`reply(server)` gives a status, a content type, and the body in pieces."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not is_authorised(scheme, "GET", self.headers["Authorization"]):
                self.send_response(401)
                self.send_header("WWW-Authenticate", challenge(scheme))
                self.send_header("Content-Length", 0)
                self.end_headers()
                return
            self.server.requests += 1
            status, kind, pieces = reply(self.server)
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                for piece in pieces:
                    self.wfile.write(piece)

        def log_message(self, *_):
            pass

    return Server(Handler, scheme)


def paced(server, items, seconds=0.05):
    """Repeats the items at a camera's pace, until it is closed."""
    for item in itertools.cycle(items):
        if server.closed.wait(seconds):
            return
        yield item


def encode_video(frames, *output):
    """Runs ffmpeg on JPEG frames that are a tenth of a second apart, and gives its stdout."""
    command = "ffmpeg -v error -f jpeg_pipe -r 10 -i - -c:v libx264 -preset ultrafast -threads 1"
    arguments = [*command.split(), "-pix_fmt", "yuv420p", *output]
    return subprocess.run(
        arguments, input=b"".join(frames), stdout=subprocess.PIPE, check=True
    ).stdout


def rtsp_camera(frames, scheme=None):
    """Serves the frames in a loop as H.264 over TCP. Its first connection breaks after one loop."""
    units = re.split(b"\0?\0\0\1", encode_video(frames, "-g", "5", "-f", "h264", "-"))[1:]
    description = (
        "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n"
        "a=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:video\r\n"
    )

    class Handler(socketserver.StreamRequestHandler):
        def answer(self, status, number, header, body=""):
            head = f"RTSP/1.0 {status}\r\nCSeq: {number}\r\nSession: 1\r\n{header}\r\n"
            self.wfile.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())

        def play(self):
            self.server.requests += 1
            most, pictures = len(frames) if self.server.requests == 1 else None, 0
            for number, unit in enumerate(paced(self.server, units, 0.02)):
                is_picture = unit[0] & 31 <= 5
                fields = 0x80, 96 | is_picture << 7, number % 65536, pictures * 9000, 1
                packet = struct.pack(">BBHII", *fields) + unit
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
                pictures += is_picture
                if pictures == most:
                    return

        def handle(self):
            with contextlib.suppress(ConnectionError):
                while line := self.rfile.readline():
                    method, headers = (
                        line.split()[0].decode(),
                        http.client.parse_headers(self.rfile),
                    )
                    number = headers["CSeq"]
                    if not is_authorised(scheme, method, headers["Authorization"]):
                        self.answer(
                            "401 Unauthorized", number, f"WWW-Authenticate: {challenge(scheme)}"
                        )
                        continue
                    body = description if method == "DESCRIBE" else ""
                    self.answer("200 OK", number, "Transport: RTP/AVP/TCP;interleaved=0-1", body)
                    if method == "PLAY":
                        return self.play()

    return Server(Handler, scheme)
