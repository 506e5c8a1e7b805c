"""The seven matrix methods in NumPy, in single precision, with every sum as one matrix product.

Each takes a stack of matrices and their labels, which come in runs of one length, and gives L and
R. A stack's rows become its columns by `flipped`, so each formula is written for R alone.
"""

import numpy as np
from scipy.linalg import eigh

ROWS, COLUMNS = 16, 8
RIDGE = 0.001


def flipped(stack):
    return stack.swapaxes(1, 2)


def scatter(stack, left=None):
    """Of the columns, seen through `left`."""
    if left is None and not stack.flags.c_contiguous:
        return (flipped(stack) @ stack).sum(axis=0, dtype=np.float64)
    rows = (stack if left is None else left.T @ stack).reshape(-1, stack.shape[2])
    return np.float64(rows.T @ rows)


def leading(count, matrix, within=None):
    if within is not None:
        within = within + RIDGE * np.trace(within) / len(within) * np.eye(len(within))
    values, vectors = eigh(matrix, within, subset_by_index=(len(matrix) - count, len(matrix) - 1))
    return np.float32(vectors[:, ::-1]), values.sum()


def start(order, count):
    return np.eye(order, count, dtype=np.float32)


def deviations(stack, labels):
    """Between people and within them."""
    people = stack.reshape(labels[-1] + 1, -1, *stack.shape[1:])
    means = people.mean(axis=1)
    between = (means - means.mean(axis=0)) * np.float32(people.shape[1] ** 0.5)
    return between, (people - means[:, None]).reshape(stack.shape)


def discriminant(count, both, left=None):
    vectors = leading(count, *(scatter(stack, left) for stack in both))[0]
    return vectors / np.linalg.norm(vectors, axis=0)


def both_flipped(both):
    return [flipped(stack) for stack in both]


def two_d_pca(stack, _):
    return None, leading(COLUMNS, scatter(stack - stack.mean(axis=0)))[0]


def two_d_lda(stack, labels):
    return None, discriminant(COLUMNS, deviations(stack, labels))


def glram(stack, _):
    left = start(stack.shape[1], ROWS)
    for _ in range(20):
        right, before = leading(COLUMNS, scatter(stack, left))
        left, after = leading(ROWS, scatter(flipped(stack), right))
        if after - before <= 1e-6 * after:
            break
    return left, right


def glram_noniterative(stack, _):
    right = leading(COLUMNS, scatter(stack))[0]
    left, energy = leading(ROWS, scatter(flipped(stack), right))
    other_left = leading(ROWS, scatter(flipped(stack)))[0]
    other_right, other_energy = leading(COLUMNS, scatter(stack, other_left))
    return (left, right) if energy >= other_energy else (other_left, other_right)


def lda_round(both, right):
    left = discriminant(ROWS, both_flipped(both), right)
    return left, discriminant(COLUMNS, both, left)


def lda_iterative(stack, labels):
    both, right = deviations(stack, labels), start(stack.shape[2], COLUMNS)
    for _ in range(10):
        left, right = lda_round(both, right)
    return left, right


def lda_selective(stack, labels):
    both = deviations(stack, labels)

    def separation(sides):
        between, within = (np.square(project(own, *sides)).sum() for own in both)
        return between / within

    right = discriminant(COLUMNS, both, start(stack.shape[1], ROWS))
    second = discriminant(ROWS, both_flipped(both), right), right
    return max(lda_round(both, start(stack.shape[2], COLUMNS)), second, key=separation)


def lda_parallel(stack, labels):
    both = deviations(stack, labels)
    left = leading(ROWS, *map(scatter, both_flipped(both)))[0]
    return left, leading(COLUMNS, *map(scatter, both))[0]


def project(stack, left, right):
    narrow = (stack.reshape(-1, stack.shape[2]) @ right).reshape(*stack.shape[:2], -1)
    return narrow if left is None else left.T @ narrow


# The trainer, and the `dims` that ask faced for the same.
METHODS = {
    "2dpca": (two_d_pca, COLUMNS),
    "2dlda": (two_d_lda, COLUMNS),
    "glram": (glram, [ROWS, COLUMNS]),
    "glram-noniterative": (glram_noniterative, [ROWS, COLUMNS]),
    "2dlda-iterative": (lda_iterative, [ROWS, COLUMNS]),
    "2dlda-selective": (lda_selective, [ROWS, COLUMNS]),
    "2dlda-parallel": (lda_parallel, [ROWS, COLUMNS]),
}
