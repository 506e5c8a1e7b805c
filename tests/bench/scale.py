"""A daemon with a million network-like features in a `matrix` collection, one for each person."""

import itertools
from functools import partial

from bench import features, plain_sqlite
from bench.measure import best_of, each, faster, megabytes, once, seconds, take_turns, within
from bench.plain_sqlite import BATCH
from bench.search import flat_index, flat_side
from bench.serving import (
    batch_body,
    disturbed,
    name_of,
    peak_bytes,
    post_batch,
    serving,
)

SMALL = 1000
PAGE = 100


def collection_of(daemon):
    return daemon.client.collection("large")


def batches(gallery, first_label=0):
    for first in range(0, len(gallery), BATCH):
        faces = gallery[first : first + BATCH]
        yield batch_body(range(first_label + first, first_label + first + len(faces)), faces)


def fill(daemon, gallery):
    """The seconds that the requests took."""
    collection = daemon.client.create("large", input="matrix", size=128, auto_train=False)
    return sum(seconds(post_batch, collection, body) for body in batches(gallery))


def restart(daemon, probe):
    daemon.start()
    collection_of(daemon).identify(probe)


def storage(effort, daemon, gallery):
    """Leaves the daemon freshly restarted."""
    ours = fill(daemon, gallery)
    yield memory(
        f"Memory after enrolling {len(gallery):,} faces", daemon.resident_bytes(), gallery, 1.5
    )
    daemon.stop()
    (source,) = daemon.data.glob("*.db")
    same, single = daemon.data.parent / "same.db", daemon.data.parent / "single.db"
    peers = "SQLite, the same tables", "SQLite, one table"
    work = f"Enrol {len(gallery):,} faces durably, in batches of {BATCH:,}"
    yield within(work, ours, peers[0], plain_sqlite.write_same_rows(same, source, len(gallery)), 2)
    yield within(work, ours, peers[1], plain_sqlite.write_one_table(single, gallery))

    def restarts():
        daemon.stop()
        return [seconds(restart, daemon, gallery[0])]

    ours, *theirs = take_turns(
        2 * effort.rounds + 1,
        restarts,
        once(partial(plain_sqlite.read, same, plain_sqlite.READ)),
        once(partial(plain_sqlite.read, single, ["faces"])),
    )
    work = f"Restart with {len(gallery):,} faces"
    yield within(work, ours, f"reading from {peers[0]}", theirs[0], 2)
    yield within(work, ours, f"reading from {peers[1]}", theirs[1])
    same.unlink()
    single.unlink()


def memory(work, size, gallery, limit):
    return within(work, size, "the floats", gallery.nbytes, limit, megabytes)


def identifying(effort, collection, gallery, probes):
    flat = flat_index(gallery)
    for probe in probes:
        assert collection.nearest(probe)["identity"] == name_of(
            flat.search(probe[None], 1)[1][0, 0]
        )
    side = each(partial(collection.identify, top_k=10), probes)
    ours, theirs = best_of(effort.rounds, [side], [flat_side(flat, probes, 10)])
    work = f"Identify a stranger's features among {len(gallery):,} over HTTP, top 10"
    return faster(work, ours, "FAISS flat, without HTTP", theirs)


def get(collection, path, **query):
    return collection.request("GET", path, **query).expect(200)


def middle_cursor(collection, path, count):
    step, cursor = min(count // 2, 1000), {}
    for _ in range(count // 2 // step):
        cursor = {"cursor": get(collection, path, limit=step, **cursor)["next_cursor"]}
    return cursor


def chores(daemon, count, newcomers):
    """Calls by name. Each can be repeated, in this order, and deletions take the oldest faces."""
    collection, labels = collection_of(daemon), itertools.count(count)
    ids = (face["id"] for face in get(collection, "/faces", limit=SMALL // 2)["faces"])
    leaving = map(name_of, itertools.count(SMALL // 2))
    calls = {"Read a collection's counts": partial(get, collection, "")}
    for path, items in ("/identities", "people"), ("/faces", "faces"):
        page = partial(get, collection, path, limit=PAGE)
        calls[f"List the first {PAGE} {items}"] = page
        calls[f"List {PAGE} {items} from the middle"] = partial(
            page, **middle_cursor(collection, path, count)
        )
    return calls | {
        "Enrol one face": lambda: collection.enrol(name_of(next(labels)), next(newcomers)),
        "Delete one face": lambda: collection.request("DELETE", f"/faces/{next(ids)}").expect(
            200, 204
        ),
        "Delete one person": lambda: collection.person("DELETE", next(leaving)).expect(200, 204),
    }


def chore_rows(effort, daemon, gallery):
    newcomers = iter(features.network().gallery(SMALL, 0)[0])
    with serving() as small_daemon:
        fill(small_daemon, gallery[:SMALL])
        large, small = (
            chores(daemon, len(gallery), newcomers),
            chores(small_daemon, SMALL, newcomers),
        )
        for work in large:
            ours, theirs = take_turns(effort.queries, once(large[work]), once(small[work]))
            yield within(f"{work}, among {len(gallery):,}", ours, f"among {SMALL:,}", theirs, 2)


def million(effort):
    gallery, probes = features.network().gallery(effort.faces, effort.queries)
    strangers, among = probes["strangers"], f"{len(gallery):,} faces"
    more = list(batches(features.network().gallery(30 * BATCH, 0)[0], 2 * len(gallery)))
    with serving() as daemon:
        yield from storage(effort, daemon, gallery)
        collection = collection_of(daemon)
        yield identifying(effort, collection, gallery, strangers)
        yield memory(f"Memory after a restart with {among}", daemon.resident_bytes(), gallery, 1.5)
        yield from chore_rows(effort, daemon, gallery)
        disturbances = {
            "training": partial(collection.train, method="pca", dims=128),
            "bulk enrolment": lambda: [post_batch(collection, body) for body in more],
        }
        yield from disturbed(
            effort, f"identifying among {among}", collection, strangers, disturbances
        )
        yield memory(f"Most memory while retraining {among}", peak_bytes(daemon), gallery, 3)
