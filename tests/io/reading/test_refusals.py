"""Bad input gets one message that names the cause."""

import gzip
import io
import json
import random
import zipfile
from datetime import timedelta

import polars as pl
import pytest
import xlsxwriter

from reviewrec.errors import DataError, SettingsError
from reviewrec.io.reading import limits, read_reviews

CSV = "user,item,rating,text\n" + "".join(f"u{n},pot,4,fine\n" for n in range(30))
RECORD = '{"user": "ann", "item": "pot", "rating": 4}'
LINES = "".join(RECORD.replace("ann", f"u{n}") + "\n" for n in range(30))
BOMB = b"0" * (limits.ALWAYS_UNPACKED_BYTES + 1)


def written(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


def zip_bomb(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
        archive.writestr("r.csv", BOMB)


def far_cell(file):
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "user")
        sheet.write("XFD1048576", "x")


def nested(depth):
    return RECORD[:-1] + ', "x": ' + "[" * depth + "]" * depth + "}"


REFUSALS = {
    "empty": (lambda: "", "is empty"),
    "header only": (lambda: "user,item,rating\n", "no rows of data"),
    "no rating": (
        lambda: "user,item,Preis\na,b,5\n",
        "no rating or text column.*--column rating=NAME.*Preis",
    ),
    "products": (lambda: "product_id,brand_name,rating,reviews\np,Acme,4.4,120\n", "list of products"),
    "all spam": (lambda: "user,item,rating,status\na,b,5,spam\n", "spam or unpublished: 1"),
    "binary": (lambda: random.Random(0).randbytes(5000), "binary file"),
    "zeros": (lambda: bytes(5000), "binary file"),
    "web page": (lambda: "<!DOCTYPE html><p>Sign in</p>", "web page"),
    "cut character": (lambda: (CSV + "a,b,5,é é é").encode()[:-1], "cut off"),
    "cut csv": (lambda: CSV + "ann,po", "cut off.*line 32"),
    "cut in quotes": (lambda: CSV + 'ann,pot,4,"It was\nvery', "cut off.*line 32"),
    "cut lines": (lambda: LINES + RECORD[:20], "cut off.*line 31"),
    "cut array": (lambda: f"[{RECORD},\n{RECORD[:20]}", "line 2: the file is cut off"),
    "cut gzip": (lambda: gzip.compress(CSV.encode())[:-20], "cut off"),
    "cut zip": (lambda: written(far_cell)[:-200], "cut off"),
    "cut parquet": (lambda: written(pl.DataFrame({"a": [1]}).write_parquet)[:-20], "cut off"),
    "stray quote": (lambda: CSV + 'a,b,5,"Good" enough\n', "line 32: a quotation mark"),
    "unquoted commas": (lambda: CSV.replace("fine", "fine,thanks"), "line 2: the record is malformed"),
    "bare keys": (lambda: LINES.replace('"', ""), "double quotes"),
    "python code": (lambda: "{'text': str(1), 'rating': 5}\n", "double quotes"),
    "rounded ids": (lambda: "user,item,rating\na,7.12346E+12,5\n", "lost digits"),
    "long csv field": (lambda: CSV + "a,b,5," + "x" * 1_000_001, "line 32: a field is longer"),
    "long json field": (lambda: LINES + RECORD[:-1] + f', "text": "{"y" * 1_000_001}"}}', "line 31: a field"),
    "wide": (lambda: "user,item,rating" + ",x" * 3000, "2,000 columns"),
    "wide json": (lambda: json.dumps(dict.fromkeys(range(3000), 1)), "2,000 columns"),
    "deep line": (lambda: LINES + nested(100_000), "nested deeper"),
    "deep array": (lambda: f"[{nested(100_000)}]", "nested deeper"),
    "just too deep": (lambda: f"[{nested(64)}]", "nested deeper"),
    "gzip bomb": (lambda: gzip.compress(BOMB, 4), "64 MB"),
    "blank lines": (lambda: gzip.compress(CSV.encode() + b"\n" * 10**7), "64 MB"),
    "new keys": (lambda: "\n".join(json.dumps({"user": 1, n: 1}) for n in range(50_000)), "2,000 columns"),
    "empty cells": (lambda: "user,item,rating" + ",x" * 1900 + "\na,b,5" * 50_000, "64 MB"),
    "zip bomb": (lambda: written(zip_bomb), "64 MB"),
    "far cell": (lambda: written(far_cell), "cells"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusal(case, save):
    content, cause = REFUSALS[case]
    with pytest.raises(DataError, match=cause):
        read_reviews(save(content()))


def test_input_at_the_limits_is_read(save):
    assert len(read_reviews(save(nested(63)))) == 1
    assert len(read_reviews(save(CSV + "a,b,5," + "é" * 1_000_000))) == 31


@pytest.mark.parametrize("content", [CSV + "ann,po", CSV + 'ann,pot,4,"It', LINES + RECORD[:20]])
def test_a_cut_file_can_be_read_on_request(content, save):
    reviews = read_reviews(save(content), allow_truncated=True)
    assert (len(reviews), reviews.account.rows) == (30, 31)


@pytest.mark.parametrize(
    ("content", "line"), [(CSV.replace("u4,", "u,4,"), 6), (LINES.replace('u4"', "u4"), 5)]
)
def test_a_lone_malformed_line_is_set_aside_by_number(content, line, save):
    (aside,) = read_reviews(save(content)).account.set_aside
    assert (aside.reason, aside.count, aside.examples[0].line) == ("malformed line", 1, line)


def test_a_wrong_encoding_is_refused(save):
    with pytest.raises(DataError, match="not in the encoding utf-8"):
        read_reviews(save((CSV + "a,b,5,café\n").encode("cp1252")), encoding="utf-8")


def test_a_message_never_shows_an_address(save):
    with pytest.raises(DataError) as refusal:
        read_reviews(save("ann@example.com,pot,good\nbo@example.com,pot,bad\n"))
    assert "example.com" not in str(refusal.value)


@pytest.mark.parametrize("source", ["missing.csv", ".", 5, None, {"user": [1, 2], "item": [1, 2, 3]}])
def test_what_is_no_table(source):
    with pytest.raises(DataError, match="Cannot read"):
        read_reviews(source)


@pytest.mark.parametrize("option", [{"columns": {"person": "a"}}, {"encoding": "klingon"}, {"scale": (5, 1)}])
def test_bad_option(option, save):
    with pytest.raises(SettingsError):
        read_reviews(save(CSV), **option)


def test_a_catalogue_of_other_items_is_refused(save):
    with pytest.raises(DataError, match="same ids as the reviews"):
        read_reviews(save(CSV), items={"id": ["pan"], "name": ["Pan"]})


@pytest.mark.parametrize("content", [CSV, CSV.replace(",", "\t"), LINES, f"[{RECORD},{RECORD}]"])
def test_damage_never_escapes_as_another_error(content, save):
    rng = random.Random(0)
    for _ in range(25):
        damaged = bytearray(content.encode())
        for _ in range(3):
            damaged[rng.randrange(len(damaged))] = rng.choice(b'",\n\t{}[]:\\\0\xff')
        try:
            reviews = read_reviews(save(bytes(damaged[: rng.randrange(2 * len(damaged))])))
        except DataError:
            continue
        assert reviews.account.rows == len(reviews) + sum(aside.count for aside in reviews.account.set_aside)


@pytest.mark.parametrize("role", ["user", "item", "review_id"])
@pytest.mark.parametrize(
    ("ids", "cause"), [([timedelta(1), timedelta(2)], "Duration"), ([b"\xff\xfe", b"a"], "not UTF-8 text")]
)
def test_ids_that_are_neither_text_nor_numbers(role, ids, cause):
    table = pl.DataFrame({"user": ["a", "b"], "item": ["x", "y"], "rating": [5, 4], role: ids})
    with pytest.raises(DataError, match=f"Column '{role}' holds .*{cause}.* An id must be text or a number"):
        read_reviews(table)
