"""What one budget of queries taught about an original. Any number of copies can be fitted from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from copylib import progress
from copylib.copying.boosting import fit_boosted
from copylib.copying.directly import LEAST_QUERIES, ask_directly
from copylib.copying.families import fit_family
from copylib.copying.forms import Form
from copylib.copying.lesson import Lesson, choose
from copylib.copying.oracle import Layout, Oracle
from copylib.copying.points import Clusters, Marginals, NearRows, Population
from copylib.copying.recipe import Recipe
from copylib.copying.rounds import Teacher, ask_in_rounds
from copylib.copying.sampling import Survey
from copylib.copying.thesis import SAMPLERS
from copylib.data.codec import Codec
from copylib.errors import CopylibError
from copylib.models.answers import Answers
from copylib.models.model import Model

LESSON_POINTS = 100_000
USUAL_ROWS = 2000
_PRIVATE_LEAVES = 4
_MOST_ASKED_CELLS = 100_000_000
_LESSON_CELLS = 5_000_000
OnRound = Callable[[Lesson, Form | None], None]


@dataclass(frozen=True, eq=False)
class Study:
    """`lesson` is what families are fitted to. `check` holds fresh points, which the original answered.

    With a `teacher`, the lesson is points like the real rows that the teacher labelled at no cost.
    `scored` says that margins are the original's own log-odds, less `cut`. The points asked about are let go.
    """

    model: Model
    codec: Codec
    lesson: Lesson
    teacher: Teacher | None
    check: np.ndarray
    check_answers: Answers
    classes: np.ndarray
    cut: float
    scored: bool
    queries: int


def sampler_of(recipe: Recipe) -> str:
    """The sampler that does the work. "auto" stands for one of three."""
    if recipe.private:
        return "clusters"
    if recipe.sampler != "auto":
        return recipe.sampler
    limited = recipe.family == "tree" and (recipe.max_depth or recipe.max_leaves)
    needs_teacher = (
        any((recipe.fairness, recipe.costs, recipe.learn, recipe.balanced))
        or (recipe.tolerance, recipe.minimise) != (None, None)
        or recipe.budget < LEAST_QUERIES
    )
    return "direct" if (limited or recipe.family == "scorecard") and not needs_teacher else "rounds"


def study_key(recipe: Recipe) -> tuple[object, ...]:
    """Recipes with the same key can share their queries."""
    steered = (recipe.family, recipe.max_depth, recipe.max_leaves, recipe.monotone) * (
        recipe.sampler == "dual"
    )
    return sampler_of(recipe), recipe.private, recipe.balanced, recipe.budget, recipe.seed, steered


def carry_out(
    model: Model, codec: Codec, matrix: np.ndarray | None, recipe: Recipe, on_round: OnRound | None = None
) -> Study:
    """Spend the budget of `model`, a view. `matrix` holds the real rows, if there are any."""
    rng = np.random.default_rng(recipe.seed)
    sampler = sampler_of(recipe)
    population = _population(sampler, codec, matrix, rng)
    check = population.draw(int(np.clip(model.remaining // (20 if matrix is None else 50), 10, 5000)))
    check_answers = model.ask(codec.decode(check), scores=False, tolerate=True)
    # A private copy's small teacher needs no more points than a lesson holds.
    most = _lesson_size(Layout(codec)) if recipe.private else _MOST_ASKED_CELLS // len(codec.levels)
    oracle = Oracle(model.view(codec.schema.names, budget=most), codec)
    survey = Survey(oracle, population, rng, lambda lesson: fit_family(lesson, recipe)[1], recipe.balanced)
    survey = replace(survey, on_round=on_round or survey.on_round)
    teacher = None
    with progress.part(0, 0.95):
        if sampler == "rounds":
            teacher = ask_in_rounds(survey)
            lesson = taught(teacher.form, oracle.lesson(since=-1), oracle.project(_typical(survey)))
            if recipe.balanced:
                lesson = replace(lesson, weights=1 / np.bincount(lesson.labels)[lesson.labels])
        elif sampler == "direct":
            lesson = ask_directly(survey, _typical(survey))
        else:
            lesson = SAMPLERS[sampler](survey)
        if recipe.private:
            teacher = _forgetful(lesson, USUAL_ROWS if matrix is None else len(matrix), recipe.seed)
            lesson = taught(teacher.form, lesson, lesson.points)
    if len(model.classes_) < 2:
        raise CopylibError(
            f"The model answered '{model.classes_[0]}' for all {model.queries:,} points, so there is "
            "nothing to copy. Check the model, or give rows or ranges on which it also decides otherwise."
        )
    return Study(
        model,
        codec,
        lesson,
        teacher,
        check,
        check_answers,
        model.classes_,
        oracle.cut(),
        oracle.lesson(since=-1).margins is not None,
        model.queries,
    )


def _lesson_size(layout: Layout) -> int:
    return min(LESSON_POINTS, _LESSON_CELLS // len(layout.inputs))


def _typical(survey: Survey) -> np.ndarray:
    """A teacher gains from points that stray; any other copy should spend itself where the rows are."""
    count, population = _lesson_size(survey.oracle), survey.population
    return population.draw(count, 0.5) if isinstance(population, NearRows) else population.draw(count)


def _forgetful(lesson: Lesson, rows: int, seed: int) -> Teacher:
    """A teacher too small to remember one of so many rows. No family taught by it can know more."""
    rounds = int(np.clip(0.7 * rows**0.5, 10, 150))
    return Teacher("boosted", fit_boosted(lesson, rounds=rounds, max_leaves=_PRIVATE_LEAVES, seed=seed))


def taught(form: Form, like: Lesson, points: np.ndarray) -> Lesson:
    """A lesson in which `form` labels `points`."""
    margins = form.logits(points)
    return replace(like, points=points, labels=choose(margins), weights=np.ones(len(points)), margins=margins)


def _population(
    sampler: str, codec: Codec, matrix: np.ndarray | None, rng: np.random.Generator
) -> Population:
    if matrix is not None:
        return (Clusters if sampler == "clusters" else NearRows)(codec, matrix, rng)
    if sampler == "near":
        raise CopylibError("The 'near' sampler needs rows, and a schema has none. Give a table, or use auto.")
    return Marginals(codec, rng)
