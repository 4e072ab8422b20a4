"""Linear models by gradient steps. They start from zero and take the rows in the order given."""

from collections.abc import Callable, Iterator

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import is_positive, require_count, require_not_negative, require_positive


def sgd_regression(
    x: Array,
    y: Array,
    *,
    batch: int | None = 1,
    epochs: int = 5,
    learning_rate: float = 0.01,
    l2: float = 0.0,
    validation_x: Array | None = None,
    validation_y: Array | None = None,
    patience: int = 2,
) -> Named:
    """`coef` and `intercept` after descending mean((x @ coef + intercept - y)²)/2 + l2/2·|coef|², `batch` rows a step.

    A `batch` of None is the whole table. With validation rows, it stops once `patience` epochs in a row have not
    lowered their squared error, and returns the best epoch's model.
    """
    models = _epochs(x, y, lambda scores, targets: scores - targets, batch, epochs, learning_rate, l2)
    if (validation_x is None) != (validation_y is None):
        raise ValueError("validation_x and validation_y go together")
    if validation_x is None:
        return list(models)[-1]
    require_count("patience", patience)
    history, errors = [], []
    for model in models:
        history.append(model)
        errors.append(np.mean((validation_x @ model["coef"] + model["intercept"] - validation_y) ** 2))
        if len(errors) - 1 - np.argmin(errors) >= patience:
            break
    return history[np.argmin(errors)]


def sgd_classifier(x: Array, y: Array, *, epochs: int = 5, learning_rate: float = 0.01, l2: float = 0.0001) -> Named:
    """`coef` and `intercept` after descending max(0, 1 - t·(x @ coef + intercept)) + l2/2·|coef|², a row at a time.

    t is 1 for the higher of the two classes in y, and -1 for the other.
    """
    signs = np.where(is_positive(y), 1, -1).astype(x.dtype)
    return list(_epochs(x, signs, lambda scores, t: -t * (t * scores <= 1), 1, epochs, learning_rate, l2))[-1]


def perceptron(x: Array, y: Array, *, epochs: int = 5) -> Named:
    """Rosenblatt's rule: where t·(x @ coef + intercept) is not positive, add t·x to `coef` and t to `intercept`.

    t is 1 for the higher of the two classes in y, and -1 for the other.
    """
    signs = np.where(is_positive(y), 1, -1).astype(x.dtype)
    return list(_epochs(x, signs, lambda scores, t: -t * (t * scores <= 0), 1, epochs, 1, 0))[-1]


def _epochs(
    x: Array, y: Array, slope: Callable[[Array, Array], Array], batch: int | None, epochs: int, rate: float, l2: float
) -> Iterator[Named]:
    """The model after each epoch. `slope` is the derivative of a row's loss with respect to its score."""
    batch = len(x) if batch is None else batch
    require_count("batch", batch)
    require_count("epochs", epochs)
    require_positive(learning_rate=rate)
    require_not_negative(l2=l2)
    coef, intercept = np.zeros_like(x[0]), x.dtype.type(0)
    for _ in range(epochs):
        for start in range(0, len(x), batch):
            rows = x[start : start + batch]
            steps = rate / len(rows) * slope(rows @ coef + intercept, y[start : start + batch])
            coef, intercept = coef * (1 - rate * l2) - steps @ rows, intercept - steps.sum()
        if not np.isfinite(coef).all():
            raise ValueError(f"the descent diverges at learning_rate={rate:g}: lower it, or scale x")
        yield {"coef": coef, "intercept": intercept}
