"""`faced watch`, with cameras on loopback and the real ffmpeg."""

import contextlib
import http.server
import json
import queue
import re
import signal
import threading
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

import pytest
import yaml
from harness import clips
from harness import photos as real
from harness.cameras import PASSWORD, USER, encode_video, http_camera, paced, rtsp_camera
from harness.client import eventually
from harness.daemon import PATIENCE, ROOT
from harness.drawing import draw, encode
from harness.emulation import MODE as EMULATED
from harness.shell import NOT_FOUND, UNREACHABLE, USAGE, Shell, running, write

MJPEG = "multipart/x-mixed-replace; boundary=--frame"
SECRET = "s3cret"


def picture(number, **options):
    return encode(draw(number).convert("RGB"), "JPEG", **options)


def part(frame):
    return b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + frame + b"\r\n"


@pytest.fixture
def recorder(tmp_path):
    """Stands in for the daemon. It queues each frame with its query, and replies once `.open`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            frame = self.rfile.read(int(self.headers["Content-Length"]))
            server.frames.put((frame, parse_qs(urlsplit(self.path).query)))
            server.open.wait()
            self.send_response(server.statuses.pop() if server.statuses else 200)
            with contextlib.suppress(ConnectionError):  # from a command that was stopped
                self.end_headers()
                self.wfile.write(b'{"faces": [], "ended": []}')

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.frames, server.open, server.statuses = queue.Queue(), threading.Event(), []
        server.open.set()
        server.next = lambda: server.frames.get(timeout=PATIENCE)
        url = f"http://127.0.0.1:{server.server_port}"
        server.faced = Shell(tmp_path, FACED_URL=url, FACED_KEY="for-the-mock")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.open.set()
        server.shutdown()


@pytest.fixture
def faced(daemon, tmp_path):
    return Shell.at(daemon, tmp_path)


@pytest.fixture(scope="module")
def albums(daemon):
    return real.albums_or_portraits(daemon.client, 2, 2)


def enrolled(door, albums):
    door.enrol("alice", albums[0][0])
    door.person("PATCH", "alice", {"display_name": "Alice\u202e"}).expect(200)
    return door


def test_frames_come_whole_out_of_streams_as_cameras_send_them(recorder):
    thumbnail = b"Exif\0\0" + picture(9)
    frames = [picture(0), picture(1, exif=thumbnail), picture(2, progressive=True), picture(3)]
    pieces = [
        frames[3][500:] + part(frames[0]),  # joined in the middle of a frame
        b"--other\nContent-Length: 12\n\n" + frames[1] + b"\0\0\0",
        part(frames[3][:-300]) + frames[2],  # one that is cut short, then no headers at all
        b"--frame\r\nContent-Type: audio/basic\r\n\r\n\xff\xd8\x01\xff\xd9\r\n" + part(frames[3]),
    ]
    sent = queue.Queue()
    with (
        http_camera(lambda _: (200, MJPEG, iter(sent.get, None))) as camera,
        running(recorder.faced, "watch", "door", f"http://{camera.host}/", "--fps", 60),
    ):
        for piece, frame in zip(pieces, frames, strict=True):
            for start in range(0, len(piece), 333):
                sent.put(piece[start : start + 333])
            assert recorder.next()[0] == frame
    sent.put(None)


@pytest.mark.parametrize("kind", [MJPEG, "image/jpeg"])
def test_a_camera_that_leaves_out_the_end_marker_is_read(faced, create, albums, kind):
    door = enrolled(create(input="photo"), albums)
    frames = [frame.removesuffix(b"\xff\xd9") for frame in clips.Camera().visit(albums[0][1], 5)]

    def reply(camera):
        pieces = paced(camera, map(part, frames))
        return 200, kind, pieces if kind == MJPEG else [frames[camera.requests % len(frames)]]

    with (
        http_camera(reply) as camera,
        running(faced, "watch", door.name, f"http://{camera.host}", "--arrivals") as watch,
    ):
        eventually(lambda: "arrived  alice" in watch.out())
    assert "Trying again" not in watch.err()


def test_a_file_may_be_given_as_a_url(recorder, tmp_path):
    encode_video([picture(0)] * 2, tmp_path / "a b.mp4")
    recorder.faced("watch", "door", (tmp_path / "a b.mp4").as_uri())
    assert recorder.next()[1]["source"] == ["a b.mp4"]


def test_a_slow_daemon_gets_the_newest_frame_and_none_before_it(recorder):
    frames, sent = [picture(number) for number in range(6)], queue.Queue()

    def reply(camera):
        return 200, MJPEG, iter(sent.get, None)

    recorder.open.clear()
    with (
        http_camera(reply) as camera,
        running(recorder.faced, "watch", "c", f"http://{camera.host}"),
    ):
        sent.put(part(frames[0]))
        first, query = recorder.next()
        sent.put(b"".join(map(part, frames[1:])))
        sent.put(None)
        eventually(lambda: camera.requests == 2)  # so it has read them all
        recorder.open.set()
        second, later = recorder.next()
    sent.put(None)
    assert (first, second) == (frames[0], frames[-1])
    assert datetime.fromisoformat(query["time"][0]) <= datetime.fromisoformat(later["time"][0])


@pytest.mark.parametrize("way", ["url", "variable", "file", "whole url"])
def test_a_password_reaches_the_camera_and_nothing_else(recorder, tmp_path, way):
    scheme, kind = ("basic", "PNG") if way == "file" else ("digest", "JPEG")
    frame = encode(draw(0), kind)
    with http_camera(lambda _: (200, f"image/{kind.lower()}", [frame]), scheme) as camera:
        place = f"{camera.host}/{SECRET}.cgi?pwd={SECRET}"
        bare, whole = f"http://{USER}@{place}", f"http://{USER}:{quote(PASSWORD, '@')}@{place}"
        write(tmp_path / "password", f"{PASSWORD}\r\n".encode())
        arguments, env = {
            "url": ([whole], {}),
            "variable": ([bare], {"FACED_CAMERA_PASSWORD": PASSWORD}),
            "file": ([bare, "--password-file", "password"], {}),
            "whole url": ([], {"FACED_CAMERA_URL": whole}),
        }[way]
        with running(recorder.faced, "watch", "door", *arguments, **env) as watch:
            (first, query), (second, _) = recorder.next(), recorder.next()
            # An emulator has a command line of its own, which faced cannot blank.
            command_line = "" if EMULATED else Path(f"/proc/{watch.pid}/cmdline").read_text()
        refusal = recorder.faced("watch", "door", f"http://{USER}:{SECRET}@{place}", status=1)
    assert first == second == frame
    assert query["source"][0].startswith(camera.host) and "refuses the user" in refusal
    assert SECRET not in f"{query}{command_line}{watch.out()}{watch.err()}{refusal}"


def test_mistakes_are_explained_without_the_password(recorder, tmp_path):
    faced = recorder.faced
    write(tmp_path / "notes.mp4", b"not a video")
    with http_camera(lambda c: (404 if c.requests > 1 else 200, "text/html", [b"<p>"])) as camera:
        login = f"{USER}:{SECRET}"
        url = f"http://{login}@{camera.host}/"
        for arguments, status, cause in [
            (["door", url], 1, "no JPEG"),
            (["door", url], 1, "status 404"),
            (["door", url, "--ffmpeg"], 1, "404"),
            ([url, "door"], USAGE, "collection's name"),
            (["door", f"{login}@{camera.host}/"], USAGE, "no URL"),
            (["door", f"rtsp://{login}/more@{camera.host}/"], USAGE, "%2F"),
            (["door", f"rtsp://{login}"], USAGE, "looks like"),
            (["door", url, "--fps", 0], USAGE, "--fps"),
            (["door", url, f"--password={SECRET}"], USAGE, "FACED_CAMERA_PASSWORD"),
            (["door", "notes.mp4", "--start", "2999-01-28 08:00"], USAGE, "--start"),
            (["door", "notes.mp4"], 1, "cannot read the video"),
            (["door", "/dev/null"], 1, "No picture"),
            (["door"], USAGE, "FACED_CAMERA_URL"),
        ]:
            output = faced("watch", *arguments, status=status)
            assert cause in output and SECRET not in output
    assert recorder.frames.empty()


@pytest.mark.skipif(bool(EMULATED), reason="the emulator itself is found through PATH")
def test_a_missing_ffmpeg_is_explained(recorder, tmp_path):
    write(tmp_path / "notes.mp4", b"not a video")
    output = recorder.faced("watch", "door", "notes.mp4", status=1, PATH=str(tmp_path))
    assert "apt install ffmpeg" in output


def test_a_lost_camera_is_reported_once_and_found_again(recorder):
    def reply(camera):
        return 503 if camera.requests in (2, 3) else 200, "image/jpeg", [picture(0)]

    with (
        http_camera(reply) as camera,
        running(recorder.faced, "watch", "door", f"http://{camera.host}") as watch,
    ):
        eventually(lambda: "sends pictures" in watch.err())
    assert watch.err().count("status 503") == 1


def test_a_break_is_reported_though_the_daemon_was_busy_all_through_it(recorder):
    def reply(camera):
        return 503 if camera.requests == 2 else 200, "image/jpeg", [picture(0)]

    recorder.open.clear()
    with (
        http_camera(reply) as camera,
        running(recorder.faced, "watch", "door", f"http://{camera.host}") as watch,
    ):
        eventually(lambda: camera.requests > 3)
        recorder.open.set()
        eventually(lambda: "sends pictures" in watch.err())
    assert watch.err().count("status 503") == 1


def test_a_file_loses_no_frame_to_a_daemon_that_is_away(recorder, tmp_path):
    encode_video([picture(number) for number in range(10)], tmp_path / "-a:b c.mp4")
    recorder.statuses += [200, 502, 200]
    recorder.faced("watch", "--fps", 5, "--start", "2020-01-31T10:00Z", "--", "door", "-a:b c.mp4")
    queries = [query for _, query in recorder.frames.queue]
    assert {query["source"][0] for query in queries} == {"-a:b c.mp4"}
    times = [query["time"][0].removeprefix("2020-01-31T10:00:00") for query in queries]
    assert times == ["Z", ".200Z", ".200Z", ".400Z", ".600Z", ".800Z"]


def test_a_file_that_is_cut_short_is_watched_with_a_warning(recorder, tmp_path):
    path = tmp_path / "cut.mkv"
    encode_video([picture(number % 9) for number in range(100)], path)
    assert "cut short" not in recorder.faced("watch", "door", path, "--fps", 1)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "cut short" in recorder.faced("watch", "door", path, "--fps", 1)


def test_a_signal_ends_the_wait_for_a_reply_and_ends_ffmpeg(recorder, tmp_path):
    encode_video([picture(0)] * 300, tmp_path / "long.mp4")
    recorder.open.clear()
    with running(recorder.faced, "watch", "door", "long.mp4") as watch:
        recorder.next()
        (child,) = children(watch)
        watch.send_signal(signal.SIGINT)
        watch.wait(PATIENCE)
    assert not child.exists()


def children(process):
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # a process that has ended meanwhile
            if f"\nPPid:\t{process.pid}\n" in (path / "status").read_text():
                found.append(path)
    return found


def test_a_video_gives_one_line_for_each_visit(faced, create, albums, tmp_path):
    door, camera = enrolled(create(input="photo"), albums), clips.Camera()
    pause = [camera.frame()] * 25
    frames = [*camera.visit(albums[0][1], 12), *pause, *camera.visit(albums[1][1], 12)]
    encode_video(frames, tmp_path / "door.mp4")
    faced("watch", door.name, "door.mp4", "--json", "--arrivals")
    visits = [json.loads(line) for line in faced.out.splitlines()]
    assert [(visit["event"], visit["identity"], visit["offset"]) for visit in visits] == [
        ("identified", "alice", 0),
        ("ended", "alice", 0),
        ("ended", None, 3.7),
    ]
    assert (visits[1]["frames"], visits[2]["reason"]) == (12, "stranger")
    assert all(a["last_seen"] <= b["last_seen"] for a, b in pairwise(visits[1:]))
    status, screen = faced.on_terminal("watch", door.name, "door.mp4")
    assert status == 0 and re.search(r"Watching +\[#+ +\]", screen)
    assert re.search(
        r"0:00:00.0 +1.1 s  alice  Alice\\u202e.*0:00:03.7 +1.1 s  \(unknown\)", screen, re.S
    )
    faced("watch", "no-such-door", "door.mp4", status=NOT_FOUND)


def test_rtsp_is_read_again_after_a_break_with_no_password_in_sight(faced, create, albums):
    door = enrolled(create(input="photo"), albums)
    with rtsp_camera(clips.Camera().visit(albums[0][1], 10), "digest") as camera:
        url = f"rtsp://{USER}@{camera.host}/{SECRET}"
        arguments = "watch", door.name, url, "--arrivals"
        with running(faced, *arguments, FACED_CAMERA_PASSWORD=PASSWORD) as watch:
            eventually(lambda: camera.requests == 2 and "sends pictures" in watch.err())
            (child,) = children(watch)
            seen = "".join((child / name).read_text() for name in ("cmdline", "environ"))
            eventually(lambda: "arrived  alice" in watch.out())
        refusal = faced(*arguments, status=1, FACED_CAMERA_PASSWORD=f"{SECRET}-wrong")
    with running(faced, *arguments, FACED_CAMERA_PASSWORD=PASSWORD) as absent:
        eventually(lambda: "Connection refused" in absent.err())
    assert " s  alice" in watch.out() and "refuses the user" in refusal
    assert SECRET not in seen + watch.out() + watch.err() + refusal + absent.err()


def test_a_camera_outlasts_a_restart_of_the_daemon(start, albums, tmp_path):
    daemon = start()
    enrolled(daemon.client.create("door"), albums)
    faced, frames = Shell.at(daemon, tmp_path), clips.Camera().visit(albums[0][1], 5)
    encode_video(frames, tmp_path / "door.mp4")
    with (
        http_camera(lambda camera: (200, MJPEG, paced(camera, map(part, frames)))) as camera,
        running(faced, "watch", "door", f"http://{camera.host}", "--arrivals", "--json") as watch,
    ):
        eventually(lambda: "alice" in watch.out())
        daemon.stop()
        eventually(lambda: "Trying again" in watch.err())
        faced("watch", "door", "door.mp4", status=UNREACHABLE)
        before = watch.out().count('"identified"')
        daemon.flags += ["--listen", urlsplit(daemon.url).netloc]
        daemon.start()
        eventually(lambda: watch.out().count('"identified"') > before)
    assert watch.out().count('"identified"') == watch.out().count('"ended"')


def test_the_compose_example_watches_a_camera(recorder):
    text = (ROOT / "docker/compose.camera.yaml").read_text()
    with http_camera(lambda _: (200, "image/jpeg", [picture(0)]), "digest") as camera:
        given = {"URL": f"http://{USER}@{camera.host}/", "PASSWORD": PASSWORD, "KEY": "key"}

        def filled(value):
            value = re.sub(r"\$\{CAMERA_(\w+).*\}", lambda found: given[found[1]], value)
            return re.sub(r"\$\{\w+:-(.*)\}", r"\1", value)

        (service,) = yaml.safe_load(text)["services"].values()
        env = {name: filled(value) for name, value in service["environment"].items()}
        env["FACED_URL"] = recorder.faced.env["FACED_URL"]
        with running(recorder.faced, *map(filled, service["command"]), **env):
            assert recorder.next()[1]["source"] == ["front door"]
