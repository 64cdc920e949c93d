"""A Dask cluster as workers. Whatever goes wrong there ends in one line, in bounded time."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from linreg.errors import LinregError
from linreg.workers import Workers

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
        threads = _threads(client)
        _check_installs(client)
        yield Workers(partial(_submit, client), 2 * threads, partial(_result, client))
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
            if threads := client.sync(client.scheduler.ncores, callback_timeout=PATIENCE):
                return int(sum(threads.values()))
        time.sleep(0.5)
    raise LinregError("the cluster has no workers: start one with dask worker, or drop --scheduler")


def _check_installs(client: Any) -> None:
    def version() -> str:
        """Nested, so that it is sent whole to machines that cannot import it."""
        from importlib.util import find_spec
        from pathlib import Path
        from zlib import crc32

        if not (found := find_spec("linreg")) or not found.origin:
            return "no linreg"
        package = Path(found.origin).parent
        files = sorted(file for file in package.rglob("*.py") if file.parent.name != "scripts")
        return f"another linreg ({crc32(' '.join(f.read_text('utf-8') for f in files).encode())})"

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
