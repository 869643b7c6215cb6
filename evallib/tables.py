"""Read a table as people save it, with its columns under our names."""

import csv
import io
import json
import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from evallib.errors import InputError
from evallib.files import MAX_FILE_BYTES, PathLike, read_bytes, read_unfenced, read_values
from evallib.layouts import PASSAGE, Columns, parse_columns, plain_name

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # rows
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet")

Rows = dict[int, list[str]]
Records = dict[int, dict[str, str]]

_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+\-@]|[\t\n])")  # as `save_table` and spreadsheets write it


@dataclass(frozen=True)
class _Wanted:
    """The columns that a caller asks of one table."""

    where: object
    required: Sequence[str]
    aliases: Mapping[str, str]
    given: Mapping[str, str]  # our name for each column that the user named; "" to ignore it

    def names(self, header: Iterable[object]) -> list[str]:
        """Our name for each column. The user's word comes first, and an alias last."""
        taken = self.given.values()
        found = [self.given.get(n, "" if n in taken else n) for n in map(plain_name, header)]
        for alias, name in self.aliases.items():
            if name not in found and name not in taken and alias not in taken:
                found = [name if own == alias else own for own in found]
        return found

    def absent(self, names: Iterable[str]) -> list[str]:
        """The columns that a header of these names lacks, as the user calls them."""
        needed = {n: n for n in self.required} | {our: own for own, our in self.given.items()}
        return [own for our, own in needed.items() if our and our not in names]

    def header(self, rows: Rows) -> int | None:
        """The number of the row that names every required column; of several, the widest."""
        found = [n for n in list(rows)[:HEADER_WITHIN] if not self.absent(self.names(rows[n]))]
        return max(found, key=lambda n: len(rows[n]), default=None)

    def missing(self, headers: Iterable[Sequence[str]]) -> InputError:
        """The error for a table in which none of these rows is the header."""
        best = min(headers, key=lambda h: (len(self.absent(self.names(h))), -len(h)), default=[])
        absent = self.absent(self.names(best))
        advice = ' Say which it is, as in columns={"question": "NAME"}.' * ("question" in absent)
        return InputError(
            f"{self.where}: the header row has no column {', '.join(map(repr, absent))}. "
            f"Found: {', '.join(best)[:200] or 'nothing'}.{advice}"
        )


def read_table(
    source: PathLike | pd.DataFrame,
    required: Sequence[str],
    aliases: Mapping[str, str] | None = None,
    columns: Columns = None,
) -> pd.DataFrame:
    """The rows as stripped strings, indexed by their row number. A list or object becomes JSON.

    Args:
        source: A file with one of `SUFFIXES`, or a frame. Empty rows and a title are passed over.
        required: The columns that it must have. A plain list fills the only one.
        aliases: Our name for each other name that a column may have. Unless the user says
            otherwise, all come in lower case with underscores.
        columns: The user's own column for each of our names.
    """
    given = {
        plain_name(own): "" if our == "ignore" else our if len(owns) == 1 else f"{our}_{number}"
        for our, owns in parse_columns(columns).items()
        for number, own in enumerate(owns, start=1)
    }
    wanted = _Wanted(name_of(source), required, aliases or {}, given)
    records = _frame(source, wanted) if isinstance(source, pd.DataFrame) else _file(source, wanted)
    filled = {row: record for row, record in records.items() if any(record.values())}
    if not filled:
        raise InputError(f"{wanted.where}: there are no rows.")
    table = pd.DataFrame(list(filled.values()), index=pd.Index(filled, name="row")).fillna("")
    if isinstance(source, pd.DataFrame):
        return table
    return table.replace("\N{NO-BREAK SPACE}", " ", regex=True)


