"""`faced enroll` with a list of people, as spreadsheets save it."""

import csv
import io
import random
import re
import unicodedata

import pytest
from harness import list_cases
from harness.client import eventually
from harness.drawing import face
from harness.shell import SOME_REFUSED, USAGE, Shell, write

LIST = """\
id,name,groups,enabled,expires,Cost Centre
007,Zoë Müller,north|south,yes,2040-01-31,R&D
012,"O'Neil, Pat",north,no,,Sales
120,José,,yes,2040-11-30 18:30,
"""
RECORDS = {
    "007": ["Zoë Müller", ["north", "south"], True, "2040-02-01T00:00:00Z", {"cost_centre": "R&D"}],
    "012": ["O'Neil, Pat", ["north"], False, None, {"cost_centre": "Sales"}],
    "120": ["José", [], True, "2040-11-30T18:30:00Z", None],
}


@pytest.fixture
def staff(create):
    return create(auto_train=False)


@pytest.fixture
def enrol(daemon, staff, tmp_path):
    faced = Shell(tmp_path, FACED_URL=daemon.url, FACED_KEY=daemon.key, TZ="UTC")

    def run(content, *arguments, **options):
        write(tmp_path / "list.csv", content if isinstance(content, bytes) else content.encode())
        return faced("enroll", staff.name, "list.csv", *arguments, **options)

    return run


def records(staff):
    fields = "display_name", "groups", "enabled", "expires_at", "metadata"
    people = staff.client.pages(f"{staff.path}/identities", "identities")
    return {person["name"]: [person[field] for field in fields] for person in people}


def events(staff):
    return staff.client.pages("/v1/audit", "events", collection=staff.name)


def saved(rows=None, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows or csv.reader(io.StringIO(LIST)))
    return text.getvalue()


def dated(day, moment):
    return LIST.replace("2040-01-31", day).replace("2040-11-30 18:30", moment)


SAME = {
    "byte order mark": LIST.encode("utf-8-sig"),
    "Excel's Unicode text": saved(delimiter="\t").encode("utf-16"),
    "big-endian": ("\ufeff" + LIST).encode("utf-16-be"),
    "Windows-1252": saved(delimiter=";").encode("cp1252"),
    "sep=": "sep=;\r\n" + saved(delimiter=";"),
    "all in quotes": saved(quoting=csv.QUOTE_ALL),
    "old Mac": LIST.replace("\n", "\r").strip(),
    "decomposed": unicodedata.normalize("NFD", LIST),
    "titles and blank rows": "Staff list\nName,export\n\n" + LIST.replace("\n", "\n,,,,,\n \n"),
    "padded title": "Name,export,,,,\n" + LIST,
    "short rows": LIST.replace("18:30,", "18:30"),
    "blank columns": "".join(f",{line},,\n" for line in LIST.splitlines()),
    "separator after each row": LIST.replace("\n", ",\n").replace(",\n", "\n", 1),
    "stray spaces": LIST.replace(",n", ", \u00a0n")
    .replace(",y", " , y")
    .replace("ë M", "ë\u00a0M"),
    "other headings": "Employee No.,FULL NAME,Access groups,Active?,End date (ISO),COST_CENTRE\n"
    + LIST.partition("\n")[2],
    "repeated headings": LIST.replace("120,", LIST.partition("\n")[0] + "\n120,"),
    "TRUE and FALSE": LIST.replace("yes", "TRUE").replace(",no,", ",FALSE,"),
    "suspended": LIST.replace("enabled", "Suspended").replace("yes", "0").replace(",no,", ",1,"),
    "guarded zeros": LIST.replace("007", '="007"').replace("012", '"=""012"""'),
    "never": LIST.replace("no,,", "no,9999-12-31,"),
    "day first": dated("31/01/2040", "30.11.2040 18:30:00"),
    "month first": dated("1/31/2040 0:00", "11/30/2040 6:30\u202fPM"),
    "month names": dated("31-Jan-40", '"November 30, 2040 18:30"'),
    "zones": dated("2040-02-01T00:00:00Z", "2040-11-30 19:30:00.000+01:00"),
}


