import sqlite3

import numpy as np
import pytest
from harness.client import eventually
from harness.drawing import draw, face, gallery


def folder_bytes(daemon):
    return b"".join(path.read_bytes() for path in daemon.data.iterdir())


def stored(daemon, query, *parameters):
    """Blobs as the database holds them, read from a backup."""
    copy = daemon.data.parent / "copy.db"
    copy.write_bytes(daemon.client.request("GET", "/v1/backup").body)
    database = sqlite3.connect(copy)
    blobs = [blob for (blob,) in database.execute(query, parameters)]
    database.close()
    return blobs


def pieces(blob):
    """Short stretches all along it, since a long value lies in several pages."""
    stretches = (blob[start : start + 32] for start in range(0, len(blob) - 32, 256))
    return [stretch for stretch in stretches if len(set(stretch)) > 8]


@pytest.mark.sqlite
def test_nothing_of_a_deleted_person_is_left(start):
    daemon = start()
    crops = daemon.client.create("crops", input="crop", auto_train=False)
    crops.enrol_all([*gallery(6, 3), *(("first-name", face(9, shot)) for shot in range(3))])
    crops.person("PATCH", "first-name", {"name": "Second-Name", "metadata": {"badge": "B-7731"}})
    crops.train(method="lica", dims=10)
    features = stored(
        daemon,
        "SELECT floats FROM features JOIN faces ON faces.id = face_id "
        "JOIN people ON people.id = person_id WHERE name = ?",
        "Second-Name",
    )
    (model,) = stored(daemon, "SELECT encoded FROM recognizers")
    traces = [b"Second-Name", b"second-name", b"B-7731", *features]
    traces += [piece for shot in range(3) for piece in pieces(draw(9, shot).tobytes())]
    traces += pieces(model)[1:]
    before = folder_bytes(daemon)
    assert len(features) == 3 and sum(trace in before for trace in traces) > 0.9 * len(traces)

    crops.person("DELETE", "Second-Name").expect(204)
    after = folder_bytes(daemon) + daemon.log_path.read_bytes()
    assert [trace for trace in [*traces, b"first-name"] if trace in after] == []


@pytest.mark.sqlite
def test_rows_that_moved_between_pages_leave_no_copy(start):
    daemon = start()
    vectors = daemon.client.create("vectors", input="matrix", size=8, auto_train=False)
    random = np.random.default_rng(5)
    people = {
        random.bytes(random.integers(8, 100)).hex(): random.normal(size=8).astype("<f4")
        for _ in range(1500)
    }
    vectors.enrol_all(people.items())
    deleted = random.permutation(list(people))[:500]
    for name in deleted:
        vectors.person("DELETE", name).expect(204)
    files = folder_bytes(daemon)
    assert [n for n in deleted if n[-16:].encode() in files or people[n].tobytes() in files] == []


@pytest.mark.sqlite
def test_nothing_of_a_deleted_face_or_collection_is_left(start):
    daemon = start()
    vectors = daemon.client.create("vectors", input="matrix", size=8)
    first, second = np.random.default_rng(6).normal(size=(2, 8)).astype("<f4")
    ids = vectors.enrol_all([("someone", first), ("someone", second)])
    vectors.request("DELETE", f"/faces/{ids[0]}").expect(204)
    assert first.tobytes() not in folder_bytes(daemon) and second.tobytes() in folder_bytes(daemon)
    vectors.request("DELETE").expect(204)
    assert second.tobytes() not in folder_bytes(daemon) and b"someone" not in folder_bytes(daemon)


@pytest.mark.parametrize("options", [{"method": "lica", "dims": 6}, {"method": "2dpca", "dims": 4}])
def test_a_model_that_could_reveal_someone_is_replaced_before_the_reply(create, options):
    crops = create(descriptor="pixels", auto_train=False)
    crops.enrol_all(gallery(4, 3))
    version = crops.train(**options)["model"]
    crops.person("DELETE", "person-00").expect(204)
    model = crops.model()
    assert (model["model"], model["method"]) == (version + 1, options["method"])
    assert (model["trained_identities"], model["erasure_pending"]) == (3, False)


def test_it_is_replaced_even_if_too_few_are_left_for_its_method(create):
    crops = create(descriptor="pixels", auto_train=False)
    crops.enrol_all(gallery(2, 3))
    crops.train(method="lica", dims=6)
    crops.person("DELETE", "person-00").expect(204)
    assert crops.model()["method"] is None
    assert crops.nearest(face(1, 3))["identity"] == "person-01"


def test_any_other_model_is_replaced_within_the_period_by_one_run(start):
    daemon = start()
    vectors = daemon.client.create("vectors", input="matrix", size=[6, 4], auto_train=False)
    matrices = np.random.default_rng(7).normal(size=(400, 6, 4))
    vectors.enrol_all((f"p{i // 2}", matrix) for i, matrix in enumerate(matrices))
    version = vectors.train(method="glram", dims=[3, 2])["model"]
    for person in range(5):
        vectors.person("DELETE", f"p{person}").expect(204)
    model = vectors.model()
    assert (model["model"], model["erasure_pending"]) == (version, True)

    daemon.kill()
    vectors = start("--erasure-seconds", 1, folder=daemon.data.parent).client.collection("vectors")
    eventually(lambda: not vectors.model()["erasure_pending"])
    model = vectors.model()
    assert (model["model"], model["trained_identities"]) == (version + 1, 195)
