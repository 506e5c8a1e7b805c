from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.daemon import MODELS
from harness.photos import need_photos, people, regulars
from harness.traffic import SETTINGS, Administration, Traffic, counts_of, snapshot


def drive(traffic, steps):
    for _ in range(steps):
        traffic.step()
        traffic.check()


@pytest.mark.parametrize("seed", range(3))
def test_random_calls_agree_with_a_simple_model(create, seed):
    collection = create(**SETTINGS)
    traffic = Traffic(collection, seed)
    for _ in range(10):
        drive(traffic, 20)
        assert snapshot(collection) == counts_of(traffic.people)


@pytest.mark.threads
def test_each_of_several_writers_sees_its_own_writes(create):
    collection = create(**SETTINGS)
    writers = [Traffic(collection, seed, f"w{seed}-") for seed in range(5)]
    with ThreadPoolExecutor(len(writers)) as pool:
        list(pool.map(drive, writers, [100] * len(writers)))
    expected = {name: n for writer in writers for name, n in counts_of(writer.people).items()}
    assert snapshot(collection) == expected


TRAININGS = [{}, {"method": "pca", "dims": 2}]


@pytest.mark.parametrize("seed", range(2))
def test_random_changes_of_settings_agree_with_a_simple_model(create, seed):
    collection = create(**SETTINGS, auto_train=False)
    traffic = Traffic(collection, seed)
    collection.enrol_all((f"kept-{number % 3}", traffic.vector()) for number in range(6))
    admin = Administration(collection, seed, {"metric": ["euclidean", "cosine"]}, TRAININGS)
    for _ in range(60):
        admin.step()
        if admin.random.random() < 0.2:
            collection.enrol("visitor", traffic.vector())
            collection.person("DELETE", "visitor").expect(204)
            admin.erased()
        admin.check(traffic.vector())


def test_random_changes_of_settings_with_networks_that_go_missing(client, start, tmp_path):
    need_photos(client, network="mobilefacenet")
    (models := tmp_path / "models").symlink_to(MODELS)
    daemon = start("--models", models)
    photos = {name: people()[name][0].read_bytes() for name in regulars()[:7]}
    collection = daemon.client.create("door", auto_train=False)
    collection.enrol_all(photos.items(), face="central")
    admin = Administration(collection, 0, {"network": ["sface", "mobilefacenet"]}, TRAININGS)
    for name in regulars()[:3]:
        for _ in range(5):
            admin.step()
            admin.check(photos[name])
        admin.erase_without_networks(daemon, models, name, photos[name])
        admin.check(photos[name])
