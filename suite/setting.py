"""A mode and any levers. Workers are told it as one word, such as `jit+patches+several_steps`."""

from dataclasses import dataclass
from typing import Any

from refbench.adapters.backend import Backend, Entry
from refbench.adapters.lever import Lever
from refbench.suite.usage import checked

TUNED = "tuned"


@dataclass(frozen=True)
class Setting:
    start: str
    levers: tuple[Lever, ...] = ()

    @classmethod
    def of(cls, backend: Backend, word: str) -> "Setting":
        mode, *names = word.split("+")
        known = {lever.name: lever for lever in backend.levers}
        levers = tuple(known[name] for name in checked(f"lever of {backend.name}", names, known))
        return cls(backend.modes[0] if mode == TUNED else mode, levers)

    @property
    def mode(self) -> str:
        return next((lever.mode for lever in reversed(self.levers) if lever.mode), self.start)

    @property
    def entries(self) -> dict[str, Entry]:
        return {task: Entry(function) for lever in self.levers for task, function in lever.entries.items()}

    @property
    def trainer(self) -> dict[str, Any]:
        return {name: value for lever in self.levers for name, value in lever.trainer.items()}

    @property
    def looped(self) -> bool:
        return any(lever.looped for lever in self.levers)
