"""Equal splits are common, and one changes everything below and after it. So an answer's own trees are replayed.

The reference follows their splits. Each must gain as much as the best would have, and the leaves, the weights and the
predictions must be those that the splits imply. Where a threshold lies between two rows is free.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.forests import decision_tree, out_of_bag_score
from refbench.reference.classical.tables import nonzero
from refbench.suite.judging.sampling import STANDARD_ERRORS
from refbench.suite.task import Invariants, View


def replayed(reference: Callable[..., Named]) -> Invariants:
    def invariants(given: SimpleNamespace) -> View:
        return lambda answer: {"residual": _residuals(reference, given, answer)}

    return invariants


def _residuals(reference: Callable[..., Named], given: SimpleNamespace, answer: Named) -> Named:
    own: dict[str, Any] = {"follow": {name: answer[name] for name in ("feature", "threshold")}}
    own |= {"samples": answer["samples"].astype(int)} if "samples" in answer else {}
    replay = reference(**vars(given) | own)
    residuals = {name: (y - replay[name]) / nonzero(np.abs(replay[name]).max()) for name, y in answer.items()}
    best = replay["gains"].max(-1)
    if hasattr(given, "candidates"):
        best, residuals["feature_draws"] = _best_among_candidates(given.candidates, replay["feature"], replay["gains"])
    if "samples" in answer:
        drawn = not np.array_equal(answer["samples"], given.samples)
        residuals["samples"] = drawn * _row_draws(own["samples"], len(given.x), getattr(given, "replace", True))
    if "out_of_bag" in answer:  # a tied vote may fall either way, so the score must be that of the answer's own votes
        judged = ~np.all([np.bincount(rows, minlength=len(given.x)) for rows in own["samples"]], axis=0)
        residuals["out_of_bag_score"] = answer["out_of_bag_score"] - out_of_bag_score(
            given.y, answer["out_of_bag"], judged
        )
    if reference is decision_tree:
        residuals["early_leaves"] = 1.0 * (replay["open"] & (replay["feature"] < 0))
    # A leaf's gain is 0, so stopping early shows here too, and so does a split that loses.
    return residuals | {"gain": np.maximum(best - replay["gain"], 0)}


def _best_among_candidates(candidates: Array, feature: Array, gains: Array) -> tuple[Array, Array]:
    """What each node had to gain, and how unlikely its features are if they were not taken from the `candidates`.

    A library that draws its own must beat all but the best of any draw, and cut its chosen feature in the best place.
    A feature's chance to be chosen then follows from its rank. That tests the ranks of those chosen, how often each
    feature is, and how often a node has the same as in the tree before.
    """
    offered, splits = candidates[:, np.arange(feature.shape[1]) % candidates.shape[1]], feature >= 0
    if (offered == feature[..., None]).any(-1)[splits].all():
        return np.take_along_axis(gains, offered, -1).max(-1), np.zeros(())
    width, count = gains.shape[-1], candidates.shape[-1]
    ranked, own = np.sort(gains), np.take_along_axis(gains, feature[..., None], -1) * splits[..., None]
    clear = splits & (np.diff(ranked) > 1e-9).all(-1)
    ranks = (-gains).argsort().argsort()
    chances = scipy.special.comb(width - 1 - ranks, count - 1) / scipy.special.comb(width, count)
    chosen = feature[..., None] == np.arange(width)

    def test(values: Array) -> tuple[Array, Array]:
        """Of what each feature would score, the chosen one's against its expectation."""
        expected = (values * chances).sum(-1)
        return ((values * chosen).sum(-1) - expected)[clear], ((values**2 * chances).sum(-1) - expected**2)[clear]

    tests = [
        test(ranks),
        test(np.roll(chosen, 1, 0) * (np.arange(len(chosen)) > 0)[:, None, None]),
        *map(test, np.eye(width)),
    ]
    return np.maximum(own[..., 0], ranked[..., count - 1]), _excess(tests).max()


def _row_draws(samples: Array, rows: int, replace: bool) -> Array:
    """Whether they look uniform and independent: where they lie, how many are distinct, and how many trees share."""
    size, seen = samples.shape[1], np.stack([np.bincount(drawn, minlength=rows) > 0 for drawn in samples])
    shares = seen.mean(1)
    common, spread = shares[1:] * shares[:-1], (1 - shares[1:]) * (1 - shares[:-1])
    tests = [
        (samples.ravel() - (rows - 1) / 2, rows**2 / 12),
        ((seen[1:] & seen[:-1]).sum(1) - rows * common, rows * np.mean(common * spread)),
    ]
    if replace:
        one, two = (1 - 1 / rows) ** size, (1 - 2 / rows) ** size  # the chances that so many given rows are missed
        tests.append(((~seen).sum(1) - rows * one, rows * (one - two) + rows**2 * (two - one**2)))
    certain = rows * (1 - shares.mean()) ** len(seen) < 1e-8  # that every row is in some tree
    return np.append(_excess(tests), certain * np.sum(~seen.any(0)))


def _excess(tests: list[tuple[Array, Array]]) -> Array:
    """By how many standard errors each sum of deviations, of the given variance each, is further out than chance."""
    scores = [
        abs(each.sum()) / np.sqrt(np.sum(variance + 0 * each) + 1) for each, variance in tests
    ]  # 1 for rare counts
    return np.maximum(np.array(scores) - STANDARD_ERRORS, 0)
