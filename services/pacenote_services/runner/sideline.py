"""A process for slow work, so that frames never wait for the interpreter's lock."""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from pacenote.errors import PacenoteError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MOST_JOBS = 16
_IDLE_S = 300
"""It then ends, which gives back the memory of the largest log that it has read."""
_NICENESS = 5


class BusyError(PacenoteError):
    """The same request can succeed later."""


class Sideline:
    """It starts with the first job, and does one at a time."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._turn = asyncio.Lock()
        self._jobs = 0
        self._retirement: asyncio.TimerHandle | None = None

    @contextmanager
    def place(self) -> Iterator[None]:
        """Counts towards `MOST_JOBS`, as does a job whose input is still arriving."""
        if self._jobs >= MOST_JOBS:
            raise BusyError(f"the library already has {MOST_JOBS} jobs waiting: try again shortly")
        self._jobs += 1
        try:
            yield
        finally:
            self._jobs -= 1

    async def run(
        self, job: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Cancelling drops a job that is waiting. One that has begun runs to its end."""
        async with self._turn:
            if self._retirement:
                self._retirement.cancel()
            self._pool = self._pool or ProcessPoolExecutor(
                1, multiprocessing.get_context("spawn"), _settle_in
            )
            try:
                return await asyncio.wrap_future(self._pool.submit(job, *args, **kwargs))
            except BrokenProcessPool:
                self._retire()
                raise BusyError("the library's worker stopped, perhaps out of memory") from None
            finally:
                self._retirement = asyncio.get_running_loop().call_later(_IDLE_S, self._retire)

    def _retire(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False)
        self._pool = None


def _settle_in() -> None:
    if sys.platform != "win32":
        os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    """A service that is killed cannot tell this process to stop."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
