"""From the JSON that a server sends to labels and scores. Whatever is not plain is an error."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import from_json

from copylib.errors import listing
from copylib.models.backend import Reply
from copylib.models.endpoint.settings import Endpoint

_LABEL_NAMES = (
    *("predict", "label", "output_label", "prediction", "predicted_class", "decision", "class"),
    *("predictions", "labels", "decisions", "outputs", "results"),
)
_SCORE_NAMES = ("predict_proba", "probabilities", "output_probability", "probability", "proba", "scores")


class Malformed(Exception):
    """The text completes "The endpoint ..."."""


def parse(content: bytes, endpoint: Endpoint, count: int, *, single: bool) -> Reply:
    """The answers to `count` rows. With `single`, the reply is one answer and not a list of them.

    A lone number a row comes back as one column of scores: only many rows show if it is a class.
    """
    try:
        body = from_json(content.removeprefix(b"\xef\xbb\xbf"))
    except ValueError:
        raise Malformed("sent a reply that is not JSON") from None
    paths = [path for path in (endpoint.answer_path, endpoint.scores_path) if path]
    if endpoint.protocol == "v2":
        body = _outputs(body, count)
    parts = [_follow(body, path) for path in paths] or _find(body, single)
    return _combine([_column([part] if single else part, count) for part in parts])


def take(reply: Reply, rows: np.ndarray) -> Reply:
    labels, scores = (None if part is None else part[rows] for part in (reply.labels, reply.scores))
    return Reply(labels, scores, classes=reply.classes)


def form(reply: Reply) -> tuple[object, ...]:
    """What must be the same in every reply of one model."""
    return (
        reply.labels is None,
        reply.scores is not None and reply.scores.shape[1],
        tuple(reply.classes or ()),
    )


def join(replies: Sequence[Reply]) -> Reply:
    if len(set(map(form, replies))) > 1:
        raise Malformed("changes the form of its answers from one reply to the next")
    labels = [reply.labels for reply in replies if reply.labels is not None]
    scores = [reply.scores for reply in replies if reply.scores is not None]
    all_labels, all_scores = (np.concatenate(parts) if parts else None for parts in (labels, scores))
    return Reply(all_labels, all_scores, classes=replies[0].classes)


def _follow(body: Any, path: str) -> Any:
    """What stands at `results.*.decision`, which may also be written `$.results[*].decision`."""
    return _descend(body, [key for key in re.split(r"[.\[\]]", path.strip().removeprefix("$")) if key], path)


def _descend(value: Any, keys: list[str], path: str) -> Any:
    if not keys or value is None:
        return value
    key = keys[0]
    if isinstance(value, dict) and key in value:
        return _descend(value[key], keys[1:], path)
    if isinstance(value, list) and not key.isdecimal():
        return [_descend(item, keys[key == "*" :], path) for item in value]
    if isinstance(value, list) and int(key) < len(value):
        return _descend(value[int(key)], keys[1:], path)
    has = f", only {listing(value, 5)}" if isinstance(value, dict) and value else ""
    raise Malformed(f"sent a reply with no '{key}' on the path '{path}'{has}")


def _outputs(body: Any, count: int) -> dict[str, np.ndarray]:
    """Open Inference tensors by name, with one entry a row."""
    try:
        tensors = {tensor["name"]: (tensor["data"], tensor["shape"]) for tensor in body["outputs"]}
        shaped = {}
        for name, (data, shape) in tensors.items():
            cells = np.array(data, dtype=object)
            if cells.size != np.prod(shape) or shape[0] != count:
                raise Malformed(
                    f"sent '{name}' in the shape {shape} with {cells.size:,} values, for {count:,} rows"
                )
            shaped[name] = cells.ravel() if cells.size == count else cells.reshape(count, -1)
        return shaped
    except (KeyError, TypeError, ValueError, IndexError):
        raise Malformed("sent a reply that lacks the outputs of Open Inference V2") from None


def _find(body: Any, single: bool) -> list[Any]:
    """The labels, the scores or both, where the usual names show which they are."""
    if single and isinstance(body, list) and len(body) == 1:
        body = body[0]
    listed = isinstance(body, list)
    named = next((row for row in body if row is not None), None) if listed else body
    if not isinstance(named, dict) or _is_distribution(named):
        return [body]
    label = next((name for name in _LABEL_NAMES if name in named), None)
    scores = next((name for name in _SCORE_NAMES if _has_scores(named.get(name), listed or single)), None)
    if label is None and scores is None:
        if len(named) != 1 or "error" in named:
            raise Malformed(f"sent {listing(named, 5) or 'nothing'}, and it is not clear which is the answer")
        label = next(iter(named))
    parts = [_descend(body, [name], name) for name in (label, scores) if name is not None]
    return _find(parts[0], single) if scores is None else parts


def _has_scores(value: Any, one_row: bool) -> bool:
    """A lone number beside a label does not count: it could be the chance of either class."""
    if not one_row and isinstance(value, list | np.ndarray):
        value = next((row for row in value if row is not None), None)
    return isinstance(value, list | dict | np.ndarray) and len(value) > 1


def _is_distribution(named: dict[str, Any]) -> bool:
    chances = list(named.values())
    numbers = len(chances) > 1 and all(type(chance) in (int, float) for chance in chances)
    return numbers and not set(named) & {*_LABEL_NAMES, *_SCORE_NAMES} and abs(sum(chances) - 1) < 0.02


def _column(entries: Any, count: int) -> Reply:
    """One entry a row, as labels or as scores. Rows with null are marked as failed, but still there."""
    if not isinstance(entries, list | np.ndarray):
        raise Malformed("sent no list of answers")
    if len(entries) != count:
        raise Malformed(f"sent {len(entries):,} answers for {count:,} rows")
    first = next((entry for entry in entries if entry is not None), None)
    classes = sorted(first) if isinstance(first, dict) else None
    if classes is not None:
        names = set(classes)
        if not all(entry is None or (isinstance(entry, dict) and entry.keys() == names) for entry in entries):
            raise Malformed("names other classes for some rows than for others")
        entries = [entry and [entry[name] for name in classes] for entry in entries]
    if isinstance(first, list | dict) and isinstance(entries, list):
        entries = [[None] * len(first) if entry is None else entry for entry in entries]
    try:
        cells = np.array(entries, dtype=object).reshape(count, -1)
    except ValueError:
        raise Malformed("sent answers of uneven shape") from None
    kinds = set(map(type, cells.ravel().tolist())) - {type(None)}
    if kinds <= {int, float} and cells.size:
        try:
            scores = cells.astype(float)
        except OverflowError:
            raise Malformed("sent a number too large to be an answer") from None
        return Reply(scores=scores, failed=~np.isfinite(scores).all(axis=1), classes=classes)
    if kinds in ({str}, {bool}) and cells.shape[1] == 1 and classes is None:
        return Reply(labels=cells[:, 0], failed=pd.isna(cells[:, 0]))
    raise Malformed("sent answers that are neither one label nor a list of scores for each row")


def _combine(parts: list[Reply]) -> Reply:
    failed = np.any([part.failed for part in parts if part.failed is not None], axis=0)
    labels, last = parts[0].labels, parts[-1]
    if len(parts) == 2 and not failed.all():
        numbers = parts[0].scores
        if last.scores is None or (numbers is not None and numbers.shape[1] > 1):
            raise Malformed("sent no single label and numeric scores where they should stand")
        labels = labels if numbers is None else whole_labels(np.where(failed, 0, numbers[:, 0]))
    kept = take(Reply(labels, last.scores, classes=last.classes), ~failed)
    return Reply(kept.labels, kept.scores, failed, kept.classes)


def whole_labels(numbers: np.ndarray) -> np.ndarray:
    return numbers if (numbers % 1).any() else numbers.astype(np.int64)
