"""The thesis's appendix A: fidelity against the number of queries, for each sampler.

python -m benchmarks.samplers DATA_FOLDER [--quick] [--repeats N] [--budgets N ...] [--scheduler ADDRESS]
"""

import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean, norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import copylib
from benchmarks.jobs import gather, parser_for

# Table A.3: the original's accuracy, and the balanced error of a network fitted to 10,000,000 points.
THESIS = {
    "bank": (0.8829, 0.023),
    "ilpd-indian-liver": (0.6410, 0.080),
    "magic": (0.8562, 0.001),
    "seeds": (0.8095, 0.020),
    "synthetic-control": (0.6750, 0.010),
}
SAMPLERS = ("uniform", "boundary", "bayesian", "jacobian", "auto")
FAMILIES = ("logistic", "tree", "network")
REFERENCE_POINTS = 100_000
# The thesis's cube holds 99% of a standard normal column.
REACH = float(norm.ppf(0.995))


def fit_original(folder: Path, name: str) -> tuple[MLPClassifier, list[str], float]:
    """A network with five hidden neurons, its columns, and its accuracy on a fifth of the rows."""
    table = pd.read_csv(folder / "uci" / f"{name}.csv.gz")
    outcomes = table.pop("target")
    seen, unseen, taught, truth = train_test_split(
        table, outcomes, test_size=0.2, stratify=outcomes, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        original = MLPClassifier((5,), max_iter=1000, random_state=0).fit(seen, taught)
    return original, list(table.columns), original.score(unseen, truth)


def measure(
    folder: Path, name: str, sampler: str, budgets: list[int], repeats: int
) -> list[dict[str, object]]:
    original, columns, accuracy = fit_original(folder, name)
    cube = copylib.Schema.parse(
        {"columns": [{"name": c, "kind": "number", "low": -REACH, "high": REACH} for c in columns]}
    )
    reference = pd.DataFrame(
        np.random.default_rng(1234).uniform(-REACH, REACH, (REFERENCE_POINTS, len(columns))), columns=columns
    )
    answers = original.predict(reference)
    labels_only = copylib.load_model(original.predict, features=columns)
    lines = []
    for family, budget, seed in product(FAMILIES, budgets, range(repeats)):
        start = time.process_time()
        copy = copylib.make_copy(labels_only, cube, family=family, sampler=sampler, budget=budget, seed=seed)
        seconds = time.process_time() - start
        error = 1 - balanced_accuracy_score(answers, copy.predict(reference))
        case = {"set": name, "accuracy": accuracy, "family": family, "sampler": sampler, "queries": budget}
        lines.append(case | {"error": max(error, 1 / REFERENCE_POINTS), "seconds": seconds})
    return lines


def report(results: pd.DataFrame) -> None:
    print("Balanced fidelity error on uniform points, geometric mean over the sets")
    curves = results.pivot_table("error", ["family", "queries"], "sampler", gmean)
    print(curves[list(SAMPLERS)].round(4).to_string())
    most = results[results["queries"] == results["queries"].max()]
    print(f"\nNetwork copies from {most['queries'].max():,} queries, beside the thesis's from 10,000,000")
    ours = most[most["family"] == "network"].pivot_table("error", ["set", "accuracy"], "sampler")
    thesis = pd.DataFrame(THESIS, index=["thesis accuracy", "thesis error"]).T
    print(thesis.join(ours[list(SAMPLERS)].reset_index("accuracy"), how="inner").round(4).to_string())
    print("\nCPU seconds for a tree copy at that budget")
    print(most[most["family"] == "tree"].groupby("sampler")["seconds"].median().round(2).to_string())


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--quick", action="store_true", help="one data set")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--budgets", type=int, nargs="+", default=[400, 2000, 10_000])
    given = parser.parse_args()
    names = ["seeds"] if given.quick else list(THESIS)
    jobs = product([given.folder], names, SAMPLERS, [given.budgets], [given.repeats])
    report(pd.DataFrame([line for lines in gather(measure, jobs, given.scheduler) for line in lines]))


if __name__ == "__main__":
    main()
