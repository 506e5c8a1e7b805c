from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.traffic import SETTINGS, Traffic, counts_of, snapshot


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
