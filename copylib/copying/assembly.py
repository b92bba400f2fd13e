"""From a draft to a `Copy`: its scores, its cut-off and its band of cases to refer."""

from typing import Any

from scipy.special import expit

from copylib.copying.copy import Copy
from copylib.copying.drafting import Draft, Drafter
from copylib.copying.forms import Scorecard
from copylib.copying.real import require_outcomes
from copylib.copying.recipe import Recipe
from copylib.copying.scorecard import facing
from copylib.copying.scores import calibrated, referral_band
from copylib.copying.study import Study
from copylib.data.labels import find_label

_PRIVATE = "This copy's privacy is measured, not guaranteed: audit it with the original's training rows."


def assemble(draft: Draft, recipe: Recipe, study: Study, drafter: Drafter) -> Copy:
    """With no favourable outcome to hang a cut-off on, the logits stay where 0 is the cut-off."""
    model, real, inputs = study.model, drafter.real, draft.lesson.inputs
    favourable = None if model.favourable is None else find_label(model.favourable, study.classes)
    form, cut = draft.form, 0.0 if favourable is None else draft.cut
    record: dict[str, Any] = dict(draft.record)
    unscored = not drafter.targets.scored and real is not None and real.has_outcomes
    if unscored if recipe.calibrate is None else recipe.calibrate:
        outcomes = require_outcomes(real, "Calibrating").lesson(inputs)
        form, cut = calibrated(form, outcomes, movable=favourable is not None)
        record["calibrated_on"] = len(outcomes)
    if isinstance(form, Scorecard) and favourable is not None:
        form = facing(form, favourable)
    if recipe.refer:
        points = draft.lesson.points[:50_000] if real is None else real.points(inputs)
        record["referral"] = referral_band(form.logits(points), cut, recipe.refer, favourable != 0)
    if draft.family == "online" and not (recipe.fairness or recipe.private):
        record["schemas"] = [study.codec.schema.select(column.name for column in inputs).to_json()]
    return Copy(
        form.rescaled(1, cut) if cut else form,
        inputs,
        study.classes.tolist(),
        family=draft.family,
        favourable=model.favourable,
        threshold=round(float(expit(cut if favourable else -cut)), 12) if cut else None,
        recipe=recipe,
        record=record,
        notes=[*draft.notes, *[_PRIVATE] * recipe.private, *getattr(model.backend, "notes", ())],
    )
