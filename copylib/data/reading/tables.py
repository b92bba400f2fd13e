"""`read_table`: from a file of any supported kind to a DataFrame."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import pandas as pd

from copylib import progress
from copylib.data.reading import workbook
from copylib.data.reading.cells import type_columns
from copylib.data.reading.delimited import find_separator, split_columns
from copylib.data.reading.limits import LIMITS
from copylib.data.reading.options import Options
from copylib.data.reading.parquet import read_parquet
from copylib.data.text import decode
from copylib.errors import TableError, listing

SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".zip", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
Source = str | os.PathLike[str] | bytes | IO[Any]

_ZIP, _GZIP, _OLD_OFFICE, _PARQUET = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1"
_DAMAGED = (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile)


def read_table(
    source: Source,
    *,
    name: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    kinds: Mapping[str, str] | None = None,
    merge_levels: bool = True,
) -> pd.DataFrame:
    """Read delimited text, a workbook or Parquet from a path, bytes or an open file.

    The content decides the format; `name` only stands in messages. A file that can be read in more
    than one way raises `Question`, which these settle:

    sheet: the workbook's sheet, by name.
    header_row: the row that holds the column names, counting from 1.
    decimal: "." or ",", for numbers such as 1.234.
    dates: "day first" or "month first", for dates such as 01/02/2027; "text" leaves all as written.
    kinds: for single columns, "text", "number", "fraction" (5% is 0.05), "day first" or "month first".
    merge_levels: whether `Good` and `good` in one column are one level.
    """
    return _read(source, name, Options(sheet, header_row, decimal, dates, kinds or {}, merge_levels))[0]


def read_with_notes(
    source: Source, *, name: str | None = None, **options: Any
) -> tuple[pd.DataFrame, list[str]]:
    """As `read_table`, with a sentence on each thing that was left out or changed."""
    return _read(source, name, Options(**{key: value for key, value in options.items() if value is not None}))


def sheet_names(source: Source) -> list[str]:
    """A workbook's visible sheets. Any other file has none."""
    raw = _load(source, _describe(source, None))
    return workbook.sheet_names(raw) if _is_workbook(raw) else []


def _read(source: Source, name: str | None, options: Options) -> tuple[pd.DataFrame, list[str]]:
    called = _describe(source, name)
    notes: list[str] = []
    raw = _load(source, called)
    if raw.startswith(_PARQUET):
        return read_parquet(raw, options, notes), notes
    if from_sheet := _is_workbook(raw):
        raw, separator = workbook.sheet_as_csv(raw, options, notes), ","
    else:
        raw = _as_utf8(raw, called)
        separator = find_separator(raw)
    with progress.part(0.1, 0.5, "Reading the table"):
        columns = split_columns(raw, separator, options.header_row, notes)
    del raw
    with progress.part(0.5, 1.0):
        return type_columns(columns, options, notes, commas=separator == ",", from_sheet=from_sheet), notes


def _describe(source: Source, name: str | None) -> str:
    name = name or (
        os.fspath(source) if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
    )
    return f"The file '{name}'" if name else "The file"


def _load(source: Source, called: str) -> bytes:
    raw = _fetch(source, called)
    LIMITS.check_file(len(raw))
    try:
        return _unpack(raw, called)
    except _DAMAGED:
        raise TableError(f"{called} is damaged, cut off or locked by a password. Export it again.") from None


def _fetch(source: Source, called: str) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    try:
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser()
            LIMITS.check_file(path.stat().st_size)
            with path.open("rb") as file:
                return _read_up_to(file, LIMITS.file_bytes)
        if not hasattr(source, "read"):
            raise TableError(f"A {type(source).__name__} is not a file. Give a path, bytes or an open file.")
        if source.seekable():
            source.seek(0)
        return _read_up_to(source, LIMITS.file_bytes)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise TableError(f"{called} cannot be opened: {cause}. Check the path.") from None


def _read_up_to(file: IO[Any] | gzip.GzipFile, most: int) -> bytes:
    """All of a stream, or else a little more than `most` bytes of it."""
    held = io.BytesIO()
    while held.tell() <= most and (piece := file.read(1 << 22)):
        held.write(piece.encode() if isinstance(piece, str) else piece)
        progress.step()
    return held.getvalue()


def _unpack(raw: bytes, called: str) -> bytes:
    """What is inside a gzip file, or a zip of one file. A workbook is measured, and stays packed."""
    if raw.startswith(_GZIP):
        _measure_gzip(raw)
        return _read_up_to(gzip.GzipFile(fileobj=io.BytesIO(raw)), LIMITS.file_bytes)
    if not raw.startswith(_ZIP):
        return raw
    archive = zipfile.ZipFile(io.BytesIO(raw))
    LIMITS.check_unpacked(sum(member.file_size for member in archive.infolist()), len(raw))
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
    ]
    if {"[Content_Types].xml", "content.xml"} & set(names):
        return raw
    if len(names) != 1:
        raise TableError(
            f"{called} is an archive of {listing(names, 3)}. Unpack it and give the table alone."
        )
    # Python unpacks the other methods in one piece, whatever size the archive declares.
    if archive.getinfo(names[0]).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise TableError(f"{called} is packed in an unusual way. Unpack it and give the table alone.")
    return _read_up_to(archive.open(names[0]), LIMITS.file_bytes)


def _measure_gzip(raw: bytes) -> None:
    """Gzip does not declare its size, so it is unpacked once with nothing kept."""
    packed = io.BytesIO(raw)
    inside = gzip.GzipFile(fileobj=packed)
    while inside.read(1 << 20):
        LIMITS.check_unpacked(inside.tell(), packed.tell())
        progress.step()


def _is_workbook(raw: bytes) -> bool:
    return raw.startswith((_ZIP, _OLD_OFFICE))


def _as_utf8(raw: bytes, called: str) -> bytes:
    text = decode(raw)
    if text is None or text[:1000].lstrip().lower().startswith(
        ("%pdf", "{", "[{", "<?xml", "<!doc", "<html")
    ):
        raise TableError(
            f"{called} is not a table that can be read. Save it as CSV (UTF-8), xlsx or Parquet."
        )
    # Fixed-width exports pad with NUL, and DOS tools end a file with Ctrl-Z.
    return text.replace("\0", "").rstrip("\x1a").encode()
