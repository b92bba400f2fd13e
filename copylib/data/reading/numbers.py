"""Numbers as spreadsheets and accountants write them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Blank in any column: what databases, pandas and spreadsheets write for nothing.
NO_VALUE = ["", "NULL", "null", "NaN", "nan", "<NA>", "\\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!"]
NO_VALUE += ["#NAME?", "#NULL!"]
# Blank among numbers or dates, but a level among words.
NO_NUMBER = {"na", "n/a", "n.a.", "#na", "#nv", "none", "null", "nan", "-nan", "nat"}
NO_NUMBER |= {"?", "-", "--", "–", "—", "."}

_SIGNS = "$€£¥₹"
_CURRENCY = f"[{_SIGNS}]"
_REWRITES = (
    ("−", "-"),
    (" %$", "%"),
    (rf"^([-+(]?) ?{_CURRENCY} ?| ?{_CURRENCY}$", r"\1"),
    (r"^\((.+)\)$", r"-\1"),
    (r"^(.+)-$", r"-\1"),
    (r"^\+", ""),
)
_EXACT_WHOLE = 2**53


def _pattern(decimal: str) -> str:
    thousands = "," if decimal == "." else "."
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    digits = rf"(?:\d+|{grouped}{lakhs})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"^-?(?:(?:{digits})(?:[eE][-+]?\d+|%)?|(?i:inf(?:inity)?))$"


def plain_numbers(cells: pa.ChunkedArray) -> np.ndarray | None:
    """The quick way, for numbers as a program writes them. Blanks must be null."""
    for kind in (pa.int64(), pa.float64()):
        try:
            cells.slice(0, 1000).cast(kind)
            numbers = cells.cast(kind).to_numpy()
        except pa.ArrowInvalid:
            continue
        return numbers if numbers.flags.writeable else numbers.copy()
    return None


def comma_numbers(cells: pa.ChunkedArray) -> np.ndarray | None:
    """The quick way for decimal commas, where an early cell shows that the comma parts no thousands."""
    if not _any(pc.match_substring_regex(cells.slice(0, 1000), r"^-?(0,\d+|\d+,(\d\d?|\d{4,}))$")):
        return None
    # With the marks swapped, a cell that had a point is no plain number.
    swapped = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    numbers = plain_numbers(swapped)
    return None if numbers is None or has_leading_zeros(swapped) or loses_digits(cells, numbers) else numbers


def currencies(cells: pa.Array) -> list[str]:
    signed = cells.filter(pc.match_substring_regex(cells, _CURRENCY))
    return [sign for sign in _SIGNS if _any(pc.match_substring(signed, sign))]


def has_leading_zeros(cells: pa.Array | pa.ChunkedArray) -> bool:
    """Whether any is written like 00501, which makes the column one of codes."""
    suspects = cells.filter(pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1)))
    suspects = suspects.filter(pc.invert(pc.starts_with(suspects, "0.")))
    return _any(pc.match_substring_regex(suspects, r"^0[\dxX][\da-fA-F]*$"))


def loses_digits(cells: pa.Array | pa.ChunkedArray, numbers: np.ndarray) -> bool:
    """Whether whole numbers, such as long account numbers, were rounded to fit a float."""
    if numbers.dtype.kind != "f" or not (huge := np.abs(numbers) >= _EXACT_WHOLE).any():
        return False
    return bool(pc.all(pc.match_substring_regex(cells.filter(huge), r"^-?\d+$")).as_py())


def may_be_grouped(cells: pa.ChunkedArray) -> bool:
    """Whether every point in plain numbers could as well stand between thousands."""
    return all(
        pc.all(pc.match_substring_regex(part, r"^-?(\d+|[1-9]\d{0,2}\.\d{3})$"), min_count=0).as_py()
        for part in (cells.slice(0, 1000), cells)
    )


@dataclass(frozen=True)
class Written:
    """Distinct cells without currency or odd signs, and which are numbers under each decimal mark."""

    cells: pa.Array
    fits: dict[str, np.ndarray]

    @classmethod
    def of(cls, cells: pa.Array) -> "Written":
        if _any(pc.match_substring_regex(cells, r"[^\d.,-]|-$")):
            cells = pc.utf8_normalize(cells, "NFKC")
            for pattern, replacement in _REWRITES:
                cells = pc.replace_substring_regex(cells, pattern, replacement)
        fits = {mark: pc.match_substring_regex(cells, _pattern(mark)) for mark in ".,"}
        return cls(cells, {mark: fit.to_numpy(zero_copy_only=False) for mark, fit in fits.items()})

    @property
    def decimal(self) -> str | None:
        """The decimal mark that reads more of the cells, if either does."""
        lead = int(self.fits["."].sum()) - int(self.fits[","].sum())
        return None if lead == 0 else "." if lead > 0 else ","

    def example(self, pattern: str) -> str | None:
        """The first number in which the pattern is found."""
        numbers = self.cells.filter(self.fits["."] | self.fits[","])
        found = numbers.filter(pc.match_substring_regex(numbers, pattern))
        return found[0].as_py() if len(found) else None

    def values(self, decimal: str, *, fractions: bool) -> np.ndarray:
        """The numbers, with NaN for what is none. With `fractions`, 5% is 0.05 and not 5."""
        cells = pc.if_else(self.fits[decimal], self.cells, None)
        for mark in (",." if decimal == "." else ".,")[0] + " '’":
            cells = pc.replace_substring(cells, mark, "")
        cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "%", "e-2" if fractions else "")
        numbers = plain_numbers(pa.chunked_array([cells]))
        return np.full(len(cells), np.nan) if numbers is None else numbers


def _any(flags: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pc.any(flags).as_py())
