import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.daemon import StartFailed
from harness.drawing import face, gallery
from harness.traffic import SETTINGS, Traffic, snapshot


def answers(crops):
    return [crops.identify(face(person, 3), top_k=3) for person in range(14)]


def trained_crops(daemon):
    crops = daemon.client.create("crops", input="crop", auto_train=False)
    crops.enrol_all(gallery(12, 3))
    crops.train(method="2dlda-parallel")
    crops.enrol("late", face(12))
    return crops


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_restart_gives_the_same_answers_from_the_same_model(start, ending):
    daemon = start()
    crops = trained_crops(daemon)
    before = answers(crops), crops.model(), crops.faces()
    getattr(daemon, ending)()
    crops = daemon.start().client.collection("crops")
    assert (answers(crops), crops.model(), crops.faces()) == before


def restore(backup, folder):
    assert backup.status == 200
    (folder / "data").mkdir(parents=True)
    (folder / "data/faced.db").write_bytes(backup.body)
    return folder


@pytest.mark.sqlite
def test_a_backup_restores_faces_model_and_keys(start, tmp_path):
    daemon = start()
    crops = trained_crops(daemon)
    key = daemon.client.request("POST", "/v1/keys", {"role": "enroll"}).expect(201)["key"]
    folder = restore(daemon.client.request("GET", "/v1/backup"), tmp_path / "restored")
    admin = start(folder=folder).client
    assert answers(admin.collection("crops")) == answers(crops)
    restored = admin.with_key(key).collection("crops")
    assert answers(restored) == answers(daemon.client.with_key(key).collection("crops"))
    restored.enrol("later", face(13))
    assert (folder / "data/faced.db").stat().st_mode & 0o077 == 0


@pytest.mark.sqlite
@pytest.mark.threads
def test_a_backup_taken_amid_writes_is_consistent(start, tmp_path):
    daemon = start()
    traffic = Traffic(daemon.client.create("vectors", **SETTINGS), 0)
    traffic.batch(None)
    traffic.people = traffic.intended
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [traffic.step() for _ in range(150)])
        backups = [daemon.client.request("GET", "/v1/backup") for _ in range(20)]
        writing.result()
    for number in (5, 19):
        restored = start(folder=restore(backups[number], tmp_path / f"restored-{number}"))
        assert snapshot(restored.client.collection("vectors"))


def overwrite(offset):
    def damage(path):
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(b"\xa5" * 4096)

    return damage


def overwrite_faces(path):
    database = sqlite3.connect(path)
    (page,) = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'faces'").fetchone()
    database.close()
    overwrite(4096 * (page - 1))(path)


def run_sql(sql):
    def change(path):
        database = sqlite3.connect(path)
        database.executescript(sql)
        database.close()

    return change


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "spoil, message",
    [
        (overwrite(0), "damaged"),
        (overwrite_faces, "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[: 4096 * 50]), "damaged"),
        (run_sql("UPDATE models SET metric = 'unheard of'"), "damaged"),
        (run_sql("PRAGMA user_version = 99"), "newer faced"),
        (run_sql("PRAGMA application_id = 7"), "another program"),
    ],
    ids=["header", "page", "cut short", "value", "newer", "foreign"],
)
def test_an_unusable_database_is_refused_and_left_untouched(start, spoil, message):
    daemon = start()
    trained_crops(daemon)
    daemon.stop()
    database = daemon.data / "faced.db"
    spoil(database)
    before = database.read_bytes()
    with pytest.raises(StartFailed, match=message):
        daemon.start()
    assert database.read_bytes() == before


@pytest.mark.threads
def test_a_gallery_of_many_pages_comes_back_whole(start):
    daemon = start()
    vectors = daemon.client.create("vectors", input="matrix", size=2, auto_train=False)
    vectors.enrol_all((f"person-{n}", [[n, 1]]) for n in range(4200))
    vectors.person("DELETE", "person-0").expect(204)
    daemon.stop()
    vectors = daemon.start().client.collection("vectors")
    vectors.enrol("late", [[0, 1]])
    assert (vectors.info()["faces"], vectors.info()["identities"]) == (4200, 4200)
    names = [vectors.nearest([[n, 1]])["identity"] for n in (0, 1, 4096, 4199)]
    assert names == ["late", "person-1", "person-4096", "person-4199"]
