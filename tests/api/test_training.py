import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness.drawing import face, gallery, person_name


def clusters(people, each, size=24, seed=0):
    random = np.random.default_rng(seed)
    centres = random.normal(size=(people, size))
    return [
        (f"p{seed}-{person}", centre + random.normal(0, 0.1, size))
        for person, centre in enumerate(centres)
        for _ in range(each)
    ]


def test_a_collection_trains_by_itself(create):
    crops = create()
    crops.enrol_all(gallery(20, 4))
    model = crops.settle()
    assert model["model"] > 0 and model["method"] and model["trained_faces"] == 80
    assert all(crops.nearest(face(p, 4))["identity"] == person_name(p) for p in range(20))


def test_without_auto_train_the_model_stays(create):
    crops = create(auto_train=False)
    crops.enrol_all(gallery(20, 4))
    model = crops.model()
    assert (model["model"], model["training"]["state"]) == (0, "idle")


def test_a_new_person_is_identifiable_at_once_under_the_old_model(create):
    crops = create(auto_train=False)
    crops.enrol_all(gallery(20, 4))
    version = crops.train()["model"]
    crops.enrol_all(("new", face(50, shot)) for shot in range(3))
    assert crops.identify(face(50, 3))["identity"] == "new"
    assert crops.model()["model"] == version


def test_automatic_training_repeats_the_choice(create):
    vectors = create(input="matrix", size=24)
    vectors.enrol_all(clusters(10, 3))
    version = vectors.train(method="pca", dims=5)["model"]
    vectors.enrol_all(clusters(5, 3, seed=1))
    model = vectors.settle()
    assert (model["model"], model["method"], model["dims"]) == (version + 1, "pca", 5)
    assert model["trained_faces"] == 45


def test_a_large_gallery_waits_for_a_share_of_changes(create):
    vectors = create(input="matrix", size=24)
    vectors.enrol_all(clusters(400, 3))
    vectors.train(method="pca", dims=5)
    vectors.enrol_all(clusters(100, 1, seed=1))
    assert vectors.model()["training"]["state"] == "idle"
    vectors.enrol_all(clusters(100, 1, seed=2))
    assert vectors.settle()["trained_faces"] == 1400


def test_a_failed_run_leaves_the_old_model_serving(create):
    vectors = create(input="matrix", size=24, auto_train=False)
    faces = clusters(3, 2)
    vectors.enrol_all(faces)
    vectors.train(method="pca", dims=2)
    before = vectors.identify(faces[0][1])
    too_many = {"method": "lda", "dims": 20}
    assert vectors.request("POST", "/train", too_many, wait="true").status == 422
    vectors.request("POST", "/train", too_many).expect(202)
    model = vectors.settle()
    assert (model["method"], model["training"]["state"]) == ("pca", "failed")
    assert model["training"]["error"]["message"]
    assert vectors.identify(faces[0][1]) == before
    assert vectors.train(method="pca", dims=3)["training"]["state"] == "idle"


@pytest.mark.parametrize("options", [{"method": "magic"}, {"method": "pca", "dim": 3}])
def test_bad_options_are_refused_before_any_run(create, options):
    assert create().request("POST", "/train", options).status == 400


def test_training_can_change_the_descriptor(create):
    crops = create(auto_train=False)
    crops.enrol_all(gallery(5, 3))
    model = crops.train(descriptor="pixels", method="2dpca", dims=4)
    assert (model["input_shape"], model["shape"]) == ([112, 92], [112, 4])
    assert crops.info()["descriptor"] == "pixels"
    assert crops.nearest(face(3, 3))["identity"] == person_name(3)


@pytest.mark.threads
def test_writes_during_training_reach_the_new_model(create):
    vectors = create(input="matrix", size=24, auto_train=False)
    vectors.enrol_all(clusters(1200, 2))
    done = threading.Event()

    def write(seed):
        kept = []
        for number, (name, vector) in enumerate(clusters(400, 1, seed=seed)):
            vectors.enrol(name, vector)
            assert vectors.nearest(vector)["identity"] == name
            if number % 3:
                kept.append((name, vector))
            else:
                vectors.person("DELETE", name).expect(204)
            if done.is_set():
                break
        return kept

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, seed) for seed in (1, 2, 3)]
        try:
            for dims in (12, 16, 20):
                vectors.train(method="glram", dims=[dims, 1])
        finally:
            done.set()
        kept = [pair for writer in writers for pair in writer.result()]
    assert vectors.info()["faces"] == len(vectors.faces(limit=1000)) == 2400 + len(kept)
    for name, vector in kept:
        nearest = vectors.nearest(vector)
        assert nearest["identity"] == name and nearest["distance"] < 1e-3


@pytest.mark.threads
@pytest.mark.parametrize("method", ["lda", "2dlda-parallel"])
def test_a_model_is_the_same_on_any_number_of_cores(start, tmp_path, method):
    found = []
    for threads in 1, 4:
        client = start("--threads", str(threads), folder=tmp_path / str(threads)).client
        crops = client.create("crops", input="crop", descriptor="pixels", auto_train=False)
        crops.enrol_all(gallery(12, 3))
        time.sleep(0.1)  # training leaves cores alone just after a request
        crops.train(method=method)
        nearest = [crops.nearest(face(person, 3)) for person in range(12)]
        found.append([(one["identity"], one["distance"]) for one in nearest])
        assert crops.nearest(face(5, 0))["distance"] == 0
    assert found[0] == found[1]
