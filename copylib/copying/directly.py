"""The default sampler for a small tree or a scorecard: the original itself labels points like the rows.

Such a copy is bound by its size, and gains nothing from points crowded at the boundary.
"""

import numpy as np

from copylib import progress
from copylib.copying.families import error
from copylib.copying.lesson import Lesson
from copylib.copying.rare import AroundRare
from copylib.copying.sampling import Survey
from copylib.copying.tree_search import fit_tree

# With fewer queries than this, an unconstrained copy that labels many more points does better.
LEAST_QUERIES = 50_000
_FIRST_SHARE = 0.15
_FOR_RARE_SHARE = 0.03
_PLAIN_ERROR = 0.0005


def ask_directly(survey: Survey, points: np.ndarray) -> Lesson:
    """Ask about `points`, or only the first of them if those show all that the original does."""
    oracle = survey.oracle
    spare = int(oracle.remaining * _FOR_RARE_SHARE)
    points = points[: oracle.remaining - spare]
    first = int(len(points) * _FIRST_SHARE)
    oracle.ask(points[:first])
    progress.step(_FIRST_SHARE)
    if not _is_plain(oracle.lesson()):
        oracle.ask(points[first:])
    count = len(oracle.points)
    # Points found this way only name the classes: they are not spread like the rows.
    AroundRare(survey).seek(min(spare * 2, oracle.remaining))
    lesson = oracle.lesson()[:count]
    survey.on_round(lesson, None)
    return lesson


def _is_plain(lesson: Lesson) -> bool:
    """Whether every class is well seen, and a tree of half the lesson tells the other half."""
    held = np.arange(len(lesson)) % 2 == 0
    if np.bincount(lesson.labels, minlength=lesson.classes).min() < 100:
        return False
    return error(fit_tree(lesson[~held]), lesson[held]) <= _PLAIN_ERROR
