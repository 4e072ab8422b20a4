"""Models made of other models. Ridge here minimizes the summed squared error plus alpha·|coef|²."""

from itertools import combinations

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.discriminants import lda, naive_bayes, qda
from refbench.reference.classical.forests import decision_tree
from refbench.reference.classical.least_squares import linear_regression, ridge_scores
from refbench.reference.classical.tables import encode, require_choice, require_count
from refbench.reference.classical.validation import assign_folds


def multiclass(x: Array, y: Array, queries: Array, *, strategy: str = "rest", alpha: float = 1.0) -> Array:
    """Scores (queries, classes) from two-class ridge regressions onto ±1, with the penalty alpha·|coef|².

    rest: each class against all others. one: each pair of classes on its own rows. A class then scores its wins, plus
    s/(3·(|s| + 1)) to break ties, where s is the sum of the scores in its favour.
    """
    require_choice("strategy", strategy, ("rest", "one"))
    members = encode(y)[1]
    if strategy == "rest":
        return ridge_scores(x, members.argmax(1), queries, alpha)
    wins, favour = np.zeros((2, len(queries), members.shape[1]), x.dtype)
    for pair in combinations(range(members.shape[1]), 2):
        rows = members[:, pair].any(1)
        scores = ridge_scores(x[rows], members[rows, pair[1]], queries, alpha)
        wins[:, pair] += scores.argmax(1)[:, None] == (0, 1)
        favour[:, pair] += scores
    return wins + favour / (3 * (np.abs(favour) + 1))


def voting(x: Array, y: Array, queries: Array, *, soft: bool = False) -> Array:
    """`lda`, `qda` and Gaussian `naive_bayes` vote on each query's class, and the lowest class wins a tie.

    With `soft`, the mean of their probabilities is returned instead.
    """
    opinions = np.stack([model(x, y, queries) for model in (lda, qda, naive_bayes)])
    if soft:
        return opinions.mean(0)
    classes = encode(y)[0]
    return classes[(opinions.argmax(2)[..., None] == np.arange(len(classes))).sum(0).argmax(1)]


def stacking(
    x: Array, y: Array, queries: Array, *, folds: int = 3, alpha: float = 1.0, depth: int = 3, min_leaf: int = 10
) -> Named:
    """A linear regression blends a ridge regression and a decision tree, and is fitted to their out-of-fold guesses.

    Returns its `coef` and `intercept`, and the queries' `predictions` with both members refitted to all rows.
    """

    def guesses(rows: Array, at: Array) -> Array:
        tree = decision_tree(x[rows], y[rows], at, depth=depth, min_leaf=min_leaf)
        return np.column_stack([ridge_scores(x[rows], y[rows], at, alpha), tree["predictions"]])

    fold = assign_folds(y, folds)
    blend = linear_regression(np.concatenate([guesses(fold != f, x[fold == f]) for f in range(folds)]), y)
    return blend | {"predictions": guesses(fold >= 0, queries) @ blend["coef"] + blend["intercept"]}


def active_learning(
    x: Array, y: Array, queries: Array, *, labelled: int = 20, rounds: int = 5, batch: int = 4, alpha: float = 1.0
) -> Named:
    """Uncertainty sampling. At first only the first `labelled` rows show their class. Each round fits a ridge
    regression onto ±1 for each class, and asks for the `batch` rows whose two best scores are closest.

    Returns the round in which each row was `asked` (0 at first, -1 if never), and the last model's `scores` of queries.
    """
    require_count("labelled", labelled, len(x))
    require_count("batch", batch, len(x) - labelled)
    require_count("rounds", rounds, (len(x) - labelled) // batch)
    members, asked = encode(y)[1], np.where(np.arange(len(x)) < labelled, 0, -1)
    if not members[:labelled].any(0).all():
        raise ValueError(f"y lacks a class among its first {labelled} rows, which are the labelled ones")
    y = members.argmax(1)
    for turn in range(1, rounds + 1):
        ranked = np.sort(ridge_scores(x[asked >= 0], y[asked >= 0], x, alpha))
        asked[np.argsort(np.where(asked < 0, ranked[:, -1] - ranked[:, -2], np.inf))[:batch]] = turn
    return {"asked": asked, "scores": ridge_scores(x[asked >= 0], y[asked >= 0], queries, alpha)}
