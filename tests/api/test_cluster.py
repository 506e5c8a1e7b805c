"""`faced cluster`, from a folder of photos through to `faced enroll`."""

import contextlib
import json
import os
import pty
import random
import subprocess
from collections import Counter

import pytest
from harness import portraits
from harness.daemon import BINARY, MODELS, clean_environment
from harness.data import need
from harness.drawing import encode
from harness.hard_cases import conditions, utk_group
from harness.photos import SIDE, face_at, jpeg, middle, need_photos, people, regulars, scene
from PIL import Image, ImageFilter

USAGE, SOME_REFUSED = 2, 3


def run(*arguments, status=0, stderr=subprocess.PIPE, **variables):
    done = subprocess.run(
        [BINARY, *arguments],
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        env=clean_environment() | {"FACED_MODELS": str(MODELS)} | variables,
    )
    assert done.returncode == status, done.stderr
    return done


def cluster(*arguments, **options):
    return json.loads(run("cluster", "--json", *arguments, **options).stdout)


@pytest.fixture
def folder(client, tmp_path):
    need_photos(client)
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def pair():
    return [portraits.framed(name) for name in portraits.SOURCES]


@pytest.fixture
def album(folder, pair):
    """Three faces of one person and two of another, who stand close together in one photo."""
    first, second = pair
    for name, picture in ("a", first), ("b", second), ("c", first.rotate(8)):
        (folder / name).mkdir()
        (folder / name / "same.jpg").write_bytes(jpeg(picture))
    both = scene((400, 250), (first, 125, 125, 126))
    both.paste(second.crop((65, 0, 200, 250)), (180, 0))
    (folder / "both.png").write_bytes(encode(both, "PNG"))
    (folder / "wall.jpg").write_bytes(jpeg(scene((200, 200))))
    (folder / "notes.txt").write_text("not a photo")
    return folder


def test_json_lists_every_face(album):
    faces = sorted(cluster(album), key=lambda face: (face["file"], face["box"]["x"]))
    assert [(os.path.relpath(face["file"], album), face["group"]) for face in faces] == [
        ("a/same.jpg", 0),
        ("b/same.jpg", 1),
        ("both.png", 0),
        ("both.png", 1),
        ("c/same.jpg", 0),
    ]
    assert all(set(face) == {"file", "box", "group"} for face in faces)
    assert middle(faces[0]) == pytest.approx((SIDE / 2, SIDE / 2), abs=15)


def test_the_summary_lists_the_groups(album):
    done = run("cluster", album)
    heading, *rows, totals = done.stdout.splitlines()
    assert heading.split() == ["GROUP", "FACES", "EXAMPLE", "BOX"]
    assert [row.split()[:2] for row in rows] == [["0", "3"], ["1", "2"]]
    assert totals == "Found 5 faces in 5 photos: 5 in 2 groups, and 0 alone."
    assert done.stderr == ""
    assert cluster(album / "wall.jpg") == []


def test_enroll_takes_the_folders_as_they_are(album, pair, daemon, create, tmp_path):
    (album / "blurred.jpg").write_bytes(jpeg(pair[0].filter(ImageFilter.GaussianBlur(6))))
    output, collection = tmp_path / "groups", create(input="photo")
    assert "Wrote 5 faces" in (text := run("cluster", album, "--output", output).stdout)
    assert "left out 1 " in text
    assert Counter(path.parent.name for path in output.glob("*/*")) == {"group-0": 3, "group-1": 2}
    copies = [path.read_bytes() for path in output.glob("group-1/*")]
    assert (album / "b/same.jpg").read_bytes() in copies
    done = run("enroll", collection.name, output, FACED_URL=daemon.url, FACED_KEY=daemon.key)
    assert "Enrolled 5 faces" in done.stdout
    for number, picture in enumerate(pair):
        assert collection.identify(jpeg(picture.rotate(-5)))["identity"] == f"group-{number}"


def test_small_groups_can_be_left_out(album, tmp_path):
    assert len(cluster(album, "--min-faces=3", "--output", tmp_path / "groups")) == 5
    assert os.listdir(tmp_path / "groups") == ["group-0"]


def test_it_writes_into_no_folder_that_is_in_use(album):
    before = sorted(album.rglob("*"))
    assert "not empty" in run("cluster", album, "--output", album / "a", status=USAGE).stderr
    done = run("cluster", album, "--output", album / "notes.txt", status=USAGE)
    assert "Not a directory" in done.stderr
    assert sorted(album.rglob("*")) == before


def test_faces_too_small_to_describe_stand_alone(folder, pair):
    for name in "12":
        (folder / f"{name}.jpg").write_bytes(jpeg(scene((120, 120), (pair[0], 60, 60, 24))))
    (folder / "3.jpg").write_bytes(jpeg(pair[0]))
    assert [face["group"] for face in cluster(folder)] == [1, 2, 0]


