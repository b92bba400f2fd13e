"""The fewest columns that a copy can do with."""

from collections.abc import Iterator

import numpy as np

from copylib import progress
from copylib.copying.families import error, fit_quickly
from copylib.copying.forms import Form
from copylib.copying.learning import log_loss
from copylib.copying.lesson import Lesson

_TRIED_ALONE = 3


def shrink(lesson: Lesson, judge: Lesson, family: str, form: Form, tolerance: float) -> Iterator[list[str]]:
    """Ever shorter lists of columns, while a quick fit's error on `judge` grows by at most `tolerance`.

    The idlest columns, at first those of `form`, go in batches, which halve on each refusal. Each list is
    fitted afresh, so a column can go when another takes its place.
    """
    names = [column.name for column in lesson.inputs]
    allowed, batch = error(fit_quickly(lesson, family), judge) + tolerance, len(names) // 2
    idle = _idlest_first(form, judge[:3000])
    while len(names) > 1:
        progress.step(1 - len(names) / len(lesson.inputs))
        batch = max(min(batch, len(names) // 2), 1)
        for gone in [idle[:batch]] if batch > 1 else [[name] for name in idle[:_TRIED_ALONE]]:
            kept = [name for name in names if name not in gone]
            if error(tried := fit_quickly(lesson.only(kept), family), judge.only(kept)) <= allowed:
                names, idle = kept, _idlest_first(tried, judge[:3000].only(kept))
                yield names
                break
        else:
            if batch == 1:
                return
            batch //= 2


def _idlest_first(form: Form, lesson: Lesson) -> list[str]:
    losses, points = {}, lesson.points.copy()
    for index, column in enumerate(lesson.inputs):
        points[:, index] = np.roll(points[:, index], 1)
        losses[column.name] = log_loss(form.logits(points), lesson)
        points[:, index] = lesson.points[:, index]
    return sorted(losses, key=losses.__getitem__)
