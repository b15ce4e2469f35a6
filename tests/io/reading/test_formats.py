"""The same reviews, saved in many ways, give the same table."""

import csv
import gzip
import io
import json
import random
import zipfile
from datetime import datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

from reviewrec.io.reading import read_reviews

HEADER = ["user", "item", "rating", "time", "title", "text"]
ROWS = [
    ["007", "10", 4.5, datetime(2024, 1, 31, 14, 5), "Café", 'Good, really "good"; it’s naïve'],
    ["José", "11", 1.0, datetime(2024, 2, 1), "", "two\nlines"],
    ["007", "11", 3.0, datetime(2023, 12, 25, 0, 0, 1), "Fine", 'a 5" screen | £5'],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def as_json(value, **options):
    return json.dumps(value, default=str, **options)


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def workbook(sheets, top=0, left=0, **options):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy hh:mm", **options}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for at, row in enumerate(rows):
                sheet.write_row(top + at, left, row)
    return content.getvalue()


def parquet():
    content = io.BytesIO()
    pl.DataFrame(RECORDS).write_parquet(content)
    return content.getvalue()


CSV = delimited()
LINES = "".join(as_json(record) + "\n" for record in RECORDS)
NUMERIC_ITEMS = [[row[0], int(row[1]), *row[2:]] for row in ROWS]
FILES = {
    "csv": CSV,
    "semicolons": delimited(delimiter=";").replace("4.5", "4,5"),
    "tabs": delimited(delimiter="\t"),
    "bars": delimited(delimiter="|"),
    "all quoted": delimited(quoting=csv.QUOTE_ALL),
    "spaces after commas": delimited(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "windows line ends": CSV.replace("\n", "\r\n"),
    "old mac line ends": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16": delimited(delimiter="\t").encode("utf-16"),
    "windows-1252": CSV.encode("cp1252"),
    "separate accents": CSV.replace("é", "e\u0301"),
    "title": "Reviews, all shops\nDate,2024-03-01\n\n" + CSV,
    "sep line": "sep=;\n" + delimited(delimiter=";"),
    "empty rows": delimited([HEADER, ROWS[0], [], [" "], *ROWS[1:], [""] * 6]),
    "totals row": CSV + "Total,32,8.5,,,\n",
    "shouted header": delimited([[f"{name.upper()} " for name in HEADER], *ROWS]),
    "index column": pd.DataFrame(RECORDS).to_csv(),
    "gzip": gzip.compress(CSV.encode()),
    "zip": zipped({"README.txt": "Read me first.", "a/r.csv": CSV, "__MACOSX/._r.csv": b"\0\5\26\7"}),
    "zip of two": zipped({"1.csv": delimited([HEADER, ROWS[0]]), "2.json": as_json(RECORDS[1:])}),
    "json lines": LINES,
    "json lines from windows": LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "json lines with NaN": LINES.replace('""', "NaN"),
    "json lines with mixed types": LINES.replace('"11"', "11.0", 1).replace("4.5", '"4,5"'),
    "json array": as_json(RECORDS),
    "indented json": as_json(RECORDS, indent=2),
    "json page": as_json({"Limit": 10, "Errors": [], "Results": RECORDS}),
    "json pages": "".join(as_json({"data": {"reviews": [record]}}, indent=1) for record in RECORDS),
    "pandas json": pd.DataFrame(RECORDS).to_json(date_format="iso"),
    "parquet": parquet(),
    "xlsx": workbook([[HEADER, *NUMERIC_ITEMS]]),
    "xlsx from a mac": workbook([[HEADER, *ROWS]], date_1904=True),
    "xlsx with notes": workbook([[["Notes"], ["None yet"]], [], [["Export"], [], HEADER, *ROWS]], 2, 1),
}
TABLES = {
    "polars": pl.DataFrame(RECORDS),
    "lazy": pl.LazyFrame(RECORDS),
    "categories": pl.DataFrame(RECORDS).with_columns(pl.col("user", "title").cast(pl.Categorical)),
    "zoned": pl.DataFrame(RECORDS).with_columns(pl.col("time").dt.convert_time_zone("Asia/Tokyo")),
    "pandas": pd.DataFrame(RECORDS),
    "pandas index": pd.DataFrame(RECORDS).set_index(["user", "item"]),
    "pandas mixed": pd.DataFrame(RECORDS).assign(item=[10, 11.0, "11"], title=["Café", None, "Fine"]),
    "arrow": pa.Table.from_pylist(RECORDS),
    "dicts": RECORDS,
}


@pytest.mark.parametrize("way", FILES)
def test_file_gives_the_reviews_whatever_its_name(way, save):
    assert read_reviews(save(FILES[way], "export.dat")).frame.select(HEADER).to_dicts() == RECORDS


@pytest.mark.parametrize("kind", TABLES)
def test_table_gives_the_reviews(kind):
    assert read_reviews(TABLES[kind]).frame.select(HEADER).to_dicts() == RECORDS


def test_the_callers_table_is_left_alone():
    columns = {"user": ["Anonymous"], "item": ["a"], "rating": [5], "text": [" a<br>b "]}
    table = pl.DataFrame(columns)
    reviews = read_reviews(table)
    assert table.to_dict(as_series=False) == columns
    assert read_reviews(reviews) is reviews


def test_several_files_may_differ_in_format_and_overlap(save):
    reviews = read_reviews([save(delimited([HEADER, *ROWS[:2]])), str(save(LINES, "more.json"))])
    assert reviews.frame.select(HEADER).to_dicts() == RECORDS
    assert (reviews.account.rows, [aside.count for aside in reviews.account.set_aside]) == (5, [2])


def test_skipped_members_are_reported(save):
    account = read_reviews(save(zipped({"r.csv": CSV, "films.csv": "movieId,title\n1,Up\n"}))).account
    assert len(account.skipped) == 1
    assert "films.csv" in account.skipped[0]


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_awkward_text_written_by_polars_comes_back_with_its_line_numbers(separator, save):
    rng = random.Random(0)
    texts = ["a" + "".join(rng.choices('ab,;"\n\t |é👍', k=rng.randrange(9))) + "z" for _ in range(6000)]
    table = pl.DataFrame({"user": range(1, 6001), "item": "x", "rating": [3] * 5999 + [55], "text": texts})
    content = table.write_csv(separator=separator)
    reviews = read_reviews(save(content))
    assert reviews.frame["text"].to_list() == texts[:-1]
    line = content[: content.index(f"\n6000{separator}x")].count("\n") + 2
    assert [place.line for place in reviews.account.set_aside[0].examples] == [line]


def test_quotes_in_an_unquoted_tsv_merge_no_rows(save):
    texts = ['"Wow', "plain", 'it is 5"', '"Good" enough']
    content = "user\titem\trating\ttext\n" + "".join(f"u{n}\ti\t5\t{text}\n" for n, text in enumerate(texts))
    assert read_reviews(save(content)).frame["text"].to_list() == texts


@pytest.mark.parametrize(
    "text", ["👍👍!!!?? ★ ½ ¿¡", "Ã© itâ€™s", "概疥长捌ウエザ", "ÀÉÎÕÜ àéîõü ×÷§¶", "ẞxЖxλx" * 30]
)
def test_odd_utf8_is_not_taken_for_another_encoding(text, save):
    assert read_reviews(save(f"user,item,rating,text\na,b,5,{text}\n")).frame["text"].to_list() == [text]


@pytest.mark.parametrize(("encoding", "named"), [("cp1251", None), ("koi8-r", "koi8-r")])
def test_other_encodings_are_detected_or_named(encoding, named, save):
    path = save("user,item,rating,text\na,b,5,Отличный товар\n".encode(encoding))
    assert read_reviews(path, encoding=named).frame["text"].to_list() == ["Отличный товар"]


def test_a_key_that_first_appears_late_is_read(save):
    lines = [{"user": f"u{n}", "item": "a", "rating": 5} for n in range(3000)]
    lines[-1] |= {"text": "late", "votes": {"useful": 3}}
    frame = read_reviews(save("\n".join(map(json.dumps, lines)))).frame
    assert frame.select("text", "helpful").row(-1) == ("late", 3)


def test_unused_json_keys_may_change_type(save):
    extras = [True, 12345678901234567890, [1, "a"], {"a": [{}]}, "x", None, {}, {"a": 1}]
    lines = [{"user": f"u{n}", "item": "a", "rating": 5, "extra": extra} for n, extra in enumerate(extras)]
    assert len(read_reviews(save("\n".join(map(json.dumps, lines))))) == len(extras)


def test_an_unpacked_file_moves_to_disk_when_it_grows(save, monkeypatch):
    monkeypatch.setattr("reviewrec.data.memory_mapping.LARGE", 2**19)
    lines = "".join(f"u{n},kettle,{1 + n % 5},{'boils fast ' * 40}{n}\n" for n in range(1000))
    reviews = read_reviews(save(gzip.compress(f"user,item,rating,text\n{lines}".encode()), "r.csv.gz"))
    assert reviews.frame["user"].to_list() == [f"u{n}" for n in range(1000)]