def test_every_way_to_save_a_list_gives_the_same_people(enrol, staff):
    assert "3 new" in enrol(LIST)
    assert records(staff) == RECORDS
    before = events(staff)
    for name, content in SAME.items():
        output = enrol(content)
        assert "0 new, 0 changed, 3 unchanged" in output, name
        assert ("Windows-1252" in output) == (name == "Windows-1252")
    assert events(staff) == before


REFUSED = [
    (dated("01/02/2040", "2040-11-30"), "Line 2: ", "--dates dmy"),
    (dated("31/01/40", "2040-11-30"), "Line 2: ", "--dates dmy"),
    (dated("2040-01-31", "51470"), "Line 4: ", "lost its format"),
    (dated("2040-02-30", "2040-11-30"), "Line 2: ", "not a date"),
    (LIST.replace(",no,", ",on leave,"), "Line 3: ", "yes or no"),
    (LIST.replace("120", "007"), "Line 4: ", "on line 2 too"),
    (LIST.replace("120", ""), "Line 4: ", "id is empty"),
    (LIST.replace("120", "1.2E+11"), "Line 4: ", "as text"),
    (LIST.replace("120", "120.0"), "Line 4: ", "as text"),
    (LIST + "Total,,,,,3\n", "Line 5: ", "totals"),
    (LIST.replace(",north,", ",North,"), "Line 3: ", '"north" on line 2'),
    (LIST.replace(",north,", ",#N/A,"), "Line 3: ", "spreadsheet's error"),
    (LIST.replace("José", "José, Jr"), "Line 4: ", "7 cells under 6"),
    (LIST[:-19], "Line 4: ", "4 cells under 6"),
    (LIST.replace("R&D", '"R&D'), "Line 2 ", "quote"),
    (LIST.replace("José", '"José'), "Line 4 ", "never closed"),
    (LIST.replace("R&D", '"R\nD"').replace("José", "\x1b[2J"), "Line 5: ", "control character"),
    (LIST.replace("Cost Centre", "Staff ID"), "Line 1: ", "--columns id="),
    ("name,display_name,staff_id\nann,Ann,1", "Line 1: ", "--columns id="),
    (LIST.encode().replace("é".encode(), b"\xe9"), "Line 4 ", "--encoding"),
    (LIST.encode("utf-16-le"), "Line 1 ", "utf-16le"),
    (LIST.partition("\n")[2], "No row has a heading", "--columns"),
    (LIST.partition("\n")[0], "no people", ""),
    (b"PK\3\4\x14\0", ".xlsx", "CSV UTF-8"),
    (b"", "empty", ""),
    (face(0), "--identity", ""),
]


def test_a_doubtful_list_is_refused_whole_with_the_line_and_the_cause(enrol, staff):
    for content, place, cause in REFUSED:
        output = enrol(content, status=USAGE)
        assert any(place in line and cause in line for line in output.splitlines()), output
    assert records(staff) == {}


def test_the_lists_that_the_console_reads_give_the_same_people(daemon, create, tmp_path):
    faced = Shell(tmp_path, FACED_URL=daemon.url, FACED_KEY=daemon.key, TZ="IST-5:30")
    for shot, name in enumerate(list_cases.PHOTOS):
        write(tmp_path / name, face(shot))
    for text, expected in list_cases.READ.items():
        staff = create(auto_train=False)
        write(tmp_path / "list.csv", text.encode())
        offers = faced("enroll", staff.name, "list.csv", "--dry-run")
        faced("enroll", staff.name, "list.csv")
        people = {}
        for name, (*fields, metadata) in records(staff).items():
            photos = re.findall(rf"Would offer .*/(.*) for {name}\.", offers)
            people[name] = dict(
                zip(list_cases.BLANK, [*fields, metadata or {}, photos], strict=True)
            )
        assert people == expected, text
    for text, row, cause in list_cases.REFUSED:
        write(tmp_path / "list.csv", text.encode())
        assert re.search(f"Line {row}: .*{cause}", faced("enroll", "c", "list.csv", status=USAGE))


