"""Browsing, searching, renaming and erasing people."""

from harness.drawing import face, gallery, person_name
from selenium.webdriver import Keys

NAMES = ".portrait strong"


def test_a_long_list_is_paged_and_searched(page, client):
    staff = client.create("staff", input="crop", auto_train=False)
    staff.enrol_all(gallery(50, 1))
    page.open(client, "collections/staff")
    page.lists(NAMES, [person_name(p) for p in range(48)])
    page.until(lambda: page.pictures(".portrait")[:21] == [[92, 112]] * 21)
    page.review("people")
    page.click("Show more")
    page.lists(NAMES, [person_name(p) for p in range(50)])
    assert page.focused().startswith("person-48")

    page.type("Search by name", "N-4")
    page.lists(NAMES, [person_name(p) for p in range(40, 50)])
    page.click("person-42")
    page.lists("h2.name", ["person-42"])
    page.driver.back()
    page.lists(NAMES, [person_name(p) for p in range(40, 50)])
    page.type("Search by name", "%")
    page.sees("No one by that name")
    page.review("people-not-found")


def test_blob_addresses_are_revoked(page, client, staff):
    page.open(client, "collections/staff")
    page.until(lambda: page.pictures(".portrait"))
    loads_again = """const image = new Image();
        image.src = document.querySelector('.portrait img').src + '#again';
        return image.decode().then(() => true, () => false)"""
    assert page.run(loads_again) is False
    assert "blob:" in page.until(page.complaints)[0]


def test_awkward_names_stay_text_everywhere(page, client, save):
    names = ["50%", "<b>x</b>", "a/b", "q?a=1&b+c#d", "W" * 200, "مريم Zoë"]
    staff = client.create("staff", input="crop", auto_train=False, threshold=0.1)
    staff.enrol_all((name, face(person)) for person, name in enumerate(names))
    page.open(client, "collections/staff")
    page.until(lambda: len(page.pictures(".portrait")) == len(names))
    page.review("people-awkward")
    for name in names:
        page.click(name)
        page.lists("h2.name", [name])
        page.until(lambda: page.pictures(".portrait") == [[92, 112]])
        if len(name) > 100:
            page.review("person-long-name")
        page.click("All people")

    page.click("Identify")
    page.upload("Choose a file", save("probe.png", face(1)))
    page.lists(".tag .name", ["<b>x</b>"])
    page.click("<b>x</b>")
    page.click("Rename")
    page.type("Name", "<i>100% a/b</i>" + Keys.ENTER)
    page.lists("h2.name", ["<i>100% a/b</i>"])
    page.click("Add faces")
    page.upload("Choose files", save("<b>.png", face(1, 1)))
    page.lists(".upload .name", ["<i>100% a/b</i>", "<b>.png"])
    assert len(staff.faces(identity="<i>100% a/b</i>")) == 2


def test_moving_a_face(page, client, staff):
    moved = staff.faces(identity="person-01")[0]["id"]
    page.open(client, "collections/staff/people?name=person-01")
    assert "Conflicts" not in page.texts(".tabs a")
    page.click("Move this face")
    page.type("Move to", "<b>new</b>" + Keys.ENTER)
    page.sees("13 people · 36 faces")
    page.sees("2 faces · since")
    assert [each["id"] for each in staff.faces(identity="<b>new</b>")] == [moved]


def test_merging_and_deleting(page, client, staff):
    staff.person("PATCH", "person-02", {"metadata": {"desk": "<4>"}}).expect(200)
    page.open(client, "collections/staff/people?name=person-01")
    page.expect_refusal(409)
    page.click("Rename")
    page.type("Name", "person-02" + Keys.ENTER)
    page.sees("Merge the two?")
    page.review("person-merge")
    page.click("Merge")
    page.until(lambda: len(page.pictures(".portrait")) == 6)
    page.lists(".detail span", ["<4>"])
    page.review("person")

    rest = staff.faces(identity="person-02")[1:]
    page.click("Delete this face")
    page.click("Delete")
    page.sees("11 people · 35 faces")
    assert staff.faces(identity="person-02") == rest

    page.click("Delete")
    page.press(Keys.ENTER)  # the focus starts on Cancel
    page.lists("dialog", [])
    assert "person-02" in staff.names()
    page.click("Delete")
    page.review("person-delete")
    page.click("Delete")
    page.sees("10 people · 30 faces")
    assert page.texts(NAMES) == staff.names()
    assert "person-02" not in staff.names()
