"""Does the membership attack flag models that memorise, and spare honest ones when the tables drift apart?

python -m benchmarks.membership [--quick] [--scheduler ADDRESS]
"""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import copylib
from benchmarks.jobs import gather, parser_for
from copylib.measures.membership import measure_membership

ROWS, LIMIT = 2000, 0.6
WEIGHTS = np.array([2, -1.5, 1, 1, 0.5, 0, 0, 0])
DRIFTS = {
    "none": {},
    "applicants nearer the boundary": {"spread": 0.5},
    "shifted means": {"shift": 0.7},
    "noisier outcomes": {"sharpness": 0.4},
    "other weights": {"weights": WEIGHTS[[2, 1, 0, 5, 4, 3, 6, 7]]},
}
MODELS = {
    "logistic": LogisticRegression,
    "small boosted": lambda: HistGradientBoostingClassifier(max_depth=2, max_iter=40),
    "memorising forest": lambda: RandomForestClassifier(30, random_state=0),
}


def applicants(rng, spread=1.0, shift=0.0, sharpness=1.0, weights=WEIGHTS):
    values = rng.normal(shift, spread, (ROWS, len(weights)))
    repaid = rng.random(ROWS) < expit(sharpness * (values @ weights - 2))
    return pd.DataFrame(values).add_prefix("x").assign(repaid=repaid.astype(int))


def repeat(seed):
    rng, results = np.random.default_rng(seed), []
    training = applicants(rng)
    for name, make in MODELS.items():
        model = copylib.load_model(make().fit(training.drop(columns="repaid"), training["repaid"]))
        for drift, change in DRIFTS.items():
            found = measure_membership(model, training, applicants(rng, **change), target="repaid")
            attack, labels = found.strongest, found.attacks[-1]
            flagged = attack.interval[1] > LIMIT
            results.append((name, drift, attack.unadjusted, attack.auc, labels.auc, attack.hits, flagged))
    return results


def main():
    parser = parser_for(__doc__, made_up=True)
    parser.add_argument("--quick", action="store_true", help="two repeats, not ten")
    given = parser.parse_args()
    jobs = [(seed,) for seed in range(2 if given.quick else 10)]
    results = [row for rows in gather(repeat, jobs, given.scheduler) for row in rows]
    columns = ["model", "drift", "unadjusted AUC", "AUC", "labels only", "hits at 1%", "flagged"]
    print(pd.DataFrame(results, columns=columns).groupby(columns[:2], sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