def test_each_group_that_is_excepted_is_spared(enrol, staff):
    for name in "visitors", "contractors", "left":
        staff.person("PUT", name, {"groups": [name]}).expect(201)
    flags = "--suspend-missing", "--except-group"
    assert "once" in enrol("id\n1\n", *flags, "visitors", "--except=contractors", status=USAGE)
    output = enrol("id\n1\n", *flags, "visitors, contractors,gests")
    assert re.findall('"(.*)" of --except-group has no members', output) == ["gests"]
    assert [name for name, record in records(staff).items() if not record[2]] == ["left"]


def test_flags_settle_what_a_list_leaves_open(enrol, staff):
    text = "Номер;Имя;Site;Until;Pay\n1;Иван;a;01.02.40;9\n".encode("cp1251")
    columns = "id=номер,display_name=Имя,groups=site,ignore=Pay"
    flags = "--encoding=windows-1251", "--columns", columns
    enrol(text, *flags, "--dates", "dmy", TZ="EST5")
    assert records(staff) == {"1": ["Иван", ["a"], True, "2040-02-02T05:00:00Z", None]}
    enrol(text, *flags, "--dates", "mdy")
    assert records(staff)["1"][3] == "2040-01-03T00:00:00Z"
    enrol("ID,First name,Surname\n1,Grace,Hopper\n")
    assert records(staff)["1"][:2] == ["Grace Hopper", ["a"]]


def test_any_text_arrives_as_it_was_saved(enrol, staff):
    rng = random.Random(1)
    for separator in ",;\t":
        notes = {str(n): "".join(rng.choices('aé김 ,;\t"\n|\\%', k=12)).strip() for n in range(20)}
        enrol(saved([["id", "note"], *notes.items()], delimiter=separator))
        assert {name: record[4]["note"] for name, record in records(staff).items()} == notes


def test_a_second_run_writes_only_what_changed_and_says_what(enrol, staff):
    enrol(LIST)
    staff.person("PATCH", "007", {"metadata_patch": {"locker": 5}}).expect(200)
    staff.person("PUT", "guest", {"groups": ["visitors"]}).expect(201)
    later = LIST.replace("R&D", "").replace("|south", "").replace("120,José", "121,Ann")
    flags, before = ["--suspend-missing", "--except-group", "visitors"], events(staff)
    assert "Would suspend 120" in enrol(later, *flags, "--dry-run")
    assert events(staff) == before
    output = enrol(later)
    assert "Changed 007: groups from north, south to north; cost_centre from R&D to -\n" in output
    assert "Added 121" in output and "120 is not in the list" in output
    assert [each["identity"] for each in events(staff)[: -len(before)]] == ["121", "007"]
    assert records(staff)["007"][4] == {"locker": 5}
    assert "Suspended 120" in enrol(later, *flags)
    assert [name for name, record in records(staff).items() if not record[2]] == ["012", "120"]
    assert "120 is in the list, and stays suspended" in enrol("id\n120\n")


def test_ids_that_lost_their_zeros_make_no_second_person(enrol, staff):
    enrol(LIST)
    output = enrol(LIST.replace("007", "7"), "--suspend-missing", status=USAGE)
    assert "Line 2: The id 7 is new, but the collection has 007" in output
    assert records(staff) == RECORDS


def test_someone_who_expired_and_was_erased_does_not_come_back(enrol, staff, tmp_path):
    write(tmp_path / "photos/007.png", face(0))
    old = LIST.replace("2040-01-31", "2020-01-31")
    assert "Enrolled 1 face" in enrol(old, "photos")
    staff.request("PATCH", "", {"erase_expired_days": 30}).expect(200)
    eventually(lambda: "007" not in staff.names())
    assert "Passed over 007" in enrol(old, "photos")
    assert (staff.names(), staff.faces()) == (["012", "120"], [])