def with_passages(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each question's passage, if it has one, moved to the start of the question."""
    names = [name for name in map(str, table) if re.fullmatch(PASSAGE, name)]
    texts = table[[*names, "question"]].to_numpy()
    whole = ["\n\n".join(filter(None, row)) if row[-1] else "" for row in texts]
    return table.drop(columns=names).assign(question=whole)


def name_of(source: object) -> str:
    """What a message calls a table."""
    return str(source) if isinstance(source, str | os.PathLike) else "The table"


def _file(source: PathLike, wanted: _Wanted) -> Records:
    match (path := Path(source)).suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            return _separated(path, wanted)
        case ".json" | ".jsonl" | ".ndjson":
            return _objects(_json(path, wanted), wanted)
        case ".xlsx":
            return _workbook(path, wanted)
        case ".parquet":
            content = io.BytesIO(read_bytes(path))
            try:
                frame = pd.read_parquet(content)
            except (OSError, ValueError) as error:
                raise InputError(f"{path}: cannot be read as Parquet: {error}") from None
            return _frame(frame, wanted)
    raise InputError(f"{path}: not a table. Save it as one of {', '.join(SUFFIXES)}.")


def _frame(frame: pd.DataFrame, wanted: _Wanted) -> Records:
    flat = frame.reset_index(drop=frame.index.name is None or frame.index.name in frame)
    cells = flat.astype(object).where(flat.notna(), None)
    return _objects(dict(enumerate(cells.to_dict("records"), start=1)), wanted)


def _json(path: Path, wanted: _Wanted) -> dict[int, Any]:
    """The rows of a JSON file, whose list may stand inside an object."""
    values = read_values(path)
    if len(values) == 1 and isinstance(whole := values.get(1), dict):
        lists = [value for value in whole.values() if isinstance(value, list)]
        rows = lists[0] if len(lists) == 1 else whole.get("items")
        if isinstance(rows, list) and ("questions" in whole or wanted.absent(wanted.names(whole))):
            return dict(enumerate(rows, start=1))
    return values


def _objects(items: Mapping[int, Any], wanted: _Wanted) -> Records:
    records: Records = {}
    header: dict[str, None] = {}
    for row, item in items.items():
        if isinstance(item, str) and len(wanted.required) == 1:
            item = {wanted.required[0]: item}
        if not isinstance(item, dict):
            raise InputError(f"{wanted.where}, row {row}: expected an object, not {item!r:.60}.")
        if isinstance(item.get("question"), dict):  # ARC keeps the stem and the choices in it.
            item |= item.pop("question")
        header |= dict.fromkeys(map(str, item))
        records[row] = _record(wanted, row, wanted.names(item), map(_cell, item.values()))
    if records and wanted.absent(wanted.names(header)):
        raise wanted.missing([list(header)])
    return records


def _separated(path: Path, wanted: _Wanted) -> Records:
    text = read_unfenced(path)
    if not text.strip():
        return {}
    tops = {mark: _headed(_split(text, mark, path, top_only=True)) for mark in SEPARATORS}
    widths = {m: len(top[n]) for m, top in tops.items() if (n := wanted.header(top)) is not None}
    plain_list = path.suffix.lower() == ".txt" and len(wanted.required) == 1 and not wanted.given
    if plain_list and max(widths.values(), default=1) == 1:
        lines = _lines(text)
        return _under_header(wanted, lines if widths else {0: [wanted.required[0]], **lines})
    if not widths:
        raise wanted.missing(row for top in tops.values() for row in top.values())
    separator = max(widths, key=widths.__getitem__)
    rows = _split(text, separator, path)
    if widths[separator] == 1:  # with one column, a separator typed in a line is text
        typed = text.split("\n")
        rows = {n: [_cell(typed[n - 1])] if len(row) > 1 else row for n, row in rows.items()}
    return _under_header(wanted, _headed(rows))


def _split(text: str, separator: str, path: Path, top_only: bool = False) -> Rows:
    """Cells by the line on which their row starts. Quoting is checked unless `top_only`."""
    csv.field_size_limit(MAX_FILE_BYTES)
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=not top_only
    )
    rows: Rows = {}
    start = 1
    try:
        for row in reader:
            if cells := _trimmed(_FORMULA_GUARD.sub("", cell) for cell in row):
                rows[start] = cells
            if top_only and len(rows) == HEADER_WITHIN:
                break
            start = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, row {start}: a cell opens with a quotation mark that does not close it. "
            "Put the whole cell in quotation marks, and double those inside."
        ) from None
    return rows


