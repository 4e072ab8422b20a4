"""Checks cells on all workers at once."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from queue import Empty, SimpleQueue
from typing import Any

from refbench.suite.results import Record
from refbench.suite.running.bench import Bench
from refbench.suite.selection import Cell

_LEAD = 200
"""How many cells the reference may get ahead of the workers. It bounds the memory that waiting problems take."""


def check_all(benches: Sequence[Bench], cells: list[Cell], keep: Callable[[Record], None]) -> None:
    """Each bench takes a task's cells of one dtype at a time, since those share compilations."""
    batches, ended = SimpleQueue[list[Cell]](), SimpleQueue[BaseException | None]()
    for _, batch in groupby(cells, lambda cell: (cell.task.name, cell.dtype)):
        batches.put(list(batch))
    stopped, lead = threading.Event(), max(_LEAD // len(benches) ** 2, 10)

    def share() -> Iterator[Cell]:
        with suppress(Empty):
            while True:
                yield from batches.get_nowait()

    def work(bench: Bench) -> None:
        _check(bench, share(), keep, lead, stopped, ended.put)

    for bench in benches:
        threading.Thread(target=work, args=[bench], daemon=True).start()
    try:
        for _ in benches:
            if error := ended.get():
                raise error
    finally:
        stopped.set()


def _check(
    bench: Bench,
    cells: Iterable[Cell],
    keep: Callable[[Record], None],
    lead: int,
    stopped: threading.Event,
    end: Callable[[BaseException | None], None],
) -> None:
    """This thread poses the problems, while a thread for each worker has them answered and judges the answers."""
    queues = {worker: ThreadPoolExecutor(1) for worker in bench.workers.values()}
    room = threading.Semaphore(lead)

    def check(cell: Cell, problem: Any) -> None:
        try:
            record = None if stopped.is_set() else bench.check(cell, problem)
            if record and not stopped.is_set():  # a worker that an interruption stopped has not crashed
                keep(record)
        except BaseException as error:
            end(error)
        finally:
            room.release()

    try:
        for cell in cells:
            room.acquire()
            if stopped.is_set():
                break
            queues[bench.worker(cell)].submit(check, cell, bench.problem(cell))
        for queue in queues.values():
            queue.shutdown()
        end(None)
    except BaseException as error:
        end(error)
