"""Fits the mixture of Gaussians that core/face/statistics.c uses, by expectation-maximisation."""

from dataclasses import dataclass

import numpy as np
from degrade import Floats
from numpy.typing import NDArray

MAX_KINDS, MAX_RANK, ROUNDS = 32, 64, 30
# Likelihoods are raised to this power. In so many dimensions a face would else have just one kind.
SHARPNESS = 0.3
# Each covariance is drawn toward the pooled one, as if it had this many more people of that shape.
SHRINKAGE = 150
# No kind rests on fewer people, so none is anyone's template.
MIN_PEOPLE = 50


@dataclass
class Mixture:
    log_weights: Floats
    means: Floats
    axes: Floats  # kinds x rank x dimensions
    variances: Floats  # along the axes
    rest: Floats  # in every other direction

    def shares(self, faces: Floats) -> Floats:
        """How likely each face is to be of each kind."""
        distances = np.empty((len(faces), len(self.means)), np.float32)
        for kind, (mean, rest) in enumerate(zip(self.means, self.rest, strict=True)):
            centred = faces - mean
            along = np.square(centred @ self.axes[kind].T) @ (1 / self.variances[kind] - 1 / rest)
            distances[:, kind] = np.square(centred).sum(axis=1) / rest + along
        scores = self.log_weights - SHARPNESS * distances / 2
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def k_means(faces: Floats, kinds: int) -> Floats:
    """Shares of 0 and 1."""
    shares = np.eye(kinds, dtype=np.float32)[
        np.random.default_rng(0).integers(kinds, size=len(faces))
    ]
    for _ in range(20):
        means = shares.T @ faces / np.maximum(shares.sum(axis=0), 1)[:, None]
        nearest = (faces @ means.T - np.square(means).sum(axis=1) / 2).argmax(axis=1)
        shares = np.eye(kinds, dtype=np.float32)[nearest]
    return shares


def one_vote_each(shares: Floats, people: NDArray[np.int64]) -> Floats:
    """Scales the shares so that no one counts for more than one face in a kind.

    A kind would otherwise learn the look of those with many photos, and take it for common.
    """
    totals = np.zeros((people.max() + 1, shares.shape[1]), np.float32)
    np.add.at(totals, people, shares)
    return shares / np.maximum(totals, 1)[people]


def estimate(faces: Floats, shares: Floats) -> Mixture:
    counts, dimensions = shares.sum(axis=0), faces.shape[1]
    means = shares.T @ faces / counts[:, None]
    members = (
        (faces[share > 0.002] - mean) * np.sqrt(share[share > 0.002, None])
        for share, mean in zip(shares.T, means, strict=True)
    )
    scatters = np.array([centred.T @ centred for centred in members])
    sizes = np.trace(scatters, axis1=1, axis2=2)
    prior = scatters.sum(axis=0) / sizes.sum() * (sizes / counts)[:, None, None]
    values, vectors = np.linalg.eigh(
        (scatters + SHRINKAGE * prior) / (counts + SHRINKAGE)[:, None, None]
    )
    others = dimensions - min(MAX_RANK, dimensions // 2)
    variances, rest = values[:, others:], values[:, :others].mean(axis=1)
    volumes = np.log(variances).sum(axis=1) + others * np.log(rest)
    log_weights = np.log(counts / counts.sum()) - SHARPNESS * volumes / 2
    return Mixture(log_weights, means, vectors[:, :, others:].transpose(0, 2, 1), variances, rest)


def fit_mixture(faces: Floats, people: NDArray[np.int64]) -> Mixture:
    shares = k_means(faces, min(MAX_KINDS, len(np.unique(people)) // MIN_PEOPLE))
    for _ in range(ROUNDS):
        votes = one_vote_each(shares, people)
        mixture = estimate(faces, votes[:, votes.sum(axis=0) >= MIN_PEOPLE])
        shares = mixture.shares(faces)
    return mixture
