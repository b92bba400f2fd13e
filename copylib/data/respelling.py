"""Levels as a model spells them, so that `MALE` is not taken for a level that it never saw."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from copylib.data.labels import spelling

# `pandas.read_csv` makes these blank, so a model that does not know them as levels knew them as blanks.
_READ_AS_BLANK = {"NA", "N/A", "n/a", "None"}


class _Vocabulary:
    def __init__(self, levels: Iterable[Any]) -> None:
        self.levels = {level for level in levels if not pd.isna(level)}
        self.alike: dict[str, list[Any]] = defaultdict(list)
        for level in self.levels:
            self.alike[spelling(level)].append(level)

    def translate(self, keys: dict[Any, str]) -> dict[Any, Any]:
        """What to write for each unknown value, given its spelling."""
        alike = {value: self.alike.get(key, []) for value, key in keys.items() if value not in self.levels}
        blanks = {value: np.nan for value in _READ_AS_BLANK if alike.get(value) == []}
        return blanks | {value: levels[0] for value, levels in alike.items() if len(levels) == 1}


class Speller:
    """`vocabularies` are the lists of levels that a model knows. Files seldom say which column each is for.

    What many rows have shown is remembered, so that one of them, asked about alone, is read the same way.
    """

    def __init__(self, vocabularies: Sequence[Sequence[Any]]) -> None:
        self._vocabularies = [_Vocabulary(levels) for levels in vocabularies]
        self._learnt: dict[str, dict[Any, Any]] = defaultdict(dict)

    def respell(self, rows: pd.DataFrame) -> pd.DataFrame:
        if not self._vocabularies:
            return rows
        texts = {name: _distinct(rows[name]) for name, dtype in rows.dtypes.items() if _is_text(dtype)}
        free = list(self._vocabularies)
        if strange := [name for name, written in texts.items() if not _claim(free, written)]:
            for name in rows.columns.difference(list(texts)) if any(map(_has_numbers, free)) else ():
                _claim(free, _distinct(rows[name]))
        for name in strange:
            self._learnt[name] = _spellings(texts[name], free) | self._learnt[name]
        changed = {
            name: _replace(rows[name], self._learnt[name])
            for name, written in texts.items()
            if not written.isdisjoint(self._learnt[name])
        }
        if changed:
            rows = rows.copy(deep=False)
            for name, values in changed.items():
                rows[name] = values
        return rows


def _is_text(dtype: object) -> bool:
    return types.is_string_dtype(dtype) or isinstance(dtype, pd.CategoricalDtype)


def _has_numbers(vocabulary: _Vocabulary) -> bool:
    return not isinstance(next(iter(vocabulary.levels), ""), str)


def _distinct(values: pd.Series) -> set[Any]:
    distinct = np.asarray(values.array.unique(), dtype=object)
    return set(distinct[~pd.isna(distinct)])


def _claim(free: list[_Vocabulary], written: set[Any]) -> bool:
    """Set aside a vocabulary that holds every value as written: it is this column's, and no other's."""
    holding = [vocabulary for vocabulary in free if written <= vocabulary.levels]
    if holding and written:
        free.remove(min(holding, key=lambda vocabulary: len(vocabulary.levels)))
    return bool(holding)


def _spellings(written: set[Any], vocabularies: list[_Vocabulary]) -> dict[Any, Any]:
    """The translation by the vocabulary that fits best, unless another fits as well and disagrees."""
    if not vocabularies:
        return {}
    keys = {value: spelling(value) for value in written}
    loose = set(keys.values())
    ranks = [(len(loose & each.alike.keys()), len(written & each.levels)) for each in vocabularies]
    best = max(ranks)
    # A word or two in common, such as "other", does not make a vocabulary this column's.
    if 2 * best[0] <= len({keys[value] for value in written - _READ_AS_BLANK}):
        return {}
    fits = [each.translate(keys) for each, rank in zip(vocabularies, ranks, strict=True) if rank == best]
    return fits[0] if all(fit == fits[0] for fit in fits) else {}


def _replace(values: pd.Series, spellings: dict[Any, Any]) -> pd.Series:
    codes, written = pd.factorize(values)
    levels = pd.Series(
        [spellings.get(value, value) for value in written] + [np.nan] * bool((codes < 0).any())
    )
    if not all(isinstance(level, str) for level in spellings.values() if not pd.isna(level)):
        # The model knows these codes as numbers, so those that it never saw must be numbers too.
        levels = pd.to_numeric(levels, errors="coerce")
    elif levels.isna().all():
        levels = levels.astype(object)
    replaced = levels.take(codes).set_axis(values.index)
    return replaced.astype("category") if isinstance(values.dtype, pd.CategoricalDtype) else replaced
