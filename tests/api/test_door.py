"""Runs docs/guides/door.md as it is written, with 500 people of LFW."""

import csv
import json
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest
from harness import photos as real
from harness.client import face_fields
from harness.daemon import BINARY, ROOT, clean_environment
from harness.data import need
from harness.shell import SOME_REFUSED, write

GUIDE = (ROOT / "docs/guides/door.md").read_text()
OTHER_SITE = {"north": "south", "south": "north"}


class Reader:
    """Types the guide's commands in their order, and looks through its doors."""

    def __init__(self, daemon, folder):
        self.daemon, self.folder = daemon, folder
        self.scripts = re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)

    def runs(self, words, statuses=(0,)):
        script = self.scripts.pop(0)
        assert words in script
        done = subprocess.run(
            ["sh", "-ec", script.replace("http://127.0.0.1:8080", self.daemon.url)],
            cwd=self.folder,
            env=clean_environment() | {"PATH": f"{BINARY.parent}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode in statuses, done.stderr
        return done.stdout

    def door(self, site):
        key = (self.folder / f"{site}.key").read_text().strip()
        return self.daemon.client.with_key(key).collection("staff")

    def save(self, rows):
        """As Excel saves "CSV UTF-8", under the guide's own headings."""
        with (self.folder / "staff.csv").open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows([re.search(r"```csv\n(.*)", GUIDE)[1].split(","), *rows])


def seen(door, photo):
    faces = door.identify_all(photo.read_bytes())
    return real.face_at(faces) if faces else {"identity": None}


def measure(reader, rows, probes, strangers):
    doors, counts = {site: reader.door(site) for site in OTHER_SITE}, Counter()
    for (number, name, sites, department, *_), photo in zip(rows, probes, strict=False):
        face = seen(doors[sites[:5]], photo)
        counts["named"] += face["identity"] == number
        counts["wrongly named"] += face["identity"] not in (None, number)
        if face["identity"] == number:
            assert (face["display_name"], face["metadata"]) == (name, {"department": department})
    # Everyone of one site comes to the other, with the very photo that they enrolled.
    for number, _, sites, *_ in rows:
        if sites in OTHER_SITE:
            face = seen(doors[OTHER_SITE[sites]], reader.folder / f"photos/{number}.jpg")
            assert face["identity"] != number
            counts["at the wrong site"] += 1
            counts["named at the wrong site"] += bool(face["identity"])
    for photo, site in zip(strangers, list(doors) * len(strangers), strict=False):
        counts["strangers named"] += bool(seen(doors[site], photo)["identity"])
    print(f"\nOf {len(probes)} with another photo, and {len(strangers)} strangers: {dict(counts)}")
    assert counts["named"] >= 0.96 * len(probes)
    assert counts["wrongly named"] == 0
    # At a false match rate of 0.001, more than 3 in 500 has a chance of 0.2%.
    assert counts["named at the wrong site"] <= 3 and counts["strangers named"] <= 3


@pytest.mark.heavy
def test_the_guide_leads_from_a_list_to_a_working_door(start, tmp_path):
    nuaa = need("data/nuaa", "a person at a webcam, live and as a print")
    live, prints = (sorted((nuaa / kind / "0001").iterdir()) for kind in ("live", "print"))
    daemon = start(folder=tmp_path)
    reader, staff = Reader(daemon, tmp_path), daemon.client.collection("staff")
    visitor = real.albums(daemon.client, 1, 2)[0]
    regulars = [
        name for name in real.regulars() if real.people()[name][0].read_bytes() != visitor[0]
    ]
    names = regulars + [name for name, photos in real.people().items() if len(photos) == 1]
    rows = []
    (tmp_path / "photos").mkdir()
    for n, name in enumerate(names[:500]):
        sites = "north; south" if n % 10 == 9 else list(OTHER_SITE)[n % 2]
        expiry = "2999-06-30" if n % 7 == 1 else ""
        rows.append([f"{41 + n:05}", name.replace("_", " "), sites, f"Unit {n % 9}", "yes", expiry])
        for photo, ending in zip(real.people()[name][:2], ("", "-2"), strict=False):
            shutil.copy(photo, tmp_path / f"photos/{rows[-1][0]}{ending}.jpg")
    reader.save(rows)
    probes = [real.people()[name][2] for name in regulars]
    files = {"arrival": probes[0], "visitor": visitor[0], "live": live[5], "print": prints[0]}
    for name, file in files.items():
        write(tmp_path / f"{name}.jpg", file if isinstance(file, bytes) else file.read_bytes())

    assert "500 new" in reader.runs("--dry-run")
    staff.request("GET").expect(404)
    print("\n" + reader.runs("faced enroll", (0, SOME_REFUSED)))
    assert staff.info()["identities"] == 500

    reader.runs("keys create")
    assert re.search(
        rf"arrival.jpg +00041 .* {rows[0][1]} +department=Unit 0", reader.runs("arrival")
    )
    assert real.face_at(json.loads(reader.runs("curl"))["faces"])["display_name"] == rows[0][1]
    north, south = reader.door("north"), reader.door("south")
    assert seen(south, probes[0])["reason"] == "stranger"
    measure(reader, rows, probes, [real.people()[name][0] for name in names[500:1000]])

    phone = daemon.client.with_key(reader.runs("people invite").split()[-1].partition("#")[2])
    text = phone.request("GET", "/v1/invitation").expect(200)["consent_text"]
    assert text.startswith("We keep your face")
    phone.request("POST", "/v1/invitation/consent", {"text": text}).expect(204)
    for frame in live[:3]:
        phone.collection("staff").request("POST", "/faces", face_fields(frame.read_bytes())).expect(
            201
        )
    assert north.identify(live[5].read_bytes(), max_faces=1)["reason"] == "disabled"
    reader.runs("people resume")
    assert north.identify(live[5].read_bytes(), max_faces=1)["metadata"] == {"department": "Stores"}
    rows.append(["00900", "New Hire", "north", "Stores", "yes", ""])

    reader.runs("--expires 8h")
    assert north.identify(visitor[1])["display_name"] == "A Visitor"
    assert south.identify(visitor[1])["identity"] is None
    reader.runs("--expires 0s")
    assert north.identify(visitor[1])["reason"] == "expired"

    leaver, rows[1][2] = rows.pop(2), "north"
    reader.save(rows)
    output = reader.runs("--suspend-missing", (0, SOME_REFUSED))
    assert "0 new, 1 changed, 499 unchanged" in output and "Enrolled 0 faces" in output
    assert staff.names(state="disabled") == [leaver[0]]
    assert seen(north, probes[1])["identity"] == rows[1][0]
    assert seen(north, probes[2])["reason"] == "disabled"

    assert north.identify(prints[0].read_bytes(), max_faces=1)["identity"] == "00900"
    output = reader.runs("--liveness require")
    assert re.search(r"live.jpg +00900 ", output) and re.search(r"print.jpg +\(not live\)", output)
    passed = [
        sum(
            north.identify(each.read_bytes(), max_faces=1)["identity"] == "00900" for each in frames
        )
        for frames in (live[3:], prints)
    ]
    print(f"Named: {passed[0]} of {len(live[3:])} live frames, {passed[1]} of {len(prints)} prints")
    assert passed[0] > len(live) / 2 and passed[1] == 0

    reader.runs("people export")
    export = json.loads((tmp_path / "00041.json").read_text())
    assert (export["identity"]["display_name"], len(export["faces"])) == (rows[0][1], 2)
    assert re.search(r"delete_identity +staff +- +2 ", reader.runs("people delete"))
    staff.person("GET", "00041").expect(404)
    staff.request("PATCH", "", {"liveness": "off"}).expect(200)
    assert seen(north, probes[0])["reason"] == "stranger"
    assert reader.scripts == []
