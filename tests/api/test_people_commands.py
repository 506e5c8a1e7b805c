"""The commands of people, groups, invitations, keys, settings and the audit trail."""

import json
import re
import subprocess
import time
from datetime import datetime

import pytest
from harness import photos as real
from harness.drawing import face
from harness.shell import KEY_REFUSED, NOT_FOUND, USAGE, Shell, write
from PIL import Image, ImageOps


@pytest.fixture
def faced(daemon, tmp_path):
    return Shell.at(daemon, tmp_path)


@pytest.fixture
def staff(create):
    return create(auto_train=False)


def record(staff, name):
    return staff.person("GET", name).expect(200)


def seconds_until(text):
    return datetime.fromisoformat(text).timestamp() - time.time()


def test_a_person_is_changed_one_field_at_a_time(faced, staff):
    person = staff.name, "7"
    faced(
        "people", "create", *person, "--display-name", "Zoë", "--groups", "a, b c", "desk=3", "x=y"
    )
    faced("people", "set", *person, "--join", "d", "--leave", "a", "desk=4=5", "x=")
    assert re.search(r"groups +b c, d\n", faced("people", "show", *person))
    stored = faced.json("people", "show", *person)
    assert stored == record(staff, "7")
    assert (stored["display_name"], stored["metadata"]) == ("Zoë", {"desk": "4=5"})
    assert "no group" in faced("people", "set", *person, "--leave", "D", status=NOT_FOUND)
    assert "FIELD=VALUE" in faced("people", "set", *person, "Smith", status=USAGE)
    faced("people", "set", *person, status=USAGE)
    faced("people", "set", staff.name, "8", "desk=1", status=NOT_FOUND)
    assert record(staff, "7") == stored
    cleared = faced.json("people", "set", *person, "--display-name=", "--groups=", "--name", "8")
    assert (cleared["name"], cleared["display_name"], cleared["groups"]) == ("8", None, [])


def test_an_expiry_is_a_time_a_day_a_span_or_never(faced, staff):
    def expiry(text):
        arguments = "people", "create", staff.name, "guest", "--expires", text
        return faced.json(*arguments, TZ="CET-1")["expires_at"]

    assert expiry("2040-01-31") == "2040-01-31T23:00:00Z"
    assert expiry("2040-01-31 00:00") == "2040-01-30T23:00:00Z"
    assert expiry("2040-01-31 18:00") == "2040-01-31T17:00:00Z"
    assert expiry("2040-01-31T18:00:00-02:00") == "2040-01-31T20:00:00Z"
    assert seconds_until(expiry("8h")) == pytest.approx(8 * 3600, abs=600)
    assert expiry("never") is None
    for wrong in "01/02/2040", "soon", "2040-02-30":
        assert wrong in faced(
            "people", "set", staff.name, "guest", "--expires", wrong, status=USAGE
        )


def test_people_are_filtered_sorted_suspended_and_counted_by_group(faced, staff):
    for name, shown, groups in ("a", "Zed", ["x"]), ("b", "Amy", ["x", "y"]), ("c", "Max", ["y"]):
        staff.person("PUT", name, {"display_name": shown, "groups": groups}).expect(201)

    def names(*flags):
        return "".join(each["name"] for each in faced.json("people", "list", staff.name, *flags))

    assert names("--sort", "display_name") == "bca"
    assert (names("--group", "y"), names("--search", "zE")) == ("bc", "a")
    faced("people", "suspend", staff.name, "b")
    assert names("--state", "disabled") == "b"
    assert re.search(r"\nb .* no +- +x, y +Amy\n", faced("people", "list", staff.name))
    faced("people", "resume", staff.name, "b")
    assert names("--state", "active") == "abc"
    assert faced("groups", staff.name).split() == ["NAME", "IDENTITIES", "x", "2", "y", "2"]


def test_an_export_is_private_and_shows_in_the_audit_trail(faced, staff, tmp_path):
    staff.enrol("a", face(0))
    staff.enrol("b", face(1))
    faced("people", "export", staff.name, "a", "a.json")
    assert (tmp_path / "a.json").stat().st_mode & 0o077 == 0
    assert len(json.loads((tmp_path / "a.json").read_text())["faces"]) == 1
    faced("people", "export", staff.name, "nobody", "b.json", status=NOT_FOUND)
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]

    def actions(*flags):
        return [each["action"] for each in faced.json("audit", "--collection", staff.name, *flags)]

    assert actions("--identity", "a", "--since", "1h") == ["export_identity", "enroll"]
    assert actions("--last", 1) == ["export_identity"]
    assert actions("--until", "1h") == actions("--since", "2999-01-01") == []
    assert "create_collection" in faced("audit", "--collection", staff.name)


