"""Run one function on every block: on threads, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from linreg.errors import LinregError

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int

    def run(self, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Results in the tasks' order, so that sums never depend on who finished first."""
        pending: deque[Future[T]] = deque()
        try:
            for task in tasks:
                pending.append(self.executor.submit(task))
                if len(pending) >= 2 * self.count:  # a short queue keeps memory flat
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    if jobs is not None and not 1 <= jobs <= 1024:
        raise LinregError(f"--jobs must be from 1 to 1,024, not {jobs}")
    if scheduler is None:
        allowed = getattr(os, "sched_getaffinity", None)  # a container may lend only some cores
        count = jobs or (len(allowed(0)) if allowed else os.cpu_count()) or 1
        # Once glibc has freed one large buffer it reuses smaller ones, where it would otherwise
        # ask the kernel afresh for every array: a fifth of the time on a long table.
        bytes(16 << 20)
        with ThreadPoolExecutor(count) as threads:
            yield Workers(threads, count)
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise LinregError('--scheduler needs Dask: pip install "dask[distributed]"') from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
        client.wait_for_workers(1, timeout=30)
    except (OSError, ValueError) as error:
        raise LinregError(f"no Dask cluster with workers at {scheduler}: {error}") from None
    with client:
        try:
            yield Workers(client.get_executor(pure=False), 2 * sum(client.nthreads().values()))
        except KilledWorker as error:
            raise LinregError(f"the cluster's workers keep dying: {error}") from None