def test_unreadable_files_are_named_and_passed_over(album):
    (album / "empty.jpg").touch()
    (album / "junk.png").write_text("junk")
    (album / "dangling.jpg").symlink_to("nowhere")
    os.mkfifo(album / "pipe.jpg")
    done = run("cluster", album, "--json", status=SOME_REFUSED)
    assert len(json.loads(done.stdout)) == 5
    named = [line.split(":")[0] for line in done.stderr.splitlines()]
    assert named == [f"Skipped {album / n}" for n in ("dangling.jpg", "empty.jpg", "junk.png")]


def test_names_stay_text(folder, pair, tmp_path):
    names = ['\x1b[2J"\\\n%s.jpg', "é" * 125 + ".jpg", os.fsdecode(b"\xff.jpg")]
    for name in names:
        (folder / name).write_bytes(jpeg(pair[0]))
    files = {os.path.basename(face["file"]) for face in cluster(folder)}
    assert files == {*names[:2], "\ufffd.jpg"}
    (folder / "\x1b[31m.jpg").touch()
    done = run("cluster", folder, "--output", tmp_path / "groups", status=SOME_REFUSED)
    assert "\x1b" not in done.stdout + done.stderr
    assert "\\u001b[2J" in done.stdout and "\\u001b[31m" in done.stderr
    assert len(list(tmp_path.glob("groups/group-0/*.jpg"))) == 3


def test_a_terminal_shows_progress(album):
    ours, theirs = pty.openpty()
    run("cluster", album, stderr=theirs)
    os.close(theirs)
    screen = b""
    with contextlib.suppress(OSError), open(ours, "rb", 0) as terminal:
        while more := terminal.read(4096):
            screen += more
    assert b"Describing" in screen


def test_mistakes_are_explained(tmp_path):
    assert "no images" in run("cluster", tmp_path, status=USAGE).stderr
    assert "No such file" in run("cluster", tmp_path / "absent", status=USAGE).stderr
    for flag in "--min-faces", "--false-match-rate":
        assert f"{flag} must be" in run("cluster", tmp_path, flag, "0", status=USAGE).stderr
    Image.new("RGB", (50, 50)).save(tmp_path / "wall.png")
    assert "make models" in run("cluster", tmp_path, "--models", tmp_path, status=1).stderr


def pairs(items):
    return sum(count * (count - 1) // 2 for count in Counter(items).values())


def central_groups(faces, side=SIDE):
    """The group of each file's central face, to which its label belongs."""
    by_file = {}
    for face in faces:
        by_file.setdefault(face["file"], []).append(face)
    return {file: face_at(own, side / 2, side / 2)["group"] for file, own in by_file.items()}


def precision_and_recall(groups):
    """LFW's files are called NAME_NUMBER.jpg."""
    names = [os.path.basename(file).rsplit("_", 1)[0] for file in groups]
    right = pairs(zip(names, groups.values(), strict=True))
    return right / pairs(groups.values()), right / pairs(names)


@pytest.mark.heavy
def test_accuracy_on_1500_photos(folder):
    several = [path for name in regulars() for path in people()[name]]
    once = [photos[0] for photos in people().values() if len(photos) == 1]
    groups = central_groups(cluster(*several, *random.Random(1).sample(once, 1500 - len(several))))
    precision, recall = precision_and_recall(groups)
    print(f"precision {precision:.4f}, recall {recall:.4f}")
    assert len(groups) >= 1495 and precision >= 0.99 and recall >= 0.97


@pytest.mark.heavy
def test_children_do_not_chain(folder):
    """Different people but for a few repeats, and none whom the statistics were fitted to."""
    unseen = sorted(need("data/utkface").iterdir())[3::4]
    children = [path for path in unseen if utk_group(path) in ("infants", "children")]
    sizes = Counter(central_groups(cluster(*children), 200).values())
    print(f"{sizes.total()} children, in groups of {Counter(sizes.values())}")
    assert sizes.total() > 250 and max(sizes.values()) <= 3 and len(sizes) >= 0.95 * sizes.total()


@pytest.mark.heavy
def test_poor_photos_do_not_chain(folder):
    """Each person has two good photos, and others that are spoilt in ways that many share."""
    chance, kinds = random.Random(1), ["blur4", "blur6", "motion15", "up16", "dark", "mask"]
    for name in regulars()[:100]:
        for number, path in enumerate(people()[name]):
            kind = chance.choice(kinds) if number >= 2 else "clean"
            (folder / path.name).write_bytes(conditions()["degrade"](kind, path, path.name)[0])
    precision, recall = precision_and_recall(central_groups(cluster(folder)))
    print(f"precision {precision:.4f}, recall {recall:.4f}")
    assert precision >= 0.99 and recall >= 0.4
