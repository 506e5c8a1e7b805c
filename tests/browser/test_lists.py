"""Bringing in a CSV list of people with a folder of photos."""

import csv
import io
import json
import random
import re

from harness import list_cases
from harness.drawing import face

LIST = """Staff ID;Full name;Groups;Cost centre;Active;Valid until;Photo
007;"<b>Zoë</b>; ""Z""\";north, south;R&D;yes;2040-05-06;
person-01;;north;;no;;C:\\HR\\Bob.PNG

"""
READ_CSV = """const [files, done] = arguments;
import('./console/csv.js').then(({ readCsv }) => done(files.map((bytes) => {
    try { return readCsv(Uint8Array.from(bytes)).map(({ cells }) => cells); }
    catch ({ message }) { return message; }
})));
"""
READ_PEOPLE = """const [texts, names, done] = arguments;
const files = names.map((name) => ({ name, webkitRelativePath: `photos/${name}` }));
Promise.all([import('./console/csv.js'), import('./console/roster.js')]).then(([csv, roster]) =>
    done(texts.map((text) => {
        const rows = csv.readCsv(new TextEncoder().encode(text));
        const read = roster.readPeople(rows, roster.guessRoles(rows[0].cells));
        const owned = roster.ownedPhotos(read.people, files);
        return JSON.stringify({ ...read, owned: owned.map((o) => [o.identity, o.image.name]) });
    })));
"""


def test_a_list_makes_and_changes_people_and_enrols_their_photos(page, client, staff, save):
    old = {"display_name": "Bob", "metadata": {"cost_centre": "1", "desk": 4}}
    staff.person("PATCH", "person-01", old).expect(200)
    photos = {"007.png": face(20), "007_2.png": face(20, 1), "bob.png": face(1, 4)}
    for name, content in (photos | {"<x>.png": face(21), "old/007.png": face(22)}).items():
        save(f"photos/{name}", content)
    good = save("photos/staff.csv", LIST.replace("\n", "\r\n").encode("cp1252"))
    wrong = "007;;east;;;;\n8;;;;maybe;;\n9;;;;;2040-02-30;\n1,2E+11;;;;;;\n10;no\n"
    misspelt = save("misspelt.csv", f"{LIST}11;;North;;;;\n".encode())

    page.open(client, "collections/staff/enrol")
    page.click("Bring in a list")
    page.upload("Choose the list", save("wrong.csv", (LIST + wrong).encode()))
    page.sees(
        "Row 5: That name is in row 2 too, with another “Groups”. Row 6: “maybe” is neither",
        "[role=alert]",
    )
    page.click("Bring in")
    for problem in ("“2040-02-30” is not a date", "rounded", "2 cells under 7 headings"):
        page.sees(problem, "[role=alert]")
    page.upload("Choose the list", misspelt)
    page.sees("“North” is spelt “north”", "[role=alert]")
    assert "007" not in staff.names()

    page.upload("Choose the photos", good.parent)
    page.upload("Choose the list", good)
    page.sees("2 people, with 3 photos of 2 of them")
    assert sorted(page.texts("dialog .chips .name")) == ["<x>.png", "old/007.png"]
    page.review("list")
    page.choose("Cost centre", "Expires")
    page.sees("Only one column can be")
    page.choose("Cost centre", "A detail")
    page.click("Bring in")
    page.sees("3 enrolled")
    fields = ("display_name", "groups", "enabled", "expires_at", "metadata", "faces")
    people = [staff.person("GET", name).json for name in ("007", "person-01")]
    day_end = "2040-05-06T18:30:00Z"
    assert [[person[field] for field in fields] for person in people] == [
        ['<b>Zoë</b>; "Z"', ["north", "south"], True, day_end, {"cost_centre": "R&D"}, 2],
        [None, ["north"], False, None, {"desk": 4}, 4],
    ]


def read_lists(page, texts, photos=list_cases.PHOTOS):
    return map(json.loads, page.driver.execute_async_script(READ_PEOPLE, texts, photos))


def test_the_lists_that_the_command_reads_give_the_same_people(page, client):
    page.open(client)
    for text, read in zip(list_cases.READ, read_lists(page, list(list_cases.READ)), strict=True):
        people = {}
        for person in read["people"]:
            name, fields = person["name"], person["fields"]
            metadata = {key: value for key, value in fields.pop("metadata_patch").items() if value}
            if fields.get("expires_at"):
                fields["expires_at"] = fields["expires_at"].replace(".000", "")
            photos = [photo for owner, photo in read["owned"] if owner == name]
            people[name] = list_cases.person(**fields, metadata=metadata, photos=photos)
        assert (people, read["problems"]) == (list_cases.READ[text], []), text
    for text, row, cause in list_cases.REFUSED:
        (read,) = read_lists(page, [text])
        assert re.match(f"Row {row}: .*{cause}", read["problems"][0]), text


def test_a_path_never_reaches_the_photo_of_another(page, client):
    page.open(client)
    text = "id,photo\nbob,bob/2.png\ncarol,C:/carol/1.png\nalice,./1.png\ndan,photos/3.png\n"
    (read,) = read_lists(page, [text], ["1.png", "2.png", "3.png"])
    assert read["owned"] == [["alice", "1.png"], ["dan", "3.png"]]


def test_whatever_a_spreadsheet_writes_is_read_back(page, client):
    seeded = random.Random(1)

    def cell():
        return "".join(seeded.choices('ab é€,;\t"\n', k=seeded.randrange(6))).strip()

    tables, files = [], []
    for _ in range(200):
        tables.append(
            [["id", "a;b,c", "x", "y"], *([str(n), cell(), cell(), cell()] for n in "12")]
        )
        text = io.StringIO()
        csv.writer(
            text,
            delimiter=seeded.choice(",;\t"),
            lineterminator=seeded.choice(["\n", "\r\n"]),
            quoting=seeded.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        ).writerows(tables[-1])
        files.append(
            text.getvalue().encode(seeded.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        )
    page.open(client)
    *read, unclosed = page.driver.execute_async_script(
        READ_CSV, [list(file) for file in [*files, b'id,name\n1,"Ann\n2,Bo\n']]
    )
    assert read == tables
    assert unclosed.startswith("Row 2 has a quote")
