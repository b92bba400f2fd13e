"""How faithful copies are beside their peers, and how fast.

python -m benchmarks.copies DATA_FOLDER [--parts fidelity schema speed] [--sets tuned|held-out]
"""

import argparse
import resource
import time
import warnings
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor
from lightgbm import LGBMClassifier
from scipy.stats import gmean
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from trustee import ClassificationTrustee

import copylib
from benchmarks import uci
from benchmarks.credit import HELD_OUT, TUNED, encoder, fit, original_and_rows
from benchmarks.jobs import gather
from copylib.copying.copier import Copier
from copylib.copying.recipe import Recipe

START_ROWS = 2000
TARGETS = {
    "default, 100,000 queries": 0.15,
    "default, 10,000 queries": 0.30,
    "tree, depth 3": 0.90,
    "tree, depth 6": 0.80,
    "tree, half of CART's leaves": 1.00,
}
SIZES = (4, 8, 16, 32, 64, 128, 256)


def trustee(original: Any, rows: pd.DataFrame, depth: int) -> Callable[[pd.DataFrame], np.ndarray]:
    """Trustee's tree at its defaults, on the matrix that the original's last step reads."""
    np.random.seed(0)
    explainer = ClassificationTrustee(expert=original[-1])
    with warnings.catch_warnings(action="ignore"):
        explainer.fit(
            original[0].transform(rows),
            original.predict(rows),
            max_depth=depth,
            num_samples=min(2000, len(rows) // 2),
        )
        tree = explainer.explain()[0]
    return lambda unseen: tree.predict(original[0].transform(unseen))


def disagreements(folder: Path, name: str, kind: str) -> list[dict[str, Any]]:
    original, seen, unseen = original_and_rows(folder, name, kind)
    rows, truth = seen[:START_ROWS], original.predict(unseen)
    labels = original.predict(rows)

    def wrong(predict: Callable[[pd.DataFrame], np.ndarray]) -> float:
        """No disagreement counts as half a row, so that ratios stay finite."""
        return max((predict(unseen) != truth).sum(), 0.5) / len(unseen)

    def cart(**limits: int) -> float:
        return wrong(fit(DecisionTreeClassifier(random_state=0, **limits), rows, labels).predict)

    def ours(**settings: Any) -> float:
        return wrong(copier.make(Recipe(**settings)).predict)

    copier = Copier(original.predict, rows)
    peers = (
        LGBMClassifier(verbose=-1),
        RandomForestClassifier(random_state=0),
        LogisticRegression(max_iter=1000),
    )
    surrogate = min(wrong(fit(peer, rows, labels).predict) for peer in peers)
    best_cart, leaves = min((cart(max_leaf_nodes=size), size) for size in SIZES)
    pairs = [(ours(), surrogate), (ours(budget=10_000), surrogate)]
    pairs += [(ours(max_depth=d), min(cart(max_depth=d), wrong(trustee(original, rows, d)))) for d in (3, 6)]
    pairs += [(ours(max_leaves=leaves // 2), best_cart)]
    print(name, kind, *(f"{own:.4f}/{peer:.4f}" for own, peer in pairs), flush=True)
    return [
        {"set": name, "original": kind, "copy": copy, "ours": own, "peer": peer, "ratio": own / peer}
        for copy, (own, peer) in zip(TARGETS, pairs, strict=True)
    ]


def fidelity(folder: Path, names: tuple[str, ...], scheduler: str | None) -> None:
    jobs = [(folder, name, kind) for name, kind in product(names, ("boosted", "neural"))]
    found = pd.DataFrame([row for rows in gather(disagreements, jobs, scheduler) for row in rows])
    print(found.pivot_table("ratio", ["set", "original"], "copy", sort=False).round(2).to_string(), "\n")
    parts = {
        "all": found,
        "tuned on": found[found["set"].isin(TUNED)],
        "held out": found[found["set"].isin(HELD_OUT)],
    }
    parts |= {kind: found[found["original"] == kind] for kind in ("boosted", "neural")}
    means = {title: part.groupby("copy")["ratio"].agg(gmean) for title, part in parts.items()}
    print(pd.DataFrame({"target": TARGETS, **means}).loc[list(TARGETS)].round(3).to_string(), "\n")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def curve_cost(original: Any, rows: pd.DataFrame) -> tuple[float, float]:
    """Seconds and peak gigabytes, in a process that has done nothing else but load the compiled code."""
    copylib.depth_curve(original.predict, rows[:200], depths=[3], budget=500)
    taken = seconds(lambda: copylib.depth_curve(original.predict, rows, depths=range(1, 9)))
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def speed(folder: Path) -> None:
    original, rows, _ = original_and_rows(folder, "taiwan_credit_default", "boosted")
    with ProcessPoolExecutor(1) as fresh:
        curve, memory = fresh.submit(curve_cost, original, rows).result()

    def thesis() -> None:
        rng, count = np.random.default_rng(0), 1_000_000
        points = pd.DataFrame(
            {
                name: rng.normal(v.mean(), v.std(), count)
                if v.dtype.kind in "if"
                else rng.choice(v.unique(), count)
                for name, v in rows.items()
            }
        )
        DecisionTreeClassifier(random_state=0).fit(
            encoder(rows).fit(rows).transform(points), original.predict(points)
        )

    copylib.make_copy(original.predict, rows[:200], budget=500)
    timings = {
        "default copy against the thesis's recipe": (
            seconds(lambda: copylib.make_copy(original.predict, rows)),
            seconds(thesis),
            0.25,
        ),
        "depths 1 to 8 against Trustee": (
            curve,
            seconds(lambda: [trustee(original, rows, d) for d in range(1, 9)]),
            0.20,
        ),
    }
    for title, (own, peer, target) in timings.items():
        print(f"{title}: {own:.1f} s / {peer:.1f} s = {own / peer:.2f} (target {target})")
    print(f"peak memory of the depth curve: {memory:.2f} GB (target 1)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", default=["speed", "fidelity", "schema"])
    parser.add_argument("--scheduler")
    parser.add_argument("--sets", choices=["tuned", "held-out"])
    given = parser.parse_args()
    if "speed" in given.parts:
        speed(given.folder)
    if "fidelity" in given.parts:
        fidelity(
            given.folder,
            {"tuned": TUNED, "held-out": HELD_OUT, None: TUNED + HELD_OUT}[given.sets],
            given.scheduler,
        )
    if "schema" in given.parts:
        uci.against_equal_queries(given.folder, given.sets, given.scheduler)


if __name__ == "__main__":
    main()
