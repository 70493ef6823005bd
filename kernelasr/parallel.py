"""Run independent pieces of work on threads, with results that do not depend on how many."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

# The executor and how many pieces to keep in flight. Its own threads see None, so work
# nested inside a piece runs in turn and can never wait on a full pool.
_pool: ContextVar[tuple[Executor, int] | None] = ContextVar("pool", default=None)


@contextmanager
def workers(jobs: int | None = None) -> Iterator[None]:
    """Let `each` use `jobs` threads (default: all cores) inside the block.

    BLAS keeps to one thread, since its sums depend on how it splits a product. Without `jobs`, a
    block inside another keeps the outer one's threads.
    """
    if jobs is None and _pool in copy_context():
        yield
        return
    jobs = jobs or os.cpu_count() or 1
    executor = ThreadPoolExecutor(jobs, initializer=_pool.set, initargs=(None,))
    with threadpool_limits(1), executor:
        token = _pool.set((executor, 2 * jobs) if jobs > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def each(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on the enclosing `workers`. Results come in the order of the items."""
    pool = _pool.get()
    if pool is None:
        yield from map(function, items)
        return
    executor, ahead = pool
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(executor.submit(function, item))
        if len(running) > ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
