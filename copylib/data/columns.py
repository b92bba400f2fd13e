"""Checks on the columns that a user names."""

from collections.abc import Hashable, Iterable
from difflib import get_close_matches

import numpy as np
import pandas as pd

from copylib.errors import TableError, listing


def as_names(names: str | Iterable[str] | None) -> list[str]:
    """One name or several as a list without repeats."""
    return [] if names is None else [names] if isinstance(names, str) else list(dict.fromkeys(names))


def require_columns(available: Iterable[str], wanted: Iterable[str], role: str) -> None:
    """Refuse unless every wanted column is there. `role` completes "The table lacks 'x', ..."."""
    present = dict.fromkeys(available)
    if missing := [name for name in wanted if name not in present]:
        folded = {str(name).casefold(): name for name in present}
        near = get_close_matches(str(missing[0]).casefold(), folded, n=1)
        hint = f"Did you mean '{folded[near[0]]}'?" if near else f"It has {listing(present)}."
        raise TableError(f"The table lacks {listing(missing)}, {role}. {hint} Correct the name or the table.")


def require_table(table: object, role: str = "The table") -> pd.DataFrame:
    """As `require_frame`, and with a single value in each cell."""
    frame = require_frame(table, role)
    # Lists, dicts and arrays are Python objects, or of Arrow's nested types.
    suspects = [name for name, dtype in frame.dtypes.items() if dtype.type in (np.object_, list, dict)]
    for name in suspects:
        if not all(issubclass(kind, Hashable) for kind in set(map(type, frame[name].to_numpy(dtype=object)))):
            raise TableError(
                f"{role} has lists or records in the column '{name}', where each cell must hold one value. "
                "Leave that column out, or spread it over several."
            )
    return frame


def require_frame(table: object, role: str = "The table") -> pd.DataFrame:
    """Refuse anything but a DataFrame with rows, and with one column to each name."""
    if not isinstance(table, pd.DataFrame):
        raise TableError(
            f"{role} must be a pandas DataFrame, not {type(table).__name__}. "
            "Read a file with copylib.read_table."
        )
    if table.empty:
        raise TableError(f"{role} is empty. Give one with at least one row and one column.")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()].unique()
        raise TableError(f"{role} has more than one column named {listing(twice)}. Rename or remove one.")
    if unnamed := [name for name in table.columns.tolist() if not isinstance(name, str)]:
        raise TableError(
            f"{role} has column names that are not text: {listing(unnamed)}. "
            "Rename them, for example with table.rename(columns=str)."
        )
    return table
