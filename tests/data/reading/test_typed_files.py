import datetime
import decimal
import gzip
import io
import sys
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from copylib.data.reading import LIMITS, Question, read_table, read_with_notes, sheet_names
from copylib.errors import TableError

LOANS = [["age", "rate", "region", "zip"], [34, 1.125, "NA", "00501"], [51, None, "EU", "10001"]]
EXPECTED = pd.DataFrame(LOANS[1:], columns=LOANS[0])


def workbook(edit=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(held := io.BytesIO())
    return held.getvalue()


def parquet(table, **options):
    pq.write_table(table, held := io.BytesIO(), **options)
    return held.getvalue()


def test_a_sheet_with_a_title_and_a_margin_is_read():
    rows = [[], [None, "Loans in 2027"], [], *([None, *row] for row in LOANS)]
    pd.testing.assert_frame_equal(read_table(workbook(Loans=rows)), EXPECTED)
    pd.testing.assert_frame_equal(read_table(workbook(Loans=rows), header_row=4), EXPECTED)


def test_a_sheets_own_numbers_and_dates_are_never_ambiguous():
    rows = [["rate", "typed", "day", "flag"], [1.125, "0,5", datetime.date(2027, 2, 1), True]]
    rows += [["n/a", "1,5", datetime.datetime(2027, 3, 1), False]]
    assert read_table(workbook(Loans=rows)).iloc[0].tolist() == [1.125, 0.5, "2027-02-01", True]


def test_a_number_typed_as_text_can_be_ambiguous():
    with pytest.raises(Question, match=r"What is 1\.100"):
        read_table(workbook(Loans=[["rate", "amount"], [0.5, "1.100"]]))


def test_the_sheet_is_asked_for_only_when_several_hold_tables():
    raw = workbook(Old=[["a", "b"], [1, 2]], New=LOANS)
    assert sheet_names(raw) == ["Old", "New"] and sheet_names(b"a,b\n1,2\n") == []
    with pytest.raises(Question) as asked:
        read_table(raw)
    assert read_table(raw, **asked.value.choices["New"]).equals(EXPECTED)
    with pytest.raises(TableError, match="no sheet 'Newer'"):
        read_table(raw, sheet="Newer")
    assert read_table(workbook(Cover=[["Loans"], ["2027"]], Empty=[], Data=LOANS)).equals(EXPECTED)


def test_empty_and_broken_workbooks_are_refused():
    with pytest.raises(TableError, match="empty"):
        read_table(workbook(Empty=[]))
    with pytest.raises(TableError, match="password"):
        read_table(b"\xd0\xcf\x11\xe0" + bytes(600))


@pytest.mark.skipif(sys.platform != "linux", reason="memory is capped on Linux only")
def test_a_cell_in_the_far_corner_cannot_exhaust_memory():
    raw = workbook(lambda book: book["Loans"].cell(1_048_576, 16_384, "x"), Loans=LOANS)
    with pytest.raises(TableError, match="stray cells"):
        read_table(raw)


def test_parquet_keeps_its_types():
    table = EXPECTED.assign(grade=pd.Categorical(["b", "a"]), day=pd.to_datetime(["2027-01-01", None]))
    pd.testing.assert_frame_equal(read_table(table.set_axis([7, 3]).to_parquet()), table)
    assert read_table(table.set_index("zip").to_parquet()).columns[0] == "zip"


def test_parquet_from_a_database_gets_plain_types():
    columns = {"amount": [decimal.Decimal("1.10")], "tags": [[1, 2]], "job": ["cook  "]}
    table, notes = read_with_notes(parquet(pa.table(columns)))
    assert table.to_dict("list") == {"amount": [1.1], "job": ["cook"]} and "'tags'" in notes[0]
    with pytest.raises(TableError, match="damaged"):
        read_table(parquet(pa.table(columns))[:-20])


@pytest.mark.parametrize("limit", ["file_bytes", "rows", "columns", "cells"])
@pytest.mark.parametrize("write", [lambda table: table.to_csv().encode(), pd.DataFrame.to_parquet])
def test_each_limit_is_enforced(monkeypatch, limit, write):
    raw = write(pd.concat([EXPECTED] * 3))
    monkeypatch.setattr(LIMITS, limit, 3)
    with pytest.raises(TableError, match="limit"):
        read_table(raw)


def test_files_that_unpack_hugely_are_refused(monkeypatch):
    monkeypatch.setattr(LIMITS, "small_bytes", 100_000)
    monkeypatch.setattr(LIMITS, "file_bytes", 5_000_000)
    text = b"a,b\n" + b"0,0\n" * 1_000_000
    with zipfile.ZipFile(held := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", text)
    one_long_value = pa.DictionaryArray.from_arrays([0] * 1000, ["x" * 10_000])
    for raw in (
        gzip.compress(text),
        held.getvalue(),
        parquet(pa.table({"x": one_long_value}), store_schema=False),
    ):
        with pytest.raises(TableError, match="unpacks to more than"):
            read_table(raw)


def test_parquet_decimals_are_the_nearest_floats():
    written = [f"{cents / 100:.2f}" for cents in range(500)]
    raw = parquet(pa.table({"amount": list(map(decimal.Decimal, written))}))
    assert read_table(raw)["amount"].tolist() == list(map(float, written))


@pytest.mark.parametrize("index", [None, "zip", ["zip", "age"], pd.RangeIndex(5, 11, name="row")])
def test_a_wide_parquet_in_several_row_groups_is_read_whole(index):
    table = pd.concat([EXPECTED] * 3, ignore_index=True)
    table = table.assign(**{f"x{n}": pd.array([n, None] * 3, dtype="Int32") for n in range(40)})
    table = table.assign(job=["cook", None, "clerk", "vet", "cook", None], none=pd.Series(dtype="str"))
    stored = table if index is None else table.set_index(index)
    expected = table if index is None else stored.reset_index()
    pd.testing.assert_frame_equal(read_table(stored.to_parquet(row_group_size=2)), expected)


def test_kinds_overrule_the_types_of_parquet():
    raw = pd.DataFrame({"zip": [501, 10001], "rate": ["5%", None], "job": ["Cook", "cook"]}).to_parquet()
    table = read_table(raw, kinds={"zip": "text", "rate": "fraction", "job": "text"})
    assert table.iloc[0].tolist() == ["501", 0.05, "Cook"] and table["job"][1] == "cook"
