"""What benchmarks with independent jobs share: their arguments, and running the jobs here or on Dask.

A cluster's workers must be started in a checkout, and see the data folder at the same path.
"""

import argparse
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from copylib.parallel import Failure, run_each


def parser_for(description: str | None, *, made_up: bool = False) -> argparse.ArgumentParser:
    """With `made_up` data, the folder may be left out."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    unused: dict[str, Any] = {"nargs": "?", "help": "not used: the data are made up"} if made_up else {}
    parser.add_argument("folder", type=lambda name: Path(name).resolve(), **unused)
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask scheduler; unset, this machine's cores"
    )
    return parser


def gather(function: Callable[..., Any], jobs: Iterable[tuple[Any, ...]], scheduler: str | None) -> list[Any]:
    """`function(*job)` for each job, in order. One that fails ends the benchmark, so no figure omits it."""

    def quietly(job: tuple[Any, ...]) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return function(*job)

    listed, results = list(jobs), {}
    for position, result in run_each(quietly, listed, scheduler=scheduler):
        if isinstance(result, Failure):
            raise SystemExit(f"{listed[position]}: {result.message}")
        results[position] = result
    return [results[position] for position in range(len(listed))]
