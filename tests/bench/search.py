"""The index beside FAISS's flat index, both called from Python, with their answers compared."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_char_p, c_float, c_int64, c_size_t, c_void_p
from functools import partial

import faiss
import numpy as np
from harness.daemon import BINARY

from bench import features
from bench.measure import CORES, best_of, each, faster, once, take_turns

LIBRARY = ctypes.CDLL(BINARY.parent / "bench/libindex.so")
LIBRARY.faced_pool_new.restype = LIBRARY.faced_index_new.restype = c_void_p
LIBRARY.add_all.restype = LIBRARY.set_group.restype = ctypes.c_bool
LIBRARY.add_all.argtypes = [c_void_p, c_void_p, c_size_t, c_int64, c_int64]
LIBRARY.remove_all.argtypes = [c_void_p, c_void_p, c_int64]
LIBRARY.set_group.argtypes = [c_void_p, c_int64, c_void_p, c_int64]
SEARCH = LIBRARY.faced_index_search_group
SEARCH.argtypes = [c_void_p, c_int64, c_void_p, c_float, c_size_t, c_void_p]
NEIGHBOUR = np.dtype([("face", "V16"), ("person", "i8"), ("distance", "f4")], align=True)
ERROR = ctypes.create_string_buffer(1024)
MILLION = 1_000_000
BATCH = 50


class Options(ctypes.Structure):
    _fields_ = [("kernel", c_char_p), ("pool", c_void_p), ("busy", c_void_p)]


class Index:
    """Is false if this CPU does not run the kernel."""

    def __init__(self, gallery, kernel=None, threads=1):
        self.pool = c_void_p(LIBRARY.faced_pool_new(threads, ERROR))
        options = Options(kernel and kernel.encode(), self.pool)
        dimensions = c_size_t(gallery.shape[1])
        self.handle = c_void_p(LIBRARY.faced_index_new(dimensions, byref(options), ERROR))
        self.group = 0
        if self:
            self.add(gallery, 0)

    def __bool__(self):
        return bool(self.handle)

    def __del__(self):
        LIBRARY.faced_index_free(self.handle)
        LIBRARY.faced_pool_free(self.pool)

    def add(self, rows, first_person):
        if not LIBRARY.add_all(self.handle, rows.ctypes, rows.shape[1], first_person, len(rows)):
            raise MemoryError

    def remove(self, people):
        LIBRARY.remove_all(self.handle, people.ctypes, len(people))

    def confine(self, people):
        """Later searches are among a new group of these people."""
        self.group += 1
        if not LIBRARY.set_group(self.handle, self.group, people.ctypes, len(people)):
            raise MemoryError

    def search(self, query, top, everyone=False):
        best = np.empty(top, NEIGHBOUR)
        SEARCH(self.handle, 0 if everyone else self.group, query.ctypes, np.inf, top, best.ctypes)
        return best


def flat_index(gallery):
    flat = faiss.IndexFlatL2(gallery.shape[1])
    flat.add(gallery)
    return flat


def check_answers(index, flat, probes, top, person_of_row):
    """FAISS adds in another order, so two faces whose distances differ by rounding may swap."""
    for probe in probes:
        squares, rows = flat.search(probe[None], top + 1)
        best = index.search(probe, top)
        for neighbour, square in zip(best, squares[0], strict=False):
            tied = rows[0][np.isclose(squares[0], square, rtol=1e-6, atol=0)]
            if neighbour["person"] not in person_of_row(tied):
                raise AssertionError(f"faced found {best}, and FAISS {rows} at {squares**0.5}")


def flat_side(flat, probes, top):
    return each(lambda probe: flat.search(probe[None], top), probes)


def compare(effort, work, index, flat, probes, top, target, threads=1, person_of_row=np.asarray):
    faiss.omp_set_num_threads(1)
    check_answers(index, flat, probes, top, person_of_row)
    side = each(lambda probe: index.search(probe, top), probes)
    ours, theirs = best_of(effort.rounds, [side], [flat_side(flat, probes, top)], threads)
    return faster(work, ours, "FAISS flat", theirs, target)


def one_thread(effort):
    for population, target in (features.network, 8), (features.subspace, 10):
        for count in 100_000, MILLION:
            gallery, probes = population().gallery(count, effort.queries)
            index, flat = Index(gallery), flat_index(gallery)
            for kind, own in probes.items():
                for top in 1, 10:
                    work = (
                        f"Search {count:,} x 128 {population.__name__} features, top {top}, {kind}"
                    )
                    yield compare(effort, work, index, flat, own, top, target)


def concurrent(effort, work, index, flat, probes):
    """FAISS gets the better of its two ways to search a batch."""
    faiss.omp_set_num_threads(CORES)
    batches = np.resize(probes, (4, BATCH, probes.shape[1]))

    def batched(blas_threshold):
        faiss.cvar.distance_compute_blas_threshold = blas_threshold
        return once(lambda: flat.search(batches[0], 10))()

    default = faiss.cvar.distance_compute_blas_threshold
    with ThreadPoolExecutor(BATCH) as callers:
        ours, *theirs = take_turns(
            effort.rounds,
            once(lambda: list(callers.map(lambda one: index.search(one, 10), np.vstack(batches)))),
            lambda: batched(1),
            lambda: batched(2**30),
        )
    faiss.cvar.distance_compute_blas_threshold = default
    peer = f"FAISS flat, batches of {BATCH}"
    return faster(work, ours / len(batches) / BATCH, peer, min(theirs) / BATCH, 2)


def all_cores(effort):
    for population in features.network, features.subspace:
        gallery, probes = population().gallery(MILLION, max(BATCH, effort.queries))
        index, flat = Index(gallery, threads=CORES), flat_index(gallery)
        what = f"{MILLION:,} x 128 {population.__name__} features, top 10, strangers"
        strangers = probes["strangers"]
        work = f"Search {what}, {CORES} cores"
        yield compare(effort, work, index, flat, strangers[: effort.queries], 10, None, CORES)
        yield concurrent(
            effort, f"{BATCH} searches at once of {what}, each", index, flat, strangers
        )


def after_deletions(effort, gallery, strangers):
    """Half of the people leave, as many others arrive, and half of all leave again."""
    half = len(gallery) // 2
    random = np.random.default_rng(1)
    index = Index(gallery)
    leaving = random.permutation(len(gallery))
    index.remove(leaving[:half])
    arrivals = features.network().gallery(half, 0)[0]
    index.add(arrivals, len(gallery))
    present = random.permutation(np.append(leaving[half:], len(gallery) + np.arange(half)))
    index.remove(present[:half])
    staying = present[half:]
    flat = flat_index(np.vstack([gallery, arrivals])[staying])
    work = f"Search {half:,} x 128 network features after {2 * half:,} deletions, top 10, strangers"
    return compare(effort, work, index, flat, strangers, 10, 6, person_of_row=staying.take)


def in_groups(effort, gallery, strangers):
    """Scattered groups, beside a search of everyone. Two indexes could differ by where they lie."""
    random = np.random.default_rng(1)
    index = Index(gallery)
    for size in 100, MILLION // 100, MILLION // 2, MILLION * 99 // 100:
        members = np.sort(random.choice(len(gallery), size, replace=False))
        index.confine(members)
        check_answers(index, flat_index(gallery[members]), strangers, 10, members.take)
        searches = (partial(index.search, top=10, everyone=flag) for flag in (False, True))
        sides = ([each(search, strangers)] for search in searches)
        ours, theirs = best_of(effort.rounds, *sides, 1)
        work = f"Search a group of {size:,} among {MILLION:,} x 128 network features, top 10"
        yield faster(work, ours, "searching everyone", theirs, None)


def variants(effort):
    gallery, probes = features.network().gallery(MILLION, effort.queries)
    flat, strangers = flat_index(gallery), probes["strangers"]
    for kernel in "avx512", "avx2", "dotprod", "neon", "portable":
        if index := Index(gallery, kernel):
            work = (
                f"Search {MILLION:,} x 128 network features, top 10, strangers, `{kernel}` kernel"
            )
            yield compare(effort, work, index, flat, strangers, 10, None)
    yield after_deletions(effort, gallery, strangers)
    yield from in_groups(effort, gallery, strangers)

    gallery, probes = features.wide().gallery(100_000, effort.queries)
    index, flat = Index(gallery), flat_index(gallery)
    for kind, own in probes.items():
        work = f"Search 100,000 subspace features of 112 x 8, top 10, {kind}"
        yield compare(effort, work, index, flat, own, 10, None)
