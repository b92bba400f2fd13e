"""Running an audit's jobs on two cores, with the results of running them on one."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from importlib import import_module
from threading import Event

from copylib import progress
from copylib.auditing.finding import Finding
from copylib.errors import Cancelled
from copylib.models.threads import free_cores, one_blas_thread, taking_a_core

_PATIENCE_SECONDS = 0.1


@dataclass(frozen=True)
class Job:
    """A job that `asks` the model stays in the calling thread, and in its order among those that do."""

    title: str
    work: Callable[[], list[Finding]]
    asks: bool


def run_jobs(jobs: Sequence[Job], hand_on: Callable[[list[Finding]], object]) -> None:
    """Hand on each job's findings in order. A free core starts on those that do not ask."""
    # Two threads that import scikit-learn at once can deadlock. It also loads OpenMP and SciPy's BLAS.
    import_module("sklearn.linear_model")
    stop, results, handed = Event(), dict[int, Future[list[Finding]]](), 0

    def hand_on_ready() -> None:
        nonlocal handed
        while handed in results and results[handed].done():
            hand_on(results[handed].result())
            handed += 1

    def share_done() -> float:
        return sum(result.done() for result in results.values()) / len(jobs)

    with one_blas_thread(), ThreadPoolExecutor(1, "copylib-audit") as helper:
        try:
            if free_cores() > 1:
                results |= {i: helper.submit(_aside, job, stop) for i, job in enumerate(jobs) if not job.asks}
            for index in sorted(range(len(jobs)), key=lambda index: index in results):
                if index not in results or results[index].cancel():
                    results[index] = Future()
                    start = share_done()
                    with progress.part(start, start + 1 / len(jobs), jobs[index].title):
                        results[index].set_result(jobs[index].work())
                hand_on_ready()
            while handed < len(jobs):
                progress.step(share_done(), jobs[handed].title)
                wait([results[handed]], _PATIENCE_SECONDS)
                hand_on_ready()
        finally:
            stop.set()


def _aside(job: Job, stop: Event) -> list[Finding]:
    def listen(*_: object) -> None:
        if stop.is_set():
            raise Cancelled

    with progress.watching(listen), taking_a_core():
        progress.step()
        return job.work()
