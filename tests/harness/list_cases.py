"""Lists that `faced enroll` and the console must read alike, in India's time zone."""

BLANK = {
    "display_name": None,
    "groups": [],
    "enabled": True,
    "expires_at": None,
    "metadata": {},
    "photos": [],
}
PHOTOS = ["a.png", "b.png"]
DAY_END = "2040-05-06T18:30:00Z"


def person(**fields):
    return BLANK | fields


READ = {
    **{
        f"Name,{heading}\nalice,7\n": {"7": person(display_name="alice")}
        for heading in ("ID", "Personnel No", "User No", "Staff number", "user_id")
    },
    **{
        f"person_name,{heading}\nalice,a.png\n": {"alice": person(photos=["a.png"])}
        for heading in ("image_name", "Photo URL", "File")
    },
    "Display name,Name\nAlice,alice\n": {"alice": person(display_name="Alice")},
    "id,name,Full name\n7,a,Alice\n": {"7": person(display_name="Alice", metadata={"name": "a"})},
    "First Name,Last Name,Photo\nGrace,Hopper,a.png\n": {
        "Grace Hopper": person(
            display_name="Grace Hopper",
            metadata={"first_name": "Grace", "last_name": "Hopper"},
            photos=["a.png"],
        )
    },
    "Name,Document,Work\nalice,Passport,Active\nbob,ID,Active\n": {
        "alice": person(metadata={"document": "Passport", "work": "Active"}),
        "bob": person(metadata={"document": "ID", "work": "Active"}),
    },
    "id,expires\n1,2040-05-06\n2,2040-05-06 00:00\n3,2040-05-06 05:30\n4,9999-12-31\n": {
        "1": person(expires_at=DAY_END),
        "2": person(expires_at=DAY_END),
        "3": person(expires_at="2040-05-06T00:00:00Z"),
        "4": person(),
    },
    "id,active\n1,ja,\nid,active,\n2,off,\n": {"1": person(), "2": person(enabled=False)},
    "name,file,group,active\nalice,a.png,,no\nbob,,,\nalice,b.png,x,no\nalice,a.png,,\n": {
        "alice": person(groups=["x"], enabled=False, photos=PHOTOS),
        "bob": person(),
    },
    "id,group,active,expires\n1\n2,x\n3,x,no\n": {
        "1": person(),
        "2": person(groups=["x"]),
        "3": person(groups=["x"], enabled=False),
    },
}

# Each with the row that is at fault, and a word of the cause.
REFUSED = [
    ("name,file,group\nalice,a.png,x\nalice,b.png,y\n", 3, "2 too"),
    ("name,floor\nalice,\nalice,1\nalice,2\n", 4, "2 too"),
    ("id,floor\n1,#N/A\n", 2, "spreadsheet's error"),
    ("id,floor\n12.0,1\n", 2, "as text"),
    ("id,floor\n1,1\nTotal,1\n", 3, "totals"),
    ("id,group\n1,night shift\n2,night_shift\n", 3, "night shift"),
    ("id,group,expires\n1,2040-05-06\n", 2, "under 3 headings"),
    ("id,group,active\n1,no\n", 2, "under 3 headings"),
    ("id,group,photo\n1,a.png\n", 2, "under 3 headings"),
    ("id,group\n1,x\nPrinted on Monday\n", 3, "under 2 headings"),
    ("id,group\n1,x\n---\n", 3, "under 2 headings"),
    ("Name,Document,Work\nb,ob,ID,Active\nc,x,y\nd,x,y\n", 2, "4 cells under 3"),
]
