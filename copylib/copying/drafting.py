"""From the targets to a fitted form, under the recipe's limits on columns, size and fairness."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from copylib import progress
from copylib.copying.fair.search import FairSearch
from copylib.copying.fair.telling import summarise
from copylib.copying.families import READABLE, error, fit_family, fit_quickly, ladder, refit
from copylib.copying.fewest import shrink
from copylib.copying.forms import Form, Network, Scorecard
from copylib.copying.lesson import Lesson, choose
from copylib.copying.narrowing import narrowed
from copylib.copying.real import RealRows
from copylib.copying.recipe import Fairness, Recipe
from copylib.copying.targets import Targets
from copylib.errors import CopylibError

_SEARCHED_POINTS = 50_000


@dataclass(frozen=True, eq=False)
class Draft:
    """A fitted form whose logits are 0 at the cut-off, before it is measured. `cut` moves them to scores."""

    family: str
    form: Form
    lesson: Lesson
    cut: float
    record: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(eq=False)
class Drafter:
    """The fitting for one recipe. Recipes that differ only in how fair they must be can share one."""

    targets: Targets
    recipe: Recipe
    real: RealRows | None
    favourable: int

    @cached_property
    def lesson(self) -> Lesson:
        """The targets on the columns that the recipe allows."""
        every = self.targets.lesson
        lesson = every.only([column.name for column in every.inputs if column.name not in self.recipe.drop])
        if not lesson.inputs:
            raise CopylibError("Only identifiers and constants are left to copy from. Drop fewer columns.")
        return self._as_scored(lesson)

    def _as_scored(self, lesson: Lesson) -> Lesson:
        """A teacher's sureness about bare labels is no score, so readable families count labels instead."""
        unscored = not self.targets.scored and self.recipe.family in READABLE
        return replace(lesson, margins=None) if unscored else lesson

    def wrap(self, family: str, form: Form, lesson: Lesson) -> Draft:
        return Draft(family, form, lesson, self.targets.cut, {}, self.targets.notes)

    @cached_property
    def plain(self) -> Draft:
        """The draft with no fairness constraint."""
        if self.recipe.minimise is None:
            return self._sized(self.lesson)
        return self._fewest(self.recipe.minimise)

    def _unlimited(self, lesson: Lesson, recipe: Recipe) -> Draft:
        """The teacher itself where it will do, or the teacher retrained on fewer columns; else a new fit."""
        ready, every = self.targets.ready, self.targets.lesson
        if ready and recipe.family in ("auto", ready[0]) and not (recipe.max_depth or recipe.max_leaves):
            (family, form), kept = ready, np.array([column in lesson.inputs for column in every.inputs])
            if kept.all():
                return self.wrap(family, form, lesson)
            # What stands in for a lost column is seldom a straight line.
            if family != "logistic" and not isinstance(form, Scorecard):
                start = narrowed(form, kept, every.points)
                return self.wrap(family, refit(lesson, replace(recipe, family=family), start), lesson)
        return self.wrap(*fit_family(lesson, recipe), lesson)

    def _flexible(self, lesson: Lesson) -> Form:
        return self._unlimited(lesson, Recipe(seed=self.recipe.seed)).form

    def _real_lesson(self, like: Lesson) -> Lesson | None:
        """The real rows, labelled as the targets would label them."""
        if self.real is None:
            return None
        every = self.targets.lesson
        points = self.real.points(every.inputs)
        labels = choose(self.targets.guide(points))
        taught = Lesson(every.inputs, points, labels, every.classes, self.real.weights)
        return taught.only([column.name for column in like.inputs])

    def _sized(self, lesson: Lesson) -> Draft:
        """With a tolerance, the smallest form whose error is that close to an unconstrained one's."""
        recipe = self.recipe
        if recipe.tolerance is None:
            return self._unlimited(lesson, recipe)
        free, held = self._flexible(lesson), np.random.default_rng(recipe.seed).random(len(lesson)) < 0.2
        judges = [judge for judge in (lesson[held], self._real_lesson(lesson)) if judge is not None]
        floors, tried = [error(free, judge) for judge in judges], []
        for form in ladder(lesson[~held][:_SEARCHED_POINTS], recipe):
            excess = max(error(form, judge) - floor for judge, floor in zip(judges, floors, strict=True))
            tried.append({"size": form.size, "excess_error": excess})
            if excess <= recipe.tolerance:
                break
        draft = replace(self.wrap(recipe.family, form, lesson), record={"sizes_tried": tried})
        note = (
            f"No {recipe.family} copy came within {recipe.tolerance:.1%} of an unconstrained one; "
            "this is the largest tried."
        )
        return draft if excess <= recipe.tolerance else replace(draft, notes=(*draft.notes, note))

    def _fewest(self, tolerance: float) -> Draft:
        """Quick fits propose lists of columns; the shortest that a full fit confirms is kept."""
        lesson, draft, tried = self.lesson, self._sized(self.lesson), []
        judge = self._real_lesson(lesson)
        judge = lesson[-20_000:] if judge is None or len(judge) < 2000 else judge
        floor = error(draft.form, judge)
        with progress.part(0, 0.7, "Looking for columns that can go"):
            lists = list(shrink(lesson[:20_000], judge, draft.family, draft.form, tolerance))
        for names in reversed(lists):
            fewer = self._sized(lesson.only(names))
            excess = error(fewer.form, judge.only(names)) - floor
            dropped = [column.name for column in lesson.inputs if column.name not in names]
            tried.append({"columns": len(names), "dropped": dropped, "excess_error": excess})
            if excess <= tolerance:
                draft = fewer
                break
        return replace(draft, record=draft.record | {"columns_tried": tried})

    @cached_property
    def _search(self) -> FairSearch:
        plain, recipe = self.plain, self.recipe
        original = self._real_lesson(plain.lesson)
        assert self.real and recipe.fairness and original is not None
        lesson, steer = plain.lesson, plain.form
        if self._small:
            lesson = self.targets.lesson.only([column.name for column in lesson.inputs])[:_SEARCHED_POINTS]
            steer = fit_quickly(lesson, "boosted")
        approved = original.labels == self.favourable
        return FairSearch(lesson, steer, self.real, approved, recipe.fairness, self.favourable, recipe.seed)

    @property
    def _small(self) -> bool:
        """Whether the family is fitted afresh in each round, rather than built upon."""
        return self.recipe.family in (*READABLE, "logistic")

    def fair(self, fairness: Fairness) -> Draft:
        plain, recipe = self.plain, self.recipe
        assert self.real is not None
        # A straight boundary cannot single out those who resemble a group, so "auto" goes one family up.
        family = "network" if (recipe.family, plain.family) == ("auto", "logistic") else plain.family
        if recipe.tolerance is not None and family == "tree":
            recipe = replace(recipe, max_leaves=min(2 * plain.form.size + 2, recipe.max_leaves or 2**20))
        recipe = replace(recipe, family=family)
        with progress.part(0.3, 0.5, "Learning which columns tell the groups apart"):
            search = self._search
        with progress.part(0.5, 1, "Looking for the fair copy that changes fewest decisions"):
            outcome = search.meet(
                fairness,
                plain.form,
                lambda lesson, last: refit(lesson, recipe, last),
                6 if self._small else 3,
            )
        record, notes = summarise(outcome, self.real.audit_rows)
        straight = isinstance(outcome.form, Network) and len(outcome.form.weights) == 1
        return replace(
            plain,
            family="logistic" if straight else family,
            form=outcome.form,
            record=plain.record | record,
            notes=(*notes, *plain.notes),
        )
