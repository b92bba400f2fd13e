"""From columns of text to columns of numbers, dates, truth values and levels."""

from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from copylib import progress
from copylib.data.reading import dates
from copylib.data.reading.levels import Distinct, merge_spellings
from copylib.data.reading.numbers import (
    NO_NUMBER,
    NO_VALUE,
    Written,
    comma_numbers,
    currencies,
    has_leading_zeros,
    loses_digits,
    may_be_grouped,
    plain_numbers,
)
from copylib.data.reading.options import Options, Question
from copylib.errors import listing

# With no more distinct whole numbers than this, a stray word is a level like the rest: 0, 1, 2, "3+".
_FEW_NUMBERS = 10


@dataclass(frozen=True)
class _Numbers:
    known: Distinct
    written: Written


@dataclass(frozen=True)
class _Dates:
    known: Distinct
    orders: dict[str, pd.Series]


_Typed: TypeAlias = np.ndarray | pd.Series


@dataclass
class _Typist:
    """Types a table in two passes, since one column's 0,5 or 31/01 says how to read another's."""

    options: Options
    notes: list[str]
    from_sheet: bool
    commas: bool
    decimals: set[str] = field(default_factory=set)
    orders: set[str] = field(default_factory=set)

    def first_pass(self, name: str, cells: pa.ChunkedArray) -> _Typed | _Numbers | _Dates:
        kind = self.options.kinds.get(name)
        if pc.any(pc.starts_with(cells.slice(0, 1000), '="')).as_py():
            # Exports write ="00501" so that Excel keeps the zeros.
            cells = pc.replace_substring_regex(cells, '^="(.*)"$', r"\1")
        if pc.any(blank := pc.equal(cells, "")).as_py():
            cells = pc.if_else(blank, None, cells)
        if kind == "text":
            return Distinct.of(cells).as_text()
        if kind not in dates.ORDERS and (numbers := plain_numbers(cells)) is not None:
            if not kind and (has_leading_zeros(cells) or loses_digits(cells, numbers)):
                return Distinct.of(cells).without(NO_VALUE).as_text()
            if numbers.dtype.kind == "i" or not _has_points(cells):
                return numbers
            if not may_be_grouped(cells):
                self._saw_decimal(".")
                return numbers
        elif kind not in dates.ORDERS and (numbers := comma_numbers(cells)) is not None:
            self._saw_decimal(",")
            return numbers
        return self._inspect(name, Distinct.of(cells).without(NO_VALUE), kind)

    def _saw_decimal(self, mark: str | None) -> None:
        # A sheet's own numbers arrive with a point, which says nothing of those typed as text.
        if mark == "," or (mark and not self.from_sheet):
            self.decimals.add(mark)

    def _inspect(self, name: str, distinct: Distinct, kind: str | None) -> _Typed | _Numbers | _Dates:
        known = distinct.without(NO_NUMBER, any_case=True)
        if not len(known.values) and not kind:
            return np.full(len(known.codes), np.nan) if not len(distinct.values) else distinct.as_text()
        words = known.values.to_pandas()
        if self.options.dates != "text" and dates.are_local_dates(words):
            if orders := dates.possible_orders(words):
                self.orders |= set(orders) if len(orders) == 1 else set()
                return _Dates(known, orders)
            self.notes.append(f"'{name}' is kept as text: no one order of day and month fits all its dates.")
        if kind in dates.ORDERS:
            return _Dates(known, {})
        if len(words) <= 6 and words.str.lower().isin(["true", "false"]).all():
            return known.spread((words.str.lower() == "true").to_numpy())
        if written := self._as_written_numbers(known, kind):
            self._saw_decimal(written.decimal)
            return _Numbers(known, written)
        return (
            merge_spellings(name, distinct, self.notes) if self.options.merge_levels else distinct
        ).as_text()

    def _as_written_numbers(self, known: Distinct, kind: str | None) -> Written | None:
        """The cells as numbers, unless they are codes or words."""
        if kind:
            return Written.of(known.values)
        sample = Written.of(known.values[:2000])
        if (sample.fits["."] | sample.fits[","]).mean() < 0.5 or has_leading_zeros(known.values):
            return None
        written = sample if len(known.values) <= 2000 else Written.of(known.values)
        fits = written.fits[written.decimal or "."]
        if fits.all() and not written.example("%"):
            return written
        measures = fits.sum() > _FEW_NUMBERS or written.example(r"\d[.,]\d")
        mixed_marks = (written.fits["."] | written.fits[","]).all()
        strays = known.counts[~fits].sum()
        return written if measures and (mixed_marks or strays <= max(1, len(known.codes) // 100)) else None

    def second_pass(self, name: str, column: _Typed | _Numbers | _Dates) -> _Typed:
        if isinstance(column, _Numbers):
            return self._finish_numbers(name, column.known, column.written)
        if not isinstance(column, _Dates):
            return column
        words = column.known.values.to_pandas()
        order = dates.choose_order(name, words, column.orders, self.orders, self.options)
        iso = dates.as_iso(column.orders[order])
        self.notes.append(f"The dates in '{name}' are rewritten: {words[0]} is {iso[0]}.")
        return Distinct(pa.array(iso.tolist(), pa.large_string()), column.known.codes).as_text()

    def _finish_numbers(self, name: str, known: Distinct, written: Written) -> _Typed:
        kind = self.options.kinds.get(name)
        decimal = written.decimal or self._choose_decimal(name, written)
        strays = ~written.fits[decimal]
        if not kind and (percent := written.example("%")):
            answers = {"5% is 0.05": "fraction", "5% is 5": "number", "Keep them as text": "text"}
            question = (
                f"The column '{name}' holds percentages such as {percent}. Which does the model expect?"
            )
            raise self._ask_kind(question, name, answers)
        if not kind and len(signs := currencies(known.values)) > 1:
            question = f"The column '{name}' mixes the currencies {listing(signs)}. How should it be read?"
            answers = {"As numbers, with no currency converted": "number", "As text": "text"}
            raise self._ask_kind(question, name, answers)
        if strays.any():
            found = listing(known.values.filter(strays)[:100].to_pylist(), 3)
            if not kind:
                row = np.isin(known.codes, np.flatnonzero(strays)).argmax() + 1
                raise self._ask_kind(
                    f"The column '{name}' holds numbers, but also {found} (first in data row {row:,}). "
                    "Unless you correct the file, how should it be read?",
                    name,
                    {"As numbers, with those cells blank": "number", "As text": "text"},
                )
            self.notes.append(f"In '{name}', cells that are no number ({found}) are blank.")
        numbers = known.spread(written.values(decimal, fractions=kind == "fraction"))
        long = not kind and loses_digits(known.as_arrow(), numbers)
        return known.as_text() if long else numbers

    def _ask_kind(self, question: str, name: str, answers: dict[str, str]) -> Question:
        return self.options.ask(question, "kinds", {words: {name: kind} for words, kind in answers.items()})

    def _choose_decimal(self, name: str, written: Written) -> str:
        example = written.example("[.,]")
        if example is None or self.options.decimal or len(self.decimals) == 1:
            return self.options.decimal or min(self.decimals, default=".")
        if self.commas and not self.from_sheet and not self.decimals and "," not in example:
            return "."
        mark = "," if "," in example else "."
        whole, fraction = example.replace(mark, ""), example.replace(mark, " point ")
        raise self.options.ask(
            f"The numbers in '{name}' could have a decimal point or a decimal comma. What is {example}?",
            "decimal",
            {fraction: mark, whole: ".,".replace(mark, "")},
        )


def type_columns(
    columns: dict[str, pa.ChunkedArray], options: Options, notes: list[str], *, commas: bool, from_sheet: bool
) -> pd.DataFrame:
    """The table. `columns` is emptied on the way, so that text and numbers are not both held in full.

    Where `commas` part the cells, a point is a decimal point unless the table shows otherwise.
    """
    options = replace(options, kinds=options.kinds_for(columns))
    typist, names, seen = _Typist(options, notes, from_sheet, commas), list(columns), {}
    for position, name in enumerate(names):
        progress.step(position / len(names))
        seen[name] = typist.first_pass(name, columns.pop(name))
    return pd.DataFrame({name: typist.second_pass(name, seen.pop(name)) for name in names}, copy=False)


def _has_points(cells: pa.ChunkedArray) -> bool:
    return any(pc.any(pc.match_substring(part, ".")).as_py() for part in (cells.slice(0, 1000), cells))
