"""Run one function on every block: on threads, or on a Dask cluster."""

import logging
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from linreg.errors import LinregError

T = TypeVar("T")
WORTH_THREADS = 500  # rows of a square matrix, from which one operation gains by threads


class Workers(NamedTuple):
    submit: Callable[[Callable[[], Any]], Any]  # gives a future
    queue: int  # tasks under way at once: few, so that memory stays flat
    result: Callable[[Any], Any] = Future.result

    def run(self, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Results in the tasks' order, so that sums never depend on who finished first."""
        pending: deque[Any] = deque()
        try:
            for task in tasks:
                pending.append(self.submit(task))
                if len(pending) >= self.queue:
                    yield self.result(pending.popleft())
            while pending:
                yield self.result(pending.popleft())
        finally:
            for future in pending:
                future.cancel()


def _done_at_once(task: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    try:
        future.set_result(task())
    except Exception as error:  # it must surface in its turn, as a thread's would
        future.set_exception(error)
    return future


IN_TURN = Workers(_done_at_once, queue=1)  # with no threads


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    with _limited_to(jobs):
        if scheduler is not None:
            with cluster(scheduler) as remote:
                yield remote
            return
        # Once glibc has freed one large buffer it reuses smaller ones, where it would otherwise
        # ask the kernel afresh for every array: a fifth of the time on a long table.
        bytes(16 << 20)
        with threads(cores()) as local:
            yield local


@contextmanager
def threads(count: int) -> Iterator[Workers]:
    if count == 1:
        yield IN_TURN
        return
    with ThreadPoolExecutor(count) as pool:
        yield Workers(pool.submit, queue=2 * count)


_jobs: int | None = None  # what --jobs allows, while some work is under way


@contextmanager
def _limited_to(jobs: int | None) -> Iterator[None]:
    """Our own threads, and those of numpy's linear algebra (BLAS)."""
    global _jobs
    before = _jobs
    _jobs = jobs
    try:
        with _blas_threads(1) if jobs else nullcontext():
            yield
    finally:
        _jobs = before


def cores() -> int:
    if _jobs:
        return _jobs
    if hasattr(os, "sched_getaffinity"):  # a container may lend only some
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def all_cores(size: int) -> AbstractContextManager[Any]:
    """For work on one large matrix. Otherwise the scripts keep numpy to a thread for each block."""
    return nullcontext() if size < WORTH_THREADS else _blas_threads(cores())


def _blas_threads(count: int) -> AbstractContextManager[Any]:
    libraries = _blas_libraries(with_scipy="scipy.linalg" in sys.modules)
    limits: AbstractContextManager[Any] = libraries.limit(limits=count, user_api="blas")
    return limits


@cache
def _blas_libraries(with_scipy: bool) -> Any:
    """Finding them is slow, and need only be done again once scipy has loaded its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


PATIENCE = 20  # seconds without a worker, or without an answer from the scheduler


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise LinregError('--scheduler needs Dask: pip install "dask[distributed]"') from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
    try:
        client = Client(address, timeout=PATIENCE / 2, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LinregError(f"no Dask cluster at {address}: {error}") from None
    try:
        count = _threads(client)
        _check_pythons(client)
        _check_installs(client)
        yield Workers(partial(_submit, client), 4 * count, partial(_result, client))
    finally:
        with suppress(Exception):  # it may be gone already
            client.close(timeout=2)


@contextmanager
def _talking() -> Iterator[None]:
    """Dask has many ways to say that the scheduler has gone."""
    try:
        yield
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise LinregError(f"the cluster's scheduler stopped answering: {cause}") from None


def _threads(client: Any) -> int:
    """Waits a while, since a worker that died may be starting again."""
    for _ in range(2 * PATIENCE):
        with _talking():
            by_worker = client.sync(client.scheduler.ncores, callback_timeout=PATIENCE)
        if by_worker:
            return int(sum(by_worker.values()))
        time.sleep(0.5)
    raise LinregError("the cluster has no workers: start one with dask worker, or drop --scheduler")


def _check_pythons(client: Any) -> None:
    """Before any code is sent: another Python would crash on its bytecode."""
    with _talking():
        versions = client.get_versions()
    ours = "{}.{}".format(*sys.version_info)
    machines = {"the scheduler": versions["scheduler"], **versions["workers"]}
    for machine, found in machines.items():
        theirs = found["host"]["python"]
        if not theirs.startswith(ours + "."):
            raise LinregError(f"{machine} runs Python {theirs}: use {ours} on every machine")


def _check_installs(client: Any) -> None:
    def version() -> str:
        """Nested, so that it is sent whole to machines that cannot import it."""
        from importlib.util import find_spec
        from pathlib import Path
        from zlib import crc32

        found = find_spec("linreg")
        if not found or not found.origin:
            return "no linreg"
        package = Path(found.origin).parent
        files = sorted(file for file in package.rglob("*.py") if file.parent.name != "scripts")
        source = " ".join(file.read_text("utf-8") for file in files)
        return f"another linreg ({crc32(source.encode())})"

    with _talking():
        theirs = {"the scheduler": client.run_on_scheduler(version), **client.run(version)}
    for machine, found in theirs.items():
        if found != version():
            raise LinregError(f"{machine} has {found}: install this version on every machine")


def _submit(client: Any, task: Any) -> Any:
    with _talking():
        return client.submit(task, pure=False)


def _result(client: Any, future: Any) -> Any:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    while True:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            _threads(client)
        except KilledWorker as error:
            raise LinregError(f"the cluster's workers keep dying: {error}") from None
        except (CancelledError, OSError, ImportError, AttributeError) as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise LinregError(f"the cluster lost the work: {cause}") from None
