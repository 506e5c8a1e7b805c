import sqlite3
import subprocess
from contextlib import closing

import pytest
from harness.daemon import BINARY, Daemon, clean_environment
from harness.door import Door
from harness.drawing import face, gallery


def copy(folder, url):
    command = [BINARY, "copy", "--data", folder, "--database", url]
    return subprocess.run(command, env=clean_environment(), capture_output=True, text=True)


def everything(client):
    crops = client.collection("crops")
    faces = crops.faces()
    return [
        faces,
        crops.request("GET", f"/faces/{faces[0]['id']}/image").body,
        crops.model(),
        [crops.identify(face(person, 3), top_k=3) for person in range(13)],
        client.pages(f"{crops.path}/identities", "identities"),
        client.pages("/v1/collections", "collections"),
        client.pages("/v1/keys", "keys"),
        crops.sightings(),
        client.pages("/v1/audit", "events"),
    ]


@pytest.fixture
def source(tmp_path):
    """A running daemon on SQLite, with rows in every table."""
    with Daemon(tmp_path / "source", env={"FACED_DATABASE": ""}) as daemon:
        crops = daemon.client.create("crops", input="crop", auto_train=False)
        crops.enrol_all(gallery(12, 3))
        crops.train()
        crops.enrol("Zoë", face(12))
        crops.person("PATCH", "Zoë", {"name": "Żoë", "metadata": {"floor": 3}}).expect(200)
        crops.request("PATCH", "", {"sighting_days": 1}).expect(200)
        Door(crops, enrols=False).visits(1, 20)
        daemon.client.create("empty", input="matrix", size=4, threshold=0.5)
        fields = {"role": "identify", "collection": "crops"}
        daemon.guest = daemon.client.request("POST", "/v1/keys", fields).expect(201)["key"]
        yield daemon


def test_a_copy_answers_as_the_original_did(source, replica, url):
    before = everything(source.client)
    assert "Another faced is using" in copy(source.data, url).stderr
    source.kill()
    done = copy(source.data, url)
    assert done.returncode == 0, done.stderr

    client = replica().client
    assert everything(client) == before
    client.collection("crops").enrol("new", face(20))
    assert client.with_key(source.guest).collection("crops").nearest(face(20))["identity"] == "new"
    again = copy(source.data, url)
    assert again.returncode == 1 and "in use already" in again.stderr


def test_a_copy_that_differs_is_undone(source, replica, postgres, url):
    source.stop()
    replica().stop()
    postgres.sql(url, "ALTER TABLE models ALTER ridge TYPE real")
    done = copy(source.data, url)
    assert done.returncode == 1 and "models reads back differently" in done.stderr
    assert postgres.sql(url, "SELECT count(*) FROM collections", "SELECT head FROM state") == "0\n0"


def test_a_folder_without_a_database_is_refused(url, tmp_path):
    done = copy(tmp_path / "typo", url)
    assert done.returncode == 1 and "Cannot read" in done.stderr
    assert not (tmp_path / "typo").exists()


def test_both_schemas_have_the_same_columns(source, replica, postgres, url):
    source.stop()
    replica()
    with closing(sqlite3.connect(source.data / "faced.db")) as database:
        ours = database.execute("""SELECT t.name || '.' || c.name FROM sqlite_schema t,
            pragma_table_info(t.name) c WHERE t.type = 'table'""")
        columns = {name for (name,) in ours}
    theirs = """SELECT table_name || '.' || column_name FROM information_schema.columns
        WHERE table_schema = 'public'"""
    assert set(postgres.sql(url, theirs).split()) == columns | {"faced_schema.version"}
