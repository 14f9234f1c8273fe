"""Using several cores in a way that changes no result."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from fedbenefit.core.lifetime import end_with

Result = TypeVar("Result")
_calls: Sequence[Callable[[], Any]] = ()
_watcher: Callable[[float], None] | None = None


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS rounds differently with each number of threads."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield


@contextmanager
def watched(watcher: Callable[[float], None] | None) -> Iterator[None]:
    """Within this, `in_parallel` tells `watcher` what share of its calls is done."""
    global _watcher
    before, _watcher = _watcher, watcher
    try:
        yield
    finally:
        _watcher = before


def in_parallel(calls: Sequence[Callable[[], Result]], cores: int) -> list[Result]:
    if min(cores, len(calls)) < 2:
        with one_thread():
            return _gather((call() for call in calls), len(calls))
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # A forked worker has the rows and the imports already. Only Linux forks safely.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(min(cores, len(calls)), context, _take, (calls, os.getpid())) as pool:
        futures = [pool.submit(_call, number) for number in range(len(calls))]
        try:
            return _gather((future.result() for future in futures), len(calls))
        finally:
            # `pool.map` cancels from this thread, which crashes the pool's own after Ctrl-C.
            pool.shutdown(cancel_futures=True)


def _gather(results: Iterable[Result], count: int) -> list[Result]:
    watcher, gathered = _watcher, []
    with watched(None):  # A call's own parts are not the whole's.
        for result in results:
            gathered.append(result)
            if watcher:
                watcher(len(gathered) / count)
    return gathered


def _take(calls: Sequence[Callable[[], Any]], parent: int) -> None:
    global _calls
    _calls = calls
    end_with(parent)
    # Ctrl-C ends it without a traceback, unless it is ignored, as in a script's background job.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _call(number: int) -> Any:
    with one_thread(), watched(None):
        return _calls[number]()