def faces_of(staff):
    return sorted(each["identity"] for each in staff.faces())


def test_photos_are_found_by_id_or_name(enrol, staff, tmp_path):
    names = ["007.PNG", "7_2.png", "zoe\u0308_mu\u0308ller (3).png", "O’Neil, Pat.png", "120/a.png"]
    for shot, name in enumerate([*names, "0071.png", "gone/7.png"]):
        write(tmp_path / "photos" / name, face(shot))
    assert "Would offer photos/7_2.png for 007" in enrol(LIST, "photos/", "--dry-run")
    assert records(staff) == {}
    output = enrol(LIST + "9,Ann,,,,\n", "photos")
    assert faces_of(staff) == ["007", "007", "007", "012", "120"]
    assert output.count("of no one in the list") == 2 and "9 has no photo" in output
    before = events(staff)
    assert "Enrolled 0 faces" in enrol(LIST, "photos")
    assert events(staff) == before


def test_photos_are_named_in_a_column_and_never_outside_the_folder(enrol, staff, tmp_path):
    names = (
        "Jose\u0301.PNG",
        "b.png",
        "c.png",
        "Lee, A.png",
        "both.png",
        "Twin.png",
        "../secret.png",
    )
    for shot, name in enumerate(names):
        write(tmp_path / "photos" / name, face(shot))
    (tmp_path / "photos/link.png").symlink_to("../secret.png")
    cells = ["josé.png", r"C:\HR\b.png; c", "Lee, A.png", "both.png", "both.png", "link.png"]
    cells += ["../secret.png", tmp_path / "secret.png", "", ""]
    rows = [["id", "name", "photo"], *([n, "Twin", cell] for n, cell in enumerate(cells))]
    output = enrol(saved(rows), "photos", status=SOME_REFUSED)
    assert faces_of(staff) == ["0", "1", "1", "2"]
    for reason in "Lines 5 and 6 both", "leads out", "Line 8: ../secret.png: ", "several people":
        assert reason in output


def test_a_path_that_is_shortened_never_reaches_the_photo_of_another(enrol, staff, tmp_path):
    for shot, name in enumerate(["1.png", "2.png", "3.png"]):
        write(tmp_path / "photos" / name, face(shot))
    (tmp_path / "photos/Bob").mkdir()
    rows = "id,photo\nbob,bob/2.png\ncarol,carol/1.png\nalice,./1.png\ndan,old/3.png\n"
    output = enrol(rows, "photos", status=SOME_REFUSED)
    assert faces_of(staff) == ["alice", "dan"]
    assert output.count("no such photo") == 2
    assert re.findall(".* is taken to be .*", output) == [
        "Line 5: old/3.png is taken to be photos/3.png."
    ]


def test_without_a_folder_only_the_named_photos_beside_the_list_count(daemon, staff, tmp_path):
    write(tmp_path / "hr/list.csv", b"id,photo\nalice,in/a.png\nbob,\n")
    for shot, name in enumerate(["hr/in/a.png", "hr/bob.png"]):
        write(tmp_path / name, face(shot))
    output = Shell.at(daemon, tmp_path)("enroll", staff.name, "hr/list.csv")
    assert faces_of(staff) == ["alice"] and "no one" not in output


def test_a_dry_run_or_a_faulty_list_creates_no_collection(daemon, tmp_path):
    faced = Shell.at(daemon, tmp_path)
    write(tmp_path / "good.csv", LIST.encode())
    write(tmp_path / "bad.csv", LIST.replace("yes", "maybe").encode())
    assert "Would add 007" in faced("enroll", "only-listed", "good.csv", "--dry-run")
    assert "2 problems" in faced("enroll", "only-listed", "bad.csv", status=USAGE)
    faced("enroll", "only-listed", "good.csv", "no-folder", status=USAGE)
    faced("enroll", "only-listed", ".", "--dry-run", status=USAGE)
    daemon.client.collection("only-listed").request("GET").expect(404)
