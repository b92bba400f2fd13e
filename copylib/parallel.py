"""Many independent jobs through joblib: on this machine, or on a Dask cluster, with the same code."""

import asyncio
import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import cloudpickle
from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.parallel import LokyBackend

from copylib import progress
from copylib.errors import CopylibError

Job = TypeVar("Job")
Result = TypeVar("Result")
CONNECT_SECONDS = 20
WORKER_SECONDS = 120


@dataclass(frozen=True)
class Failure:
    """Why one job gave no result."""

    message: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        known = isinstance(error, CopylibError)
        return cls(str(error) if known else f"The work crashed ({type(error).__name__}: {error}).")


_KILLED = Failure("This job killed its worker, also when run alone. Check the model and the memory.")


def run_each(
    function: Callable[[Any], Result],
    jobs: Sequence[Job],
    *,
    pack: Callable[[Job], Any] = lambda job: job,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Iterator[tuple[int, Result | Failure]]:
    """Yield each job's position and `function(pack(job))` as it finishes, each exactly once.

    `pack` runs here, just before its job is sent, so that large inputs are not all in memory at once.
    A job that raises yields a `Failure`. When a worker dies, the jobs that were under way are run again
    one at a time; only one that still kills its worker fails.
    """
    if workers is not None and workers < 1:
        raise CopylibError(f"The number of workers is set to {workers}. Give 1 or more.")
    workers = min(workers or cpu_count(), len(jobs) or 1)
    waiting, sent = dict(enumerate(jobs)), set[int]()

    def task(job: Job) -> Callable[[], Result] | bytes:
        """Left to joblib, a job that cannot be pickled would end a local run, and hang one on Dask."""
        call = partial(function, pack(job))
        return call if scheduler is None and workers == 1 else cloudpickle.dumps(call)

    def calls(positions: Iterable[int]) -> Iterator[Any]:
        for position in positions:
            sent.add(position)
            yield delayed(_run)(_attempt(partial(task, jobs[position])), position, len(jobs))

    with _cluster(scheduler) if scheduler is not None else _processes(workers) as backend:
        while waiting:
            unsent, first = [position for position in waiting if position not in sent], min(waiting)
            pool = Parallel(backend=backend(), n_jobs=workers, batch_size=1, return_as="generator_unordered")
            with suppress(BrokenProcessPool):
                for position, result in pool(calls(unsent or [first])):
                    if result is not _KILLED:
                        del waiting[position]
                        yield position, result
                        progress.step(1 - len(waiting) / len(jobs))
            if not unsent and first in waiting:
                del waiting[first]
                yield first, _KILLED


def _run(
    task: Callable[[], Result] | bytes | Failure, position: int, jobs: int
) -> tuple[int, Result | Failure]:
    if isinstance(task, Failure):
        return position, task
    # A model that uses joblib itself must not spread its own work over the cluster.
    with parallel_config(backend="threading"), progress.part(position / jobs, (position + 1) / jobs):
        return position, _attempt(lambda: pickle.loads(task)() if isinstance(task, bytes) else task())


def _attempt(work: Callable[[], Result]) -> Result | Failure:
    try:
        return work()
    except Exception as error:
        return Failure.of(error)


@contextmanager
def _processes(workers: int) -> Iterator[Callable[[], Any]]:
    cores = max(cpu_count() // workers, 1)
    yield partial(LokyBackend, inner_max_num_threads=cores, initializer=_keep_to, initargs=(cores,))


def _keep_to(cores: int) -> None:
    """joblib limits OpenMP and BLAS itself. LightGBM and `n_jobs=-1` go by its count of the cores."""
    os.environ["LOKY_MAX_CPU_COUNT"] = str(cores)


@contextmanager
def _cluster(scheduler: str) -> Iterator[Callable[[], Any]]:
    try:
        from distributed import Client
    except ImportError:
        raise CopylibError(
            "A cluster needs Dask. In Copylib's folder, run: pip install -e '.[dask]'"
        ) from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CopylibError(f"No Dask scheduler answers at '{scheduler}'. Check the address.") from error
    with client:
        try:
            yield _dask_backend(client)
        except (OSError, CancelledError) as error:
            raise CopylibError(
                f"The cluster at '{scheduler}' was lost, or has had no worker for {WORKER_SECONDS} seconds. "
                "Finished work is kept. Check the cluster, then run this again."
            ) from error


def _dask_backend(client: Any) -> Callable[[], Any]:
    """joblib's own waits for ever on a task that Dask gave up on, and on a cluster whose workers are gone."""
    from distributed import KilledWorker
    from joblib._dask import DaskDistributedBackend

    unfinished: dict[Future, Callable[[Any], None]] = {}

    class Backend(DaskDistributedBackend):
        def effective_n_jobs(self, n_jobs: int) -> int:
            """Told of one core, joblib would run the jobs here and not on the cluster."""
            return max(2, super().effective_n_jobs(n_jobs))

        def submit(self, func: Any, callback: Any = None) -> Future:
            [(_, (_, position, _), _)] = func.items

            def ended(done: Future) -> None:
                del unfinished[done]
                if error := done.exception():
                    callback([(position, _KILLED if isinstance(error, KilledWorker) else Failure.of(error))])

            future = super().submit(func, callback)
            unfinished[future] = callback
            future.add_done_callback(ended)
            return future

    async def watch_workers() -> None:
        seen = time.monotonic()
        while client.status != "closed":
            with suppress(OSError):
                seen = time.monotonic() if await client.nthreads() else seen
            if unfinished and time.monotonic() - seen > WORKER_SECONDS:
                next(iter(unfinished.values()))(TimeoutError())
                return
            await asyncio.sleep(1)

    client.loop.add_callback(watch_workers)
    return partial(Backend, client=client, wait_for_workers_timeout=WORKER_SECONDS)