def read_qr_code(path):
    command = ["zbarimg", "--quiet", "--raw", "--nodbus", path]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def test_an_invitation_is_a_link_a_file_and_a_drawing(faced, client, staff, tmp_path):
    person = staff.name, "new"
    faced("people", "invite", *person, "--faces", 2, "--expires", "3d", "--qr-code", "new.png")
    url = faced.out.strip()
    assert read_qr_code(tmp_path / "new.png") == url
    assert "HTTPS" in faced.err
    (listed,) = faced.json("people", "invitations", *person)
    assert listed["faces_left"] == 2
    assert seconds_until(listed["expires_at"]) == pytest.approx(3 * 86400, abs=600)

    _, screen = faced.on_terminal("people", "invite", *person)
    lines = re.findall("\x1b\\[30;107m(.*?)\x1b", screen)
    rows = [[255 * (c not in dark) for c in line] for line in lines for dark in ("▀█", "▄█")]
    picture = Image.frombytes("L", (len(rows[0]), len(rows)), b"".join(map(bytes, rows)))
    ImageOps.scale(picture, 6, Image.NEAREST).save(tmp_path / "screen.png")
    assert read_qr_code(tmp_path / "screen.png") == re.findall(r"http://\S+", screen)[-1] != url

    phone = client.with_key(url.partition("#")[2])
    phone.request("GET", "/v1/invitation").expect(200)
    faced("people", "revoke", *person)
    phone.request("GET", "/v1/invitation").expect(401)
    faced("people", "invite", *person, "--expires", "never", status=USAGE)


def test_a_key_has_a_group_metadata_and_an_expiry(faced, staff, tmp_path):
    for person, group in enumerate("xy"):
        staff.enrol(group, face(person))
        fields = {"groups": [group], "display_name": "A\u202eB", "metadata": {"room": "\x1b[2J"}}
        staff.person("PATCH", group, fields).expect(200)
        write(tmp_path / f"{group}.png", face(person))
    flags = "--role", "identify", "--collection", staff.name, "--group", "x", "--expires", "1d"
    key = faced.json("keys", "create", *flags, "--metadata")
    assert seconds_until(key["expires_at"]) == pytest.approx(86400, abs=600)
    assert re.search(rf"{key['id']} +identify +{staff.name} +x +yes", faced("keys", "list"))
    heading, row = faced("identify", staff.name, "x.png", FACED_KEY=key["key"]).splitlines()
    assert heading.split()[-2:] == ["DISPLAY_NAME", "METADATA"]
    assert row.split()[-2:] == [r"A\u202eB", r"room=\u001b[2J"]
    faced("identify", staff.name, "y.png", "--group=y", FACED_KEY=key["key"], status=KEY_REFUSED)
    (result,) = faced.json("identify", staff.name, "y.png", "--group", "x", "--top-k", 2)
    assert [each["identity"] for each in result["faces"][0]["candidates"]] == ["x"]


def test_a_doors_settings_are_set_and_cleared(faced, client, create, tmp_path):
    photo = real.albums_or_portraits(client, 1, 1)[0][0]
    door, text = create(input="photo"), "Ä&b\n" * 800
    flags = "--liveness=report", "--erase-expired-days=30", "--sighting-days=2", "--consent-text"
    changed = faced.json("collections", "set", door.name, *flags, text)
    assert changed == door.info() == faced.json("collections", "show", door.name)
    names = "liveness", "erase_expired_days", "sighting_days", "consent_text"
    assert [changed[name] for name in names] == ["report", 30, 2, text]
    faced("collections", "set", door.name, "--erase-expired-days", "none", "--consent-text=")
    assert [door.info()[name] for name in names] == ["report", None, 2, None]
    write(tmp_path / "photo.jpg", photo)
    heading, row = faced("identify", door.name, "photo.jpg").splitlines()
    assert heading.split()[-1] == "LIVENESS"
    assert float(row.split()[-1]) == pytest.approx(door.identify(photo)["liveness"], abs=1e-3)