def _headed(rows: Rows) -> Rows:
    """Rows laid out as MMLU's get the header that they lack: question, choices, and a letter."""
    top = list(rows.values())[:HEADER_WITHIN]
    letters = list("ABCDEFGHIJ"[: max(len(top[0]) - 2, 0)]) if top else []
    if len(letters) > 1 and all(len(row) == len(top[0]) and row[-1] in letters for row in top):
        return {0: ["question", *letters, "answer"], **rows}
    return rows


def _workbook(path: Path, wanted: _Wanted) -> Records:
    sheets = dict(_sheets(path))
    tables = [name for name, rows in sheets.items() if wanted.header(rows) is not None]
    if not tables:
        raise wanted.missing(row for rows in sheets.values() for row in rows.values())
    if len(tables) > 1:
        raise InputError(f"{path}: sheets {tables} each hold a table. Keep one.")
    return _under_header(wanted, sheets[tables[0]])


def _sheets(path: Path) -> Iterator[tuple[str, Rows]]:
    import openpyxl

    content = io.BytesIO(read_bytes(path))
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
        if unpacked > MAX_FILE_BYTES:
            raise ValueError(f"it unpacks to over the limit of {MAX_FILE_BYTES:,} bytes")
        for sheet in openpyxl.load_workbook(content, read_only=True, data_only=True):
            sheet.reset_dimensions()  # some programs state a size that is too small
            rows = enumerate(sheet.iter_rows(values_only=True), start=1)
            yield sheet.title, _headed({n: cells for n, row in rows if (cells := _trimmed(row))})
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as a workbook: {error}.") from None


def _under_header(wanted: _Wanted, rows: Rows) -> Records:
    start = wanted.header(rows) or 0
    names = wanted.names(rows[start])
    return {
        n: _record(wanted, n, names, row)
        for n, row in rows.items()
        # A header that stands again, as in joined files, is no row.
        if n > start and (len(row[0]) > 100 or wanted.names(row) != names)
    }


def _record(wanted: _Wanted, row: int, names: list[str], cells: Iterable[str]) -> dict[str, str]:
    record: dict[str, str] = {}
    for position, cell in enumerate(cells):
        if position == len(names):
            raise InputError(
                f"{wanted.where}, row {row}: more cells than the header has columns. "
                "Put quotation marks around text that holds the separator."
            )
        if (name := names[position]) and record.setdefault(name, cell) != cell:
            raise InputError(f"{wanted.where}, row {row}: two columns are named {name!r}.")
    return dict.fromkeys(filter(None, names), "") | record


def _lines(text: str) -> Rows:
    return {n: [cell] for n, line in enumerate(text.split("\n"), 1) if (cell := _cell(line))}


def _trimmed(row: Iterable[object]) -> list[str]:
    cells = [_cell(value) for value in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _cell(value: Any) -> str:
    """Text without the control characters that no page or figure can hold."""
    if isinstance(value, dict) and "text" in value:  # SQuAD's answers and ARC's choices
        return _cell(value["text"])
    if isinstance(value, dict):
        return json.dumps({str(k): _cell(v) for k, v in value.items()}, ensure_ascii=False)
    if pd.api.types.is_list_like(value):
        return json.dumps(list(map(_cell, value)), ensure_ascii=False) if len(value) else ""
    text = "" if value is None else str(value)
    return _CONTROL.sub(lambda found: " " * found[0].isspace(), text).strip()
