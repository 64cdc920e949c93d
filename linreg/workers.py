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
WORTH_THREADS = 500  # An operation on a square matrix with this many rows gains from threads.


class Workers(NamedTuple):
    """A way to run tasks: in turn, on threads, or on a cluster."""

    submit: Callable[[Callable[[], Any]], Any]  # gives a future
    queue: int  # how many tasks are under way at once. Few are, so that memory stays flat.
    result: Callable[[Any], Any] = Future.result

    def run(self, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Yield the tasks' results in the tasks' order, so that sums never depend on which finished
        first.
        """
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
    """Run the task now, and return a finished future that holds its result or its error."""
    future: Future[T] = Future()
    try:
        future.set_result(task())
    except Exception as error:  # it must surface in its turn, as a thread's would
        future.set_exception(error)
    return future


IN_TURN = Workers(_done_at_once, queue=1)  # with no threads


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """Yield workers for a `with` block: those of the cluster at `scheduler`, or else `jobs`
    threads.
    """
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
    """Yield workers for a `with` block that use so many threads. With one, tasks run in turn."""
    if count == 1:
        yield IN_TURN
        return
    with ThreadPoolExecutor(count) as pool:
        yield Workers(pool.submit, queue=2 * count)


_jobs: int | None = None  # what --jobs allows, while some work is under way


@contextmanager
def _limited_to(jobs: int | None) -> Iterator[None]:
    """Limit this module's threads to `jobs` within a `with` block, and each BLAS call to one
    thread.

    None sets no limit.
    """
    global _jobs
    before = _jobs
    _jobs = jobs
    try:
        with _blas_threads(1) if jobs else nullcontext():
            yield
    finally:
        _jobs = before


def cores() -> int:
    """Return how many threads to use: what --jobs allows, or else the cores that this process may
    use.
    """
    if _jobs:
        return _jobs
    if hasattr(os, "sched_getaffinity"):  # a container may lend only some
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def all_cores(size: int) -> AbstractContextManager[Any]:
    """Return a context in which linear algebra uses every core, if a matrix of this size is worth
    it.

    Outside it, the scripts keep numpy to one thread for each block.
    """
    return nullcontext() if size < WORTH_THREADS else _blas_threads(cores())


def _blas_threads(count: int) -> AbstractContextManager[Any]:
    libraries = _blas_libraries(with_scipy="scipy.linalg" in sys.modules)
    limits: AbstractContextManager[Any] = libraries.limit(limits=count, user_api="blas")
    return limits


@cache
def _blas_libraries(with_scipy: bool) -> Any:
    """Return the controller of the loaded BLAS libraries' threads.

    Finding them is slow, so it is cached. The argument renews the cache once scipy has loaded its
    own.
    """
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


PATIENCE = 20  # seconds without a worker, or without an answer from the scheduler


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    """Yield workers for a `with` block that run on the Dask cluster at this address."""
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
    """Turn any error within a `with` block into a LinregError that says the scheduler has gone."""
    try:
        yield
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise LinregError(f"the cluster's scheduler stopped answering: {cause}") from None


def _threads(client: Any) -> int:
    """Return the cluster's total number of threads, waiting a while for a worker if
    there is none.
    """
    for _ in range(2 * PATIENCE):
        with _talking():
            by_worker = client.sync(client.scheduler.ncores, callback_timeout=PATIENCE)
        if by_worker:
            return int(sum(by_worker.values()))
        time.sleep(0.5)
    raise LinregError("the cluster has no workers: start one with dask worker, or drop --scheduler")


def _check_pythons(client: Any) -> None:
    """Raise LinregError if a machine runs another version of Python, which could not run our
    bytecode.
    """
    with _talking():
        versions = client.get_versions()
    ours = "{}.{}".format(*sys.version_info)
    machines = {"the scheduler": versions["scheduler"], **versions["workers"]}
    for machine, found in machines.items():
        theirs = found["host"]["python"]
        if not theirs.startswith(ours + "."):
            raise LinregError(f"{machine} runs Python {theirs}: use {ours} on every machine")


def _check_installs(client: Any) -> None:
    """Raise LinregError unless every machine has the same source of linreg as this one."""

    def version() -> str:
        """Return a description of the installed linreg, with a checksum of its source.

        It is nested, so that it is sent whole to machines that cannot import it.
        """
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
    """Return a task's result from the cluster, checking every second that it still has workers."""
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
