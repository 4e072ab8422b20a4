"""Every task, found in the modules of `tasks`."""

from functools import cache
from importlib import import_module
from pkgutil import walk_packages

from refbench.suite import tasks
from refbench.suite.task import Task
from refbench.suite.usage import unknown

_READING_ORDER = (
    *("activations", "layers", "losses", "optimizers", "linear", "kernels", "trees", "evaluation", "unsupervised"),
    *("networks", "sequences", "generative", "probabilistic", "reinforcement"),
)


@cache
def families() -> dict[str, dict[str, Task]]:
    """{family: {name: task}}."""
    found: dict[str, dict[str, Task]] = {}
    for module in walk_packages(tasks.__path__, f"{tasks.__name__}."):
        family = module.name.split(".")[3]
        for value in vars(import_module(module.name)).values():
            if isinstance(value, Task):
                found.setdefault(family, {})[value.name] = value
    return {family: found[family] for family in sorted(found, key=_READING_ORDER.index)}


@cache
def catalogue() -> dict[str, Task]:
    return {name: task for family in families().values() for name, task in family.items()}


def find(name: str) -> Task:
    if name not in catalogue():
        raise unknown("task", name, catalogue())
    return catalogue()[name]


def family_of(name: str) -> str:
    return next(family for family, members in families().items() if name in members)
