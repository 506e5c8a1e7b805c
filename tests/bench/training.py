"""Training. A peer fits a model to images in memory and projects them. faced has two times: that of
the same work in its library, and that of the whole request, which also reads the crops, calibrates
a threshold and stores the result durably. Both are compared with scikit-learn and OpenCV. NumPy
does only the arithmetic of a method, so only the library is compared with it."""

import multiprocessing
import subprocess
from functools import partial

import cv2
import numpy as np
from harness.daemon import BINARY
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bench.crops import enrolled_crops
from bench.features import encoded, more_orl, orl
from bench.measure import CORES, best_of, duration, faster, once, row, seconds, verdict, within
from bench.numpy_methods import METHODS, project
from bench.serving import serving

SIZES = 200, 2000
PCA_DIMS, LDA_DIMS, LDA_PCA_DIMS = 50, 39, 100


def in_library(rounds, images, labels, method, dims, pca_dims=0):
    numbers = *np.append(dims, 0)[:2], pca_dims, len(images), labels[-1] + 1, rounds, CORES
    command = [BINARY.parent / "bench/fit", method, *map(str, numbers)]
    return np.median(np.float64(subprocess.check_output(command, input=images.tobytes()).split()))


def race(effort, collection, gallery, options, *peers):
    """faced's two times, and the best peer's."""
    side = once(partial(collection.train, **options))
    rounds = effort.rounds * (3 if len(gallery[0]) == SIZES[0] else 1)  # short times vary more
    request, *theirs = best_of(rounds, [side], [once(peer) for peer in peers])
    return (request, in_library(3 * rounds, *gallery, **options)), min(theirs, default=None)


def training_row(work, ours, peer, theirs, target, over=""):
    request, library = ours
    goal = verdict(f"{target}x", theirs / request >= target)
    if theirs / request < target <= theirs / library:
        goal += ", but met by the library"
    return row(
        work,
        f"{duration(request)} (library: {duration(library)})",
        f"{peer}: {over}{duration(theirs)}",
        f"{over}{theirs / request:.1f}x as fast (library: {theirs / library:.1f}x)",
        goal,
    )


def with_sklearn(images, labels, method, solver):
    rows = np.float32(images).reshape(len(images), -1)
    reduced = PCA(PCA_DIMS if method == "pca" else LDA_PCA_DIMS, svd_solver=solver, copy=False)
    rows = reduced.fit_transform(rows)
    if method == "lda":
        LinearDiscriminantAnalysis(n_components=LDA_DIMS).fit_transform(rows, labels)


def with_opencv(images, labels, method):
    cv2.setNumThreads(CORES)
    if method == "pca":
        recognizer = cv2.face.EigenFaceRecognizer.create(PCA_DIMS)
    else:
        recognizer = cv2.face.FisherFaceRecognizer.create(LDA_DIMS)
    return seconds(recognizer.train, list(images), labels)


def beside_opencv(effort, work, ours, images, labels, method):
    """OpenCV can take minutes, so it runs once, in a process that can be stopped."""
    peer = "OpenCV Eigenfaces" if method == "pca" else "OpenCV Fisherfaces"
    patience = max(effort.patience, 6 * ours[0])
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(with_opencv, (images[:50], labels[:50], "pca"))
        try:
            theirs = pool.apply_async(with_opencv, (images, labels, method)).get(patience)
        except multiprocessing.TimeoutError:
            return training_row(work, ours, peer, patience, 5, "over ")
    return training_row(work, ours, peer, theirs, 5)


def vector_rows(effort, collection, images, labels):
    for method, options in (
        ("pca", {"dims": PCA_DIMS}),
        ("lda", {"dims": LDA_DIMS, "pca_dims": LDA_PCA_DIMS}),
    ):
        work = f"Train `{method}`, {len(images):,} images"
        options["method"] = method
        solvers = [
            partial(with_sklearn, images, labels, method, s) for s in ("randomized", "arpack")
        ]
        ours, theirs = race(effort, collection, (images, labels), options, *solvers)
        yield training_row(work, ours, "scikit-learn", theirs, 2)
        if method == "lda":
            # Fisherfaces has no choice in this.
            options["pca_dims"] = len(images) - len(set(labels))
            work += f", through {options['pca_dims']:,} components"
            ours, _ = race(effort, collection, (images, labels), options)
        yield beside_opencv(effort, work, ours, images, labels, method)


def with_numpy(trainer, images, labels):
    stack = np.float32(images)
    sides = trainer(stack, labels)
    return sides, project(stack, *sides)


def check_same_mathematics(collection, method, sides, features):
    probe = orl()[0, 9][::-1]
    differences = features - project(np.float32(probe[None]), *sides)
    expected = np.sqrt(np.square(differences).sum(axis=(1, 2))).min()
    distance = collection.nearest(encoded(probe, ".pgm"))["distance"]
    assert abs(distance / expected - 1) < 0.02, f"{method}: {distance}, but NumPy has {expected}"


def vector_methods(effort):
    for count in SIZES:
        images, labels = more_orl(count)
        with serving() as daemon:
            collection = enrolled_crops(daemon, "crops", count, descriptor="pixels")
            yield from vector_rows(effort, collection, images, labels)


def matrix_methods(effort):
    galleries, growth = {count: more_orl(count) for count in SIZES}, []
    with serving() as daemon:
        collections = [enrolled_crops(daemon, f"n{n}", n, descriptor="pixels") for n in SIZES]
        for method, (trainer, dims) in METHODS.items():
            times = []
            for count, collection in zip(SIZES, collections, strict=True):
                peer = partial(with_numpy, trainer, *galleries[count])
                (request, library), theirs = race(
                    effort, collection, galleries[count], {"method": method, "dims": dims}, peer
                )
                check_same_mathematics(collection, method, *peer())
                times.append(request)
                work = f"Train `{method}` in the library, {count:,} images"
                yield faster(work, library, "NumPy", theirs, 2)
            growth.append((times[1] / times[0], method, *times))
    _, method, small, large = max(growth)
    work = f"The steepest growth of a training request to {SIZES[1]:,} images: `{method}`"
    yield within(work, large, f"{SIZES[0]} images", small, SIZES[1] / SIZES[0])
