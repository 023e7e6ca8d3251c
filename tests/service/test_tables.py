"""The reader of tables, on files as people save them."""

import csv
import io
import math

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from service.errors import ServiceError
from service.schemas.tables import DraftQuery
from service.studies.draft import draft
from service.tables.columns import Columns
from service.tables.numbers import parse_number
from service.tables.table import read_table
from service.tables.values import input_places, read_values

NAMES = ["load", "Δp (Pa)", "wall, inner"]
FLOATS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-9999, 9999).map(lambda n: n / 8)


def read(content, names=NAMES, decimal=None):
    table = read_table(content if isinstance(content, bytes) else content.encode(), names)
    columns = Columns(table.names)
    places = input_places(columns, columns.take(names), names)
    return read_values(table, places[:-1], places[-1:], decimal)


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, 2):
                sheet.write_row(number, 1, row)
    return content.getvalue()


@settings(max_examples=300)
@given(st.lists(st.tuples(FLOATS, FLOATS, FLOATS), min_size=1, max_size=6), st.data())
def test_however_a_table_is_saved_it_gives_the_same_numbers(rows, data):
    def pick(*options):
        return data.draw(st.sampled_from(options))

    separator, end = pick(",", ";", "\t", "|", " "), pick("\n", "\r\n", "\r")
    mark, exponent, order = pick(".", ","), pick("e", "E", "D"), data.draw(st.permutations(range(3)))
    rows = [(0.5, 0.25, 0.125), *rows]  # these show the decimal mark
    text = io.StringIO()
    text.write(pick("", "\ufeff") + pick("", f"Trial 7, spring{end}", f"Version{separator}3{end}{end}", f"# note{end}"))
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL))
    case = pick(str, str.upper, str.lower)
    writer.writerows([[case(NAMES[i]) for i in order], *pick([], [["N", "-", "mm"]])])
    for row in rows:
        writer.writerow([repr(row[i]).replace(".", mark).replace("e", exponent) for i in order])
        text.write(pick("", "", end, f"  {end}", f"{separator * 2}{end}"))
    assert read(text.getvalue()).tolist() == [list(row) for row in rows]


@settings(max_examples=400)
@given(st.text(alphabet='ab12.,;"\t \n\r#-eD%\0', max_size=60) | st.binary(max_size=20).map(b"PK\x03\x04".__add__))
def test_any_content_is_read_or_refused_with_a_cause(content):
    try:
        found = draft(content if isinstance(content, bytes) else f"a,b\n1,2\n{content}".encode(), DraftQuery())
    except ServiceError as error:
        assert error.code in ("invalid_table", "unreadable_table")
    else:
        assert found.rows > 0


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        *[("1.0D+02", ".", 100), ("-.5d-1", ".", -0.05), ("0.1234-100", ".", 0.1234e-100), ("−２", ".", -2)],
        *[("1,234.5", ".", 1234.5), ("1.234,5", ",", 1234.5), ("1\xa0234,5", ",", 1234.5), ("1'234.5", ".", 1234.5)],
        *[(text, ".", None) for text in ("1,5", "2024-01", "1_0", "5%", "3 m", "1 2", "(4)")],
    ],
)
def test_numbers(text, mark, value):
    assert parse_number(text, mark) == value


def test_blank_and_error_cells_are_missing_outputs():
    cells = ["", "NaN", "n/a", "#DIV/0!", "*****", "inf", "7"]
    values = read("x,y\n" + "".join(f"{x},{cell}\n" for x, cell in enumerate(cells)), ["x", "y"])
    assert [math.isnan(y) for y in values[:, 1]] == [True] * 6 + [False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2\n\n,3\n4,5", "row 4, column 'x'"),
        ("x,y\n1,2\n2,about 3", "row 3, column 'y': 'about 3'"),
        ("x,y\n1,2\n1,2\n2,3,5", "row 4: it has 3 cells"),
        ("x y z\n1 2 3\n4 5\n6 7 8", "row 3: it has 2 cells"),
        ("x\ty\n1,234\t5\n2,500\t6", "decimals or thousands"),
        ("x;y\n0,5;1\n1.234;2", "decimals or thousands"),
        ("x,x,y\n1,2,3", "both are named"),
        ("xx,y\n1,2", "if it is 'xx'"),
        ("1,2\n3,4", "a row of column names"),
        ("x,y\n1,2".encode("utf-16"), "UTF-8"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, cause):
    with pytest.raises(ServiceError, match=cause):
        read(text, ["x", "y"])


def test_the_decimal_option_settles_a_doubt():
    assert [read("x\ty\n1,234\t5", ["x", "y"], mark)[0, 0] for mark in ".,"] == [1234, 1.234]


def test_totals_comments_and_repeated_headers_are_no_runs():
    text = "case,x,y\na,1,2\n# rerun\ncase,x,y\nb,3,4\nTotal,4,6\nchecked on Monday"
    assert read(text, ["x", "y"]).tolist() == [[1, 2], [3, 4]]


def test_a_workbook_is_read_from_the_sheet_with_the_names():
    content = workbook(
        notes=[["a", "b", "c"], [1, 2, 3]], runs=[["Title"], [], ["Y", "x"], [1.234, "2,5"], ["", 1.234]]
    )
    with pytest.raises(ServiceError, match="row 7, column 'x'"):
        read(content, ["x", "y"])
    content = workbook(notes=[["a", "b", "c"], [1, 2, 3]], runs=[["Y", "x"], [1.234, "2,5"], ["", "3"]])
    np.testing.assert_array_equal(read(content, ["x", "y"]), [[2.5, 1.234], [3, np.nan]])


def drafted(columns, **query):
    rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    return draft("\n".join(",".join(map(str, row)) for row in [columns, *rows]).encode(), DraftQuery(**query))


def test_a_draft_leaves_out_counters_text_and_constants_and_names_dependent_columns():
    a, b, c = np.random.default_rng(0).uniform(-1, 1, (3, 60))
    columns = {"step": range(60), "Run": np.arange(60)[::-1], "who": ["me"] * 60, "g": [9.81] * 60}
    found = drafted(columns | {"a": a, "b": b, "c": c, "ab": a * b, "y": a + c}, outputs=["Y"])
    assert [(law["name"], law["lower"]) for law in found.inputs][:2] == [("a", a.min()), ("b", b.min())]
    assert [(column.name, column.on) for column in found.dependent] == [("ab", ["a", "b"])]
    assert found.summaries["y"].std == pytest.approx(np.std(a + c, ddof=1))
    assert len(found.inputs) == 4


def test_columns_are_picked_by_pattern_range_or_stem():
    columns = dict(zip(["a", "b", "c", "p_10", "p_2", "q"], np.random.default_rng(0).random((6, 9)), strict=True))
    found = drafted(columns, outputs=["p,q"], ignore=["b"])
    assert (found.outputs, len(found.inputs)) == ([{"name": "p", "size": 2}, {"name": "q"}], 2)
    assert found.summaries["p"].mean[0] == pytest.approx(columns["p_2"].mean())
    assert [output["name"] for output in drafted(columns, inputs=["a:c"], ignore=["p_*"]).outputs] == ["q"]
