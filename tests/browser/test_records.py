"""People's records: finding them, changing one or many, inviting, exporting and auditing."""

import base64
import json
import subprocess

import pytest
from harness.client import in_seconds
from harness.daemon import Daemon
from harness.drawing import face, gallery, person_name
from page import PLAIN_HOST
from selenium.webdriver import Keys

NAMES = ".portrait strong"
MARKUP = "<b>Zoë</b> & co"
SITE = "<i>north</i>, 2"
# The same moment on the browser's clock and in the API.
LOCAL, UTC = "2040-05-06T12:00", "2040-05-06T06:30:00Z"


def record(collection, name):
    return collection.person("GET", name).expect(200)


@pytest.fixture
def records(staff):
    for name, fields in {
        "person-01": {"display_name": MARKUP, "groups": [SITE, "south"]},
        "person-02": {"groups": ["south"], "enabled": False},
        "person-03": {"groups": ["south"], "expires_at": in_seconds(-60)},
        "person-04": {"display_name": "Visitor", "expires_at": UTC},
    }.items():
        staff.person("PATCH", name, fields).expect(200)
    return staff


def test_filtering_and_sorting(page, client, records):
    page.open(client, "collections/staff")
    assert page.texts(NAMES)[:2] + page.texts(NAMES)[-1:] == [MARKUP, "person-00", "Visitor"]
    assert page.texts(".portrait .badge") == ["Suspended", "Expired"]
    page.review("people-records")
    page.choose("Order", "Soonest to expire")
    page.until(lambda: page.texts(NAMES)[:2] == ["person-03", "Visitor"])
    page.choose("Group", "south")
    page.choose("State", "Suspended")
    page.lists(NAMES, ["person-02"])
    page.click("person-02")
    page.sees("Suspended", ".facts")
    page.driver.back()
    page.lists(NAMES, ["person-02"])
    page.choose("Group", SITE)
    page.sees("No one matches")
    page.choose("State", "Any state")
    page.type("Search by name", "ZOË")
    page.lists(NAMES, [MARKUP])


def test_adding_and_editing_a_person(page, client, records):
    page.open(client, "collections/staff")
    page.expect_refusal(404)
    page.click("Add a person")
    page.type("Display name", "<u>Eve</u>")
    page.click(SITE)
    page.type("New group", "guests")
    page.set_time("Expires", LOCAL)
    page.type("Name", "person-01" + Keys.ENTER)
    page.sees("Someone has that name already", "[role=alert]")
    assert record(records, "person-01")["display_name"] == MARKUP
    page.review("person-add")
    page.type("Name", "e/1" + Keys.ENTER)
    page.lists("h2.name", ["<u>Eve</u>"])
    made = record(records, "e/1")
    assert (made["groups"], made["expires_at"], made["faces"]) == ([SITE, "guests"], UTC, 0)

    page.click("Edit")
    assert page.control("Expires").get_property("value") == LOCAL
    records.person("PATCH", "e/1", {"groups": ["meanwhile"]}).expect(200)
    page.type("Display name", Keys.ENTER)
    page.lists("h2.name", ["e/1"])
    assert record(records, "e/1") == made | {"display_name": None, "groups": ["meanwhile"]}
    page.click("Edit")
    page.click("meanwhile")
    page.set_time("Expires", "")
    page.click("Save")
    page.sees("Never", ".facts")
    page.click("Suspend")
    page.click("Suspend")
    page.sees("Suspended", ".facts")
    cleared = {"display_name": None, "groups": [], "expires_at": None, "enabled": False}
    assert record(records, "e/1") == made | cleared


def test_each_detail_changes_alone_and_the_export_has_all(page, client, records, tmp_path):
    kept = {"floor": 3, "car": {"make": "x", "plate": "y"}}
    records.person("PATCH", "person-01", {"metadata": kept | {"old": "1"}}).expect(200)
    page.open(client, "collections/staff/people?name=person-01")
    page.click("Add a detail")
    page.press("<desk>", Keys.TAB, "007", Keys.ENTER)
    page.sees("007", ".detail")
    page.review("person-record")
    page.click("Change car")
    page.type("Value", "{make")
    page.click("Save")
    page.sees("not valid JSON")
    page.type("Value", '{"make": "z"}')
    page.click("Save")
    page.sees('{"make":"z"}', ".detail")
    page.click("Delete old")
    page.click("Delete")
    page.lists(".detail small", ["floor", "car", "<desk>"])

    export = json.loads(page.download("Export", tmp_path).read_text())
    assert export["identity"]["metadata"] == {"floor": 3, "car": {"make": "z"}, "<desk>": "007"}
    assert len(export["faces"]) == 3
    page.click("Show more")
    page.sees("Enrolled 3 faces for person-01", ".event")


