"""From a file's bytes to rows of cells, in each way that it could be meant."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from service import limits
from service.errors import Malformed, TooLarge

_SEPARATORS = ("\t", ";", "|", ",", " ")
"""A comma comes late, since it may be a decimal mark. A space stands for any white space."""
_WORD = re.compile(r'"([^"]*)"|([^ \t\r\n]+)')
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    cells: list[str]


class Grid(NamedTuple):
    rows: Iterator[Row]  # none is blank
    separator: str | None = None
    sheet: str | None = None


def grids(content: bytes) -> Iterator[Grid]:
    """One for each sheet of a workbook, or for each separator that a text holds."""
    if content.startswith(_WORKBOOK_STARTS):
        yield from _sheets(content)
        return
    lines = io.StringIO(as_text(content), newline="").readlines()
    for separator in _SEPARATORS:
        if separator == " " or separator.encode() in content:
            yield Grid(_filled(_split(lines, separator)), separator)


def as_text(content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise unreadable(f"line {line} is not UTF-8 text; save the file as UTF-8") from error
    if "\0" in text:
        raise unreadable("it holds NUL characters, as UTF-16 text does; save the file as UTF-8")
    return text


def unreadable(cause: str) -> Malformed:
    return Malformed("unreadable_table", f"the file cannot be read: {cause}")


def require_size(cells: int) -> None:
    if cells > limits.TABLE_CELLS:
        raise TooLarge("too_large", f"the table is over the limit of {limits.TABLE_CELLS} cells; send it in parts")


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row.cells)) and not row.cells[0].startswith("```"))


def _split(lines: list[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        for number, line in enumerate(lines, 1):
            yield Row(number, [quoted or bare for quoted, bare in _WORD.findall(line)])
        return
    reader, last = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    try:
        for cells in reader:
            yield Row(last + 1, cells)
            last = reader.line_num
    except csv.Error:
        yield Row(last + 1, ["a quote that is never closed"])


def _sheets(content: bytes) -> Iterator[Grid]:
    try:
        if content.startswith(b"PK"):
            unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
            if unpacked > limits.WORKBOOK_BYTES:
                raise TooLarge("too_large", f"the workbook unpacks to over {limits.WORKBOOK_BYTES} bytes; send CSV")
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in workbook.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                require_size(sheet.height * sheet.width)
                numbered = enumerate(sheet.to_python(), (sheet.start or (0, 0))[0] + 1)
                yield Grid(_filled(Row(n, list(map(_cell_text, cells))) for n, cells in numbered), sheet=about.name)
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise unreadable(f"{error}; save it as xlsx or CSV, without a password") from error


def _cell_text(value: object) -> str:
    """A stored number is written so that no decimal mark can be mistaken."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0") + ("0" if re.fullmatch(r"-?\d{1,3}\.\d{3}", repr(value)) else "")
    return str(value).replace("\0", "")
