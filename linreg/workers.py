"""Run one function on every block: on threads, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")
WORTH_THREADS = 500  # rows of a square matrix


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Callable[[], Any]], Any]  # gives a future
    count: int
    result: Callable[[Any], Any] = Future.result

    def run(self, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Results in the tasks' order, so that sums never depend on who finished first."""
        pending: deque[Any] = deque()
        try:
            for task in tasks:
                pending.append(self.submit(task))
                if len(pending) >= 2 * self.count:  # a short queue keeps memory flat
                    yield self.result(pending.popleft())
            while pending:
                yield self.result(pending.popleft())
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    if scheduler is not None:
        from linreg.support.cluster import cluster

        with cluster(scheduler) as remote:
            yield remote
        return
    # Once glibc has freed one large buffer it reuses smaller ones, where it would otherwise
    # ask the kernel afresh for every array: a fifth of the time on a long table.
    bytes(16 << 20)
    with ThreadPoolExecutor(jobs or cores()) as threads:
        yield Workers(threads.submit, jobs or cores())


def cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)  # a container may lend only some cores
    return (len(allowed(0)) if allowed else os.cpu_count()) or 1


def all_cores(size: int) -> AbstractContextManager[Any]:
    """For work on one large matrix. Otherwise the scripts keep numpy to a thread for each block."""
    if size < WORTH_THREADS:
        return nullcontext()
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[Any] = threadpool_limits(cores(), "blas")
    return limits
