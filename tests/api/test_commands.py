"""The client commands, run as a user runs them."""

import http.server
import json
import os
import re
import shutil
import subprocess
import threading
from collections import Counter

import pytest
from harness import photos as real
from harness.drawing import draw, encode, face, person_name
from harness.shell import KEY_REFUSED, NOT_FOUND, SOME_REFUSED, UNREACHABLE, USAGE, Shell, write
from PIL import Image
from PIL.ImageFilter import GaussianBlur


@pytest.fixture
def faced(daemon, tmp_path):
    return Shell(tmp_path, FACED_URL=daemon.url, FACED_KEY=daemon.key)


@pytest.fixture
def crops(create):
    return create(auto_train=False)


@pytest.fixture
def photos(tmp_path):
    for person in range(4):
        for shot in range(3):
            write(tmp_path / "photos" / person_name(person) / f"{shot}.png", face(person, shot))
    return tmp_path / "photos"


@pytest.fixture
def mock():
    """A server that gives the replies queued in `.replies`, and notes the keys it gets."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.keys.append(self.headers["Authorization"])
            status, headers, body = server.replies.pop(0)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            """Takes a batch of up to `.most` faces, and notes whose they are."""
            faces = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["faces"]
            if len(faces) > server.most:
                server.replies.append((413, {}, b""))
            else:
                server.batches.append(Counter(each["identity"] for each in faces))
                results = [{"id": "", "created": True}] * len(faces)
                server.replies.append((200, {}, json.dumps({"results": results}).encode()))
            self.do_GET()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.keys, server.batches = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_every_command_has_a_help_with_an_example(tmp_path):
    faced = Shell(tmp_path)
    actions = []
    for command in re.findall(r"^  ([a-z]+) ", faced("--help"), re.MULTILINE):
        verbs = re.findall(
            r"^  faced ([a-z]+ [a-z]+) .*FLAGS", faced(command, "--help"), re.MULTILINE
        )
        actions += verbs or [command]
    assert {"enroll", "watch", "audit", "people invite", "receivers test"} < set(actions)
    for action in set(actions) - {"serve", "copy", "cluster", "eval"}:
        examples = faced(*action.split(), "--help").partition("Example")[2]
        assert f" faced {action}" in examples
    faced("keys", status=USAGE)
    faced("keys", "list", "--no-such-flag", status=USAGE)
    faced("identify", "only-a-collection", status=USAGE)


def test_a_newcomer_enrols_and_identifies_with_no_settings(start, photos, tmp_path):
    daemon = start(folder=tmp_path)
    faced = Shell(tmp_path, FACED_DATA="")
    assert "Enrolled 12 faces" in faced("enroll", "staff", "photos", "--input", "crop")
    assert daemon.client.collection("staff").names() == [person_name(p) for p in range(4)]
    heading, row = faced("identify", "staff", "photos/person-02/1.png").splitlines()
    assert row.split() == [
        "photos/person-02/1.png",
        "person-02",
        "92x112+0+0",
        "1.000",
        "person-02",
    ]
    assert heading.index("SCORE") == row.index("1.000")
    daemon.stop()
    assert "faced serve" in faced("collections", "list", "--data", daemon.data, status=UNREACHABLE)


def test_enrolling_again_adds_only_what_is_new(faced, crops, photos):
    faced("enroll", crops.name, photos)
    write(photos / "person-00" / "holiday" / "no extension", face(0, 7))
    assert "Enrolled 1 face in" in faced("enroll", crops.name, f"{photos}/")
    assert "12 already there" in faced.out
    assert len(crops.faces(identity="person-00")) == 4
    assert crops.info()["faces"] == 13


def test_stray_files_are_passed_over(faced, crops, photos):
    for name in [".DS_Store", "README.txt", "person-00/Thumbs.db", "person-00/._0.png"]:
        write(photos / name, b"litter")
    for name in [".trash/0.png", "__MACOSX/person-00/0.png", "person-00/@eaDir/thumb.png"]:
        write(photos / name, face(9))
    os.mkfifo(photos / "person-01" / "pipe.jpg")
    (photos / "person-01" / "loop").symlink_to(photos)
    assert "0 refused, 6 stray files" in faced("enroll", crops.name, photos)
    assert faced.err == ""
    assert crops.info()["faces"] == 12


def test_each_refused_photo_is_listed_with_its_reason(faced, crops, photos):
    refused = {
        "loose.png": (face(5), "no person's folder"),
        "person-00/cut.png": (face(0)[:200], "cut short"),
        "person-00/empty.JPG": (b"", "empty"),
        "person-01/scan.jpg": (b"%PDF-1.4", "PDF is not supported"),
        "tab\there/0.png": (face(6), "control character"),
        os.fsdecode(b"Jos\xe9/0.png"): (face(7), "not UTF-8"),
    }
    for name, (content, _) in refused.items():
        write(photos / name, content)
    (photos / "person-02" / "gone.jpg").symlink_to("nowhere")
    faced("enroll", crops.name, "photos", status=SOME_REFUSED)
    reasons = dict(line.split(": ", 1) for line in faced.err.splitlines())
    for name, (_, reason) in refused.items():
        assert reason in reasons.pop(
            "photos/" + name.replace("\t", "\\u0009").replace("\udce9", "\\ufffd")
        )
    assert reasons == {"photos/person-02/gone.jpg": "Cannot read it: No such file or directory."}
    assert crops.info()["faces"] == 12


def test_choosing_a_face_afterwards_adds_only_the_group_photos(faced, client, create, tmp_path):
    real.need_photos(client)
    staff = create(input="photo")
    first, second = (
        Image.open(real.people()[name][0]).crop((55, 35, 195, 215)) for name in real.regulars()[:2]
    )
    group = Image.new("RGB", (500, 300))
    group.paste(first, (180, 60))
    group.paste(second, (350, 60))
    write(tmp_path / "album/person-00/alone.jpg", real.jpeg(first))
    write(tmp_path / "album/person-00/group.jpg", real.jpeg(group))
    assert "group.jpg: " in faced("enroll", staff.name, "album", status=SOME_REFUSED)
    assert "--face" in faced.err
    assert "1 already there" in faced("enroll", staff.name, "album", "--face", "central")
    assert staff.info()["faces"] == 2
    write(tmp_path / "wall.png", encode(Image.new("RGB", (99, 99))))
    rows = faced("identify", staff.name, "album/person-00/group.jpg", "wall.png")
    assert [rows.count(text) for text in ("group.jpg", "(unknown)", "(no face)")] == [2, 1, 1]


def test_mistakes_create_nothing(faced, client, crops, photos):
    assert "--identity" in faced("enroll", "mistake", photos / "person-00", status=USAGE)
    assert "No such file" in faced("enroll", "mistake", "missing", status=USAGE)
    assert "photo or crop" in faced("enroll", "mistake", photos, "--input", "x", status=USAGE)
    client.collection("mistake").request("GET").expect(404)
    assert "input crop" in faced("enroll", crops.name, photos, "--input", "photo", status=1)
    assert crops.info()["faces"] == 0


def test_batches_shrink_to_fit_the_daemons_limit(start, photos, tmp_path):
    daemon = start("--max-body", "30K")
    write(photos / "person-00" / "large.bmp", encode(draw(0).resize((1200, 1200)), "BMP"))
    faced = Shell(tmp_path, FACED_DATA=str(daemon.data))
    faced("enroll", "staff", photos, "--input", "crop", status=SOME_REFUSED)
    assert "Enrolled 12 faces" in faced.out
    assert "large.bmp" in faced.err


@pytest.mark.parametrize(
    ("size", "most", "batches"),
    [
        (1, 1000, [{"a": 150}, {"b": 1000}, {"b": 1, "c": 2}]),
        (3 << 19, 1000, [{"a": 1}, {"b": 4}, {"c": 2}]),
        (1, 6, [{"a": 2}, {"b": 5}, {"c": 2}]),
    ],
)
def test_a_person_is_cut_in_two_only_if_they_fit_no_batch(mock, tmp_path, size, most, batches):
    for name, count in sum(map(Counter, batches), Counter()).items():
        for shot in range(count):
            write(tmp_path / "album" / name / f"{shot}.jpg", bytes(size))
    mock.most = most
    mock.replies.append((200, {}, b'{"input": "photo"}'))
    Shell(tmp_path, FACED_URL=mock.url, FACED_KEY="for-the-mock")("enroll", "staff", "album")
    assert mock.batches == batches


def test_a_wrong_photo_is_outvoted_then_forced_then_a_conflict(faced, client, create, tmp_path):
    real.need_photos(client)
    staff = create(input="photo")
    own, other = (real.people()[name] for name in real.regulars()[:2])
    for shot, path in enumerate([other[0], *own[:3]]):
        write(tmp_path / f"album/alice/{shot}.jpg", path.read_bytes())
    enrol = ["enroll", staff.name, "album", "--face", "central"]
    assert "Enrolled 3 faces" in faced(*enrol, status=SOME_REFUSED)
    assert faced.err.startswith("album/alice/0.jpg: ") and "--force" in faced.err
    assert faced.json("conflicts", staff.name) == []
    assert "Enrolled 1 face " in faced(*enrol, "--force")
    _, row = faced("conflicts", staff.name).splitlines()
    assert row.split() == ["face_mismatch", "alice", staff.faces()[-1]["id"], "-", "-"]

    staff.enrol_all((("twin", path.read_bytes()) for path in own[:3]), face="central", force=True)
    staff.request("DELETE", f"/faces/{row.split()[2]}").expect(204)
    assert "(ambiguous)" in faced("identify", staff.name, own[0])
    write(tmp_path / "blur.jpg", real.jpeg(Image.open(other[0]).filter(GaussianBlur(5))))
    assert "(low quality)" in faced("identify", staff.name, "blur.jpg")


def test_more_people_than_a_batch_or_a_page_holds(faced, create, tmp_path):
    tiny = create(size=[4, 4], descriptor="pixels", auto_train=False)
    names = [f"person-{number:04}" for number in range(1001)]
    for name in names:
        write(tmp_path / "crowd" / name / "0.pgm", b"P5 4 4 255 " + name.encode().ljust(16))
    faced("enroll", tiny.name, "crowd")
    assert [person["name"] for person in faced.json("people", "list", tiny.name)] == names


def test_identify_prints_every_file_as_json_or_a_row(faced, crops, photos):
    faced("enroll", crops.name, photos)
    write(photos / "bad.png", face(0)[:99])
    arguments = ["identify", crops.name, "photos/bad.png", "photos/person-03", "--top-k", 2]
    bad, *good = faced.json(*arguments, status=SOME_REFUSED)
    assert (bad["file"], bad["error"]["code"]) == ("photos/bad.png", "bad_image")
    assert good == [
        {
            "file": f"photos/person-03/{shot}.png",
            "faces": crops.identify_all(face(3, shot), top_k=2),
        }
        for shot in range(3)
    ]
    faced(*arguments, status=SOME_REFUSED)
    assert "(refused)" in faced.out
    assert len(faced.out.splitlines()) == 2 + 3 * 2
    crops.request("PATCH", "", {"threshold": 1e-6}).expect(200)
    write(photos / "stranger.png", face(20))
    assert "(unknown)" in faced("identify", crops.name, "photos/stranger.png")
    faced("identify", "no-such-collection", photos / "stranger.png", status=NOT_FOUND)
    faced("identify", crops.name, photos / "stranger.png", "--top-k", "many", status=USAGE)


def test_train_waits_for_the_model(faced, crops, photos):
    faced("enroll", crops.name, photos)
    assert "Model 1 serves: glram" in faced("train", crops.name, "--method=glram", "--dims=3x4")
    assert crops.model()["shape"] == [3, 4]
    assert faced.json("train", crops.name, "--method", "pca", "--dims", 5) == crops.model()
    assert "2dpca" in faced("train", crops.name, "--method", "magic", status=USAGE)


def test_collections_are_created_listed_and_deleted(faced):
    faced("collections", "create", "by-command", "--input", "crop", "--size", "40x30")
    (listed,) = [c for c in faced.json("collections", "list") if c["name"] == "by-command"]
    assert listed["size"] == [40, 30]
    assert "--yes" in faced("collections", "delete", "by-command", status=USAGE)
    assert "by-command" in faced("collections", "list")
    faced("collections", "delete", "by-command", "--yes")
    faced("collections", "delete", "by-command", "--yes", status=NOT_FOUND)


def test_people_of_any_name_are_listed_and_deleted(faced, crops, photos):
    for name in ["a/b", "50%", "a+b?c#d", "[test]", "김민준", "-dash", "%s%n"]:
        faced("enroll", crops.name, photos / "person-00" / "0.png", "--identity", name)
        assert name in faced("people", "list", crops.name, "--search", name)
        faced("people", "delete", "--yes", "--", crops.name, name)
    for name in ["..", ".", ""]:
        faced("people", "delete", crops.name, name, "--yes", status=USAGE)
    assert crops.names() == []


def test_a_terminal_gets_a_progress_bar_and_a_question(faced, crops, photos):
    assert "Enrolling   [" in faced.on_terminal("enroll", crops.name, photos)[1]
    assert "Training    [" in faced.on_terminal("train", crops.name)[1]
    assert faced.on_terminal("people", "delete", crops.name, "person-00", typed=b"\n")[0] == 1
    assert faced.on_terminal("people", "delete", crops.name, "person-01", typed=b"y\n")[0] == 0
    assert crops.names() == ["person-00", "person-02", "person-03"]
    assert faced.on_terminal("backup", "-")[0] == USAGE


def test_keys_are_created_used_and_revoked(faced, crops, photos):
    faced("keys", "create", "--role", "enroll", "--collection", crops.name, "--label", "a&b door")
    key = faced.out.strip()
    (listed,) = [k for k in faced.json("keys", "list") if k["label"] == "a&b door"]
    assert key not in faced("keys", "list")
    assert "Enrolled 12 faces" in faced("enroll", crops.name, photos, FACED_KEY=key)
    faced("people", "list", crops.name, status=KEY_REFUSED, FACED_KEY=key)
    faced("keys", "revoke", listed["id"])
    assert key not in faced("enroll", crops.name, photos, status=KEY_REFUSED, FACED_KEY=key)
    faced("keys", "create", status=USAGE)


@pytest.mark.sqlite
def test_a_backup_is_private_and_restores(faced, crops, photos, start, tmp_path):
    faced("enroll", crops.name, photos)
    faced("backup", "copy.db")
    assert (tmp_path / "copy.db").stat().st_mode & 0o077 == 0
    assert "--force" in faced("backup", "copy.db", status=1)
    faced("backup", "copy.db", "--force", status=KEY_REFUSED, FACED_KEY="wrong")
    (tmp_path / "restored/data").mkdir(parents=True)
    shutil.copy(tmp_path / "copy.db", tmp_path / "restored/data/faced.db")
    restored = start(folder=tmp_path / "restored").client.collection(crops.name)
    assert restored.identify(face(1, 9)) == crops.identify(face(1, 9))


def test_a_backup_that_breaks_off_leaves_no_file(faced, mock, tmp_path):
    mock.replies.append((200, {"Content-Length": 9999}, b"SQLite format 3"))
    faced("backup", "copy.db", "--url", mock.url, status=UNREACHABLE, FACED_KEY="for-the-mock")
    assert list(tmp_path.iterdir()) == []


def test_the_local_key_reaches_no_other_server(daemon, mock, tmp_path):
    faced = Shell(tmp_path, FACED_DATA=str(daemon.data), http_proxy=mock.url, no_proxy="")
    faced("keys", "list")
    assert "FACED_KEY" in faced("keys", "list", "--url", mock.url, status=KEY_REFUSED)
    assert mock.keys == []


def test_a_certificate_is_checked_unless_the_daemon_was_found_locally(start, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    daemon = start("--tls-certificate", certificate, "--tls-key", key)
    faced = Shell(tmp_path, FACED_DATA=str(daemon.data))
    faced("keys", "list")
    named = daemon.url.replace("127.0.0.1", "localhost")
    assert "--ca-file" in faced("keys", "list", "--url", named, status=UNREACHABLE)
    faced("keys", "list", "--url", named, "--ca-file", certificate)


def test_a_busy_daemon_is_asked_again_and_a_redirect_is_not_followed(mock, tmp_path):
    faced = Shell(tmp_path, FACED_URL=mock.url, FACED_KEY="for-the-mock")
    mock.replies += [(503, {"Retry-After": 0}, b"{}"), (200, {}, b'{"keys": []}')]
    assert faced.json("keys", "list") == []
    mock.replies += [(307, {"Location": f"{mock.url}/elsewhere"}, b""), (200, {}, b"<html>")]
    assert "307" in faced("keys", "list", status=1)
    assert "not as faced does" in faced("keys", "list", status=1)
    assert mock.keys == ["Bearer for-the-mock"] * 4


def test_control_characters_from_a_server_stay_text(mock, tmp_path):
    faced = Shell(tmp_path, FACED_URL=mock.url, FACED_KEY="for-the-mock")
    name = "a\x1b[2J\x9b\u202e\x7f\r\nb"
    page = 200, {}, json.dumps({"identities": [{"name": name}]}).encode()
    problem = 404, {}, json.dumps({"error": {"code": "x", "message": name}}).encode()
    mock.replies += [page, problem, page]
    shown = faced("people", "list", "c") + faced("people", "list", "c", status=NOT_FOUND)
    assert shown.count(r"a\u001b[2J\u009b\u202e\u007f\u000d\u000ab") == 2
    assert faced.json("people", "list", "c") == [{"name": name}]
    assert faced.out.removesuffix("\n").isprintable()


@pytest.mark.parametrize("saved", ["{}", "\ufeff{}\r\n", " {} \t\n\n"])
def test_the_daemon_and_the_commands_read_an_edited_key_file_alike(start, tmp_path, saved):
    key = "a-key-of-our-own"
    write(tmp_path / "data/admin.key", saved.format(key).encode())
    daemon = start(folder=tmp_path)
    daemon.client.with_key(key).create("door", input="crop")
    assert "door" in Shell(tmp_path)("collections", "list", "--data", daemon.data)


def test_compare(daemon, tmp_path):
    (first, second), (other, _) = real.albums_or_portraits(daemon.client, 2, 2)
    for name, file in ("first", first), ("second", second), ("other", other):
        (tmp_path / name).write_bytes(file)
    faced = Shell(tmp_path, FACED_URL=daemon.url, FACED_KEY=daemon.key)
    assert faced("compare", "first", "second").startswith("Match (score ")
    assert faced("compare", "first", "other").startswith("No match (score ")
    usual = faced.json("compare", "first", "other")
    assert (
        faced.json("compare", "first", "other", "--false-match-rate=0.1")["score"] > usual["score"]
    )
    assert "absent: Cannot read" in faced("compare", "first", "absent", status=1)
