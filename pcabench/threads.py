"""The thread pool. The solver, BLAS and pandas release the GIL, so threads share data for free."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

from threadpoolctl import ThreadpoolController

Pool = ThreadPoolExecutor
Mapper = Callable[..., Iterator[Any]]
"""`map`, or a pool's."""


@contextmanager
def thread_pool(
    jobs: int | None, initializer: Callable[[], object] | None = None
) -> Iterator[Pool]:
    pool = Pool(jobs or available_cores(), initializer=initializer)
    try:
        yield pool
    finally:
        # Never wait: not every fit can be interrupted, and Ctrl-C must be prompt.
        pool.shutdown(wait=False, cancel_futures=True)


def ordered_map(
    pool: Pool, function: Callable[[Any], Any], items: Iterable[Any], ahead: int
) -> Iterator[Any]:
    """As `pool.map`, but it takes an item only when that is at most `ahead` of the reader."""
    pending: deque[Future[Any]] = deque()
    for item in items:
        pending.append(pool.submit(function, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@contextmanager
def numeric_pool(jobs: int) -> Iterator[Pool]:
    """A pool with one BLAS thread each, which keeps the rounding the same for any --jobs."""
    # Under MKL and OpenMP the limit holds only in the thread that sets it.
    limit = partial(_libraries(len(sys.modules)).limit, limits=1)
    with limit(), thread_pool(jobs, limit) as pool:
        yield pool


@lru_cache(maxsize=1)
def _libraries(_imported_modules: int) -> ThreadpoolController:
    """The loaded BLAS libraries. Finding them is slow, and only an import can add one."""
    return ThreadpoolController()


def available_cores() -> int:
    # The affinity mask, where there is one, respects taskset and batch schedulers.
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