def test_changing_a_selection_and_accounting_for_failures(page, client, records):
    page.open(client, "collections/staff")
    for name in (MARKUP, "person-05", "person-06"):
        page.click(f"Select {name}")
    page.sees("3 selected")
    page.review("people-selected")
    records.person("DELETE", "person-05").expect(204)
    page.expect_refusal(404)
    page.click("Add to a group")
    page.type("New group", "night" + Keys.ENTER)
    page.sees("2 done · 1 failed", "dialog")
    page.lists(".failures strong", ["person-05"])
    page.sees(records.person("GET", "person-05").message, ".failures")
    page.review("people-failures")
    page.click("Close")
    page.sees("1 selected")
    assert record(records, "person-01")["groups"] == [SITE, "south", "night"]

    page.choose("Group", "night")
    page.lists(NAMES, [MARKUP, "person-06"])
    assert not page.find("div", "The selection").is_displayed()

    def change(action, confirm, prepare=lambda: None):
        page.click("Select all")
        page.sees("2 selected")
        page.click(action)
        prepare()
        page.click(confirm)
        page.until(lambda: page.focused() == "Select all")

    change("Suspend", "Suspend")
    assert records.names(state="disabled") == ["person-01", "person-02", "person-06"]
    change("Restore", "Restore")
    assert records.names(state="disabled") == ["person-02"]
    change("Set an expiry", "Save", lambda: page.set_time("Expires", LOCAL))
    assert record(records, "person-06")["expires_at"] == UTC
    change("Remove from a group", "Remove", lambda: page.click("night"))
    page.sees("No one matches")
    assert record(records, "person-01")["groups"] == [SITE, "south"]


def test_erasing_all_who_match_reaches_past_the_page(page, client):
    staff = client.create("staff", input="crop", auto_train=False)
    staff.enrol_all([*gallery(50, 1), ("kept", face(60))])
    page.open(client, "collections/staff/people?search=person")
    page.click("Select all")
    page.sees("50 selected")
    page.click("Delete")
    page.press("5", Keys.ENTER)
    page.sees("That is not their number")
    page.review("people-delete")
    page.run("""const send = fetch;
        window.fetch = (address, options) => options.method !== 'DELETE' ? send(address, options)
            : new Promise((resume) => {
                window.release = () => (window.fetch = send) && resume(send(address, options));
            });""")
    page.press("0", Keys.ENTER)
    page.sees("50 to go")
    page.click("Stop")
    page.run("release()")
    page.sees("1 done · 49 not tried")
    assert staff.names() == ["kept", *map(person_name, range(1, 50))]
    page.click("Close")
    page.sees("49 selected")
    page.click("Delete")
    page.press("49", Keys.ENTER)
    page.sees("Deleted 49 people")
    assert staff.names() == ["kept"]


def test_inviting_someone_new_and_revoking(page, client, tmp_path):
    staff = client.create("staff", input="crop")
    page.open(client, "collections/staff")
    page.expect_refusal(404)
    page.click("Invite")
    page.press("new", Keys.TAB, MARKUP, Keys.ENTER)
    page.choose("The link works for", "1 day")
    page.click("Make the link")
    page.sees("leads only to this computer", "dialog")
    page.until(lambda: page.pictures(".qr"))
    page.review("invitation-link")
    link = page.control("Link").get_property("value")
    shot = page.command("Page.captureScreenshot")["data"]
    (tmp_path / "screen.png").write_bytes(base64.b64decode(shot))
    read = subprocess.run(["zbarimg", "--raw", tmp_path / "screen.png"], capture_output=True)
    assert read.stdout.decode().strip() == link

    invited = client.with_key(link.split("#")[1])
    own = invited.request("GET", "/v1/invitation").expect(200)
    assert (own["identity"], own["display_name"]) == ("new", MARKUP)
    assert in_seconds(86000) < own["expires_at"] <= in_seconds(86400)
    invited.request("POST", "/v1/invitation/consent", {"text": own["consent_text"]}).expect(204)
    invited.collection(staff.name).enrol("new", face(0))
    page.click("Done")
    page.sees("4 faces left", ".link")
    page.sees("Given", ".facts")
    page.sees("Enrolled 1 face for new\nBy their invitation", ".event")
    page.review("person-invited")
    page.click("Revoke")
    page.click("Revoke")
    page.lists(".link", [])
    invited.request("GET", "/v1/invitation").expect(401)


def test_only_a_link_with_https_has_no_warning(page, client, staff, tmp_path):
    def warnings(admin, **options):
        page.open(admin, "collections/staff/people?name=person-00", **options)
        page.click("Invite")
        page.click("Make the link")
        page.sees("Send this link")
        return page.texts("dialog .notice")

    (warning,) = warnings(client, url=client.url.replace("127.0.0.1", PLAIN_HOST))
    assert "not HTTPS" in warning and "public_url" in warning
    with Daemon(tmp_path, "--public-url", "https://faces.example.org") as public:
        public.client.create("staff", input="crop").person("PUT", "person-00").expect(201)
        assert warnings(public.client) == []
        page.leave()


def test_the_audit_trail_by_person_and_time(page, client, staff):
    desk = client.with_new_key(role="enroll", label=MARKUP)
    desk.collection("staff").enrol("<b>x</b>", face(30))
    staff.person("DELETE", "person-03").expect(204)
    page.open(client)
    page.click("Audit")
    page.sees("Erased a person with 3 faces", ".event")
    page.sees(f"Created the key {MARKUP}", ".event")
    page.review("audit")
    page.type("Person", "<b>x</b>")
    page.lists(".event > div", [f"Enrolled 1 face for <b>x</b>\nIn staff, by {MARKUP}"])
    page.set_time("From", LOCAL)
    page.sees("Nothing was recorded")
    page.set_time("From", "")
    page.set_time("Until", LOCAL)
    page.until(lambda: "until=2040-05-06T06" in page.driver.current_url)
    page.click("<b>x</b>")
    page.lists("h2.name", ["<b>x</b>"])

    page.resize("phone")
    page.click("Audit")
    page.sees("Erased a person", ".event")
    assert "Until" not in page.texts("main")[0]
    page.click("Filters")
    page.sees("Until", "main")
