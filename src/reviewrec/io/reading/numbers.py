"""This module parses ratings and counts of votes, as people spell them."""

from os.path import commonprefix

import polars as pl

from reviewrec.io.reading.cells import as_text, nulls, on_distinct, strings

_NUMBER = r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?"
_STARS = r"(?:stars?|sterne?n?|étoiles?|estrel+as?|stelle|sterren|bubbles?|points?|%|[★⭐*星分点]\x{fe0f}?)"
_OUT_OF = rf"\s*(?:/|out of|of|von|sur|de|su|van|z|av|из)\s*(?<top>{_NUMBER})"
_VALUE = rf"^(?:rat(?:ed|ing):?\s*)?(?<value>{_NUMBER})[\s-]*{_STARS}?"
_RATINGS = (
    rf"{_VALUE}(?:{_OUT_OF}\s*{_STARS}?)?\.?$",
    rf"{_VALUE}{_OUT_OF}(?:\s*{_STARS}|\s*\n)",  # A title follows.
)
_LABEL = r"[^0-9{]{0,30}?"
_PLAIN_NUMBER = r"[0-9]+(?:[.,][0-9]+)?"
_TOP = r"(?<top>5|10|100)(?:[.,]0)?"
# Many languages put the top of the scale first, as in "5つ星のうち4.0".
_LABELLED = (
    rf"^{_LABEL}(?<value>{_PLAIN_NUMBER})(?:[^0-9.,]{_LABEL}{_TOP})?{_LABEL}(?:$|\n)",
    rf"^{_LABEL}{_TOP}[^0-9.,]{_LABEL}(?<value>{_PLAIN_NUMBER})",
)
# Words in brackets may hold a number, which is the scale's top only at the end of a few, as in "out of 10".
_STARS_THEN_ASIDE = rf"^({_PLAIN_NUMBER}\s*{_STARS})\s*\((?:\D*|(?:\S+ ){{3}}.*|.*[0-9] \pL.*)\)$"
_NUMERALS = {"one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}
_WORDED_SCALES = (
    "terrible|poor|average|very good|excellent",
    "very poor|poor|average|good|excellent",
    "poor|fair|good|very good|excellent",
    "very dissatisfied|dissatisfied|neutral|satisfied|very satisfied",
    "did not like it|it was ok|liked it|really liked it|it was amazing",
    "很差|较差|还行|推荐|力荐",
)
_WORST_TO_BEST = (
    "awful|terrible|very bad|very poor|very unsatisfied|very dissatisfied|péssimo|muy malo|horrible|bad|poor|"
    "unsatisfied|dissatisfied|ruim|malo|médiocre|below average|fair|ok|okay|average|neutral|regular|normal|"
    "moyen|above average|good|satisfied|bom|bueno|bon|very good|great|very satisfied|muito bom|muy bueno|"
    "très bon|ótimo|excellent|excelente|amazing|outstanding"
)
_STEPS = {2: "01", 3: "135", 4: "2345", 5: "12345"}
"""So many of those words stand for these ratings. Of five steps, it is the lowest that goes unused."""
_UNRATED = r"(?i)^\s*not? [a-z ]*(?:rat|review|scor|star|given|provided|specified)[a-z .]*$"
_DRAWN = "★⭐🌟❤*"
_YES = "true|yes|oui|sí|sim|ja|evet|да|是|recommended|👍|thumbs up|fresh"
_NO = "false|no|non|não|nein|hayır|нет|否|not recommended|👎|thumbs down|rotten"
_YES_OR_NO = dict.fromkeys(_YES.split("|"), "1") | dict.fromkeys(_NO.split("|"), "0")
MOODS = {
    r"po[sz](?:[iy]t[iy]e?[fvw]\w{0,3})?|(?:позитив|положитель)\w+|olumlu|正面|好评|긍정": "1",
    r"neu|neu?tra?[le]\w{0,2}|neutro|nötr|нейтраль\w+|中性|中评|중립": "0.5",
    r"neg(?:at[iy]e?[fvw]\w{0,3})?|(?:негатив|отрицатель)\w+|olumsuz|负面|差评|부정": "0",
}
GRADES = {
    letter + sign: f"{min(5, max(1, points + step)):g}/5"
    for letter, points in zip("abcdef", (5, 4, 3, 2, 1, 1), strict=True)
    for sign, step in (("+", 0.3), ("", 0), ("-", -0.3))
}
"""As in grade points, A+ counts no more than A."""


def parse_ratings(column: pl.Series, highest: float | None = None, labelled: bool = True) -> pl.Series:
    """Parse ratings, giving null for a blank and NaN for what cannot be read.

    ``highest`` is the top of the scale, if it is known. If ``labelled``, any words may stand around them.
    """
    if column.dtype.is_integer() or column.dtype == pl.Float64:
        return column.cast(pl.Float64).fill_nan(None)
    if column.dtype == pl.String and (
        numbers := column.cast(pl.Float64, strict=False)
    ).is_finite().sum() == len(column):
        return numbers.alias("value")
    parts = on_distinct(column, lambda cells: _rating_parts(cells, labelled, highest)).struct.unnest()
    value = pl.col("value")
    among_stars = pl.col("yes_or_no") & ((value.max() if highest is None else pl.lit(highest)) > 1)
    parts = parts.with_columns(value=pl.when(among_stars).then(float("nan")).otherwise(value))
    return on_one_scale(parts["value"], parts["top"])


def on_one_scale(ratings: pl.Series, tops: pl.Series) -> pl.Series:
    """Bring ratings to the commonest of their scales. Among ratings out of 5, 8 out of 10 is 4."""
    if (known := tops.drop_nulls()).n_unique() < 2:
        return ratings
    return (ratings * known.mode().min() / tops).fill_null(ratings)


def _rating_parts(cells: pl.Series, labelled: bool, highest: float | None) -> pl.Series:
    words = as_text(cells.str.replace(r"\s*½", ".5").str.replace(_UNRATED, ""))
    text = words.replace(_YES_OR_NO).str.replace("−", "-")
    numbers = text.cast(pl.Float64, strict=False)
    found = pl.DataFrame({"value": numbers, "top": nulls("top", pl.Float64, len(text))})
    if numbers.count() < text.count():
        found = _worded_ratings(_without_marks(text, highest), labelled)
    return found.with_columns(yes_or_no=words.is_in(list(_YES_OR_NO))).to_struct()


def _without_marks(text: pl.Series, highest: float | None) -> pl.Series:
    """Turn moods or letter grades into numbers, if most spellings are such and the scale is theirs."""
    is_grade = text.is_in(list(GRADES))
    names_its_scale = is_grade | text.str.contains("/", literal=True)  # Critics mix "B+" and "3/4".
    if highest in (None, 5) and is_grade.any() and 2 * names_its_scale.sum() > text.count():
        return text.replace(GRADES)
    positive, _, negative = patterns = [f"^(?:{pattern})$" for pattern in MOODS]
    # "Neutral" alone may be a step of a longer scale.
    if highest in (None, 1) and 2 * text.str.contains(f"{positive}|{negative}").sum() >= text.count():
        for pattern, value in zip(patterns, MOODS.values(), strict=True):
            text = text.str.replace(pattern, value)
    return text


def _worded_ratings(text: pl.Series, labelled: bool) -> pl.DataFrame:
    steps = max((scale.split("|") for scale in _WORDED_SCALES), key=lambda steps: text.is_in(steps).sum())
    ranked, known = [word for word in _WORST_TO_BEST.split("|") if word in text], text.is_in(steps).sum()
    is_scale = len(ranked) == 5 or (
        known < text.count() == text.is_in(ranked).sum() and len(ranked) in _STEPS
    )
    if is_scale and (len(ranked) > 2 or _are_opposites(*ranked)):
        text = text.replace(ranked, list(_STEPS[len(ranked)]))
    elif known > max(2, text.count() - 3):  # Fewer words would fit several scales.
        text = text.replace(steps, list("12345"))
    for word, digit in _NUMERALS.items():
        text = text.str.replace(rf"\b{word}(?:\b|_)", digit)
    text = text.str.replace(_STARS_THEN_ASIDE, "${1}")
    # A label is believed if most spellings have one. A lone "about 3" among numbers is a slip.
    unlabelled = text.to_frame("cell").select(pl.any_horizontal(map(pl.col("cell").str.contains, _RATINGS)))
    has_labels = labelled and 2 * unlabelled.to_series().sum() < text.count()
    if has_labels and text.n_unique() > 2:  # What stands before the number in every cell may have digits too.
        label = commonprefix(text.drop_nulls().to_list()).rstrip("0123456789.,")  # noqa: RUF071
        text = text.str.replace(f"^{pl.escape_regex(label.split('{')[0])}([0-9])", "${1}")
    cell, patterns = pl.col("cell"), [*_RATINGS, *_LABELLED * has_labels]
    value, top = (
        pl.coalesce(cell.str.extract_groups(pattern).struct.field(part) for pattern in patterns)
        .str.replace(",", ".")
        .cast(pl.Float64, strict=False)
        for part in ("value", "top")
    )
    is_swapped = (value > top).fill_null(False) & has_labels
    value, top = (pl.when(is_swapped).then(a).otherwise(b) for a, b in ((top, value), (value, top)))
    drawn = pl.when(cell.str.contains(rf"^[{_DRAWN}][{_DRAWN}☆\x{{fe0f}}\s]*$")).then(
        cell.str.count_matches(f"[{_DRAWN}]")
    )
    value = pl.when(cell.is_not_null()).then(pl.coalesce(value, drawn, float("nan")))
    found, value = text.to_frame("cell").select(value=value, top=top), pl.col("value")
    # A page's markup counts tenths of a star, as in "bubble_45".
    in_tenths = (value % 5 == 0).all() & value.is_between(10, 50).all() & pl.col("top").is_null().all()
    return found.with_columns(pl.when(in_tenths).then(value / 10).otherwise(value)) if has_labels else found


def _are_opposites(worse: str, better: str) -> bool:
    order = _WORST_TO_BEST.split("|")
    return order.index(worse) < order.index("fair") < order.index("above average") < order.index(better)


def without_placeholder(ratings: pl.Series, cells: pl.Series) -> pl.Series:
    """Take the only cell that is no rating for a blank, if it recurs and has no digit, as "Unknown" does."""
    if cells.dtype != pl.String or not (is_odd := ratings.is_nan().fill_null(False)).any():
        return ratings
    odd = cells.filter(is_odd)
    is_blank = (
        odd.n_unique() == 1 and 2 < len(odd) < ratings.count() / 2 and not odd.str.contains(r"\d").any()
    )
    return ratings.fill_nan(None) if is_blank else ratings


def parse_counts(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Parse counts, such as "3 people found this helpful", and the totals of pairs, such as "2 of 5"."""
    if column.dtype == pl.List(pl.String) and column.explode().str.contains(r"\D|.{7}").any():
        column = column.list.len()  # It lists the voters.
    if isinstance(column.dtype, pl.List | pl.Array):
        column = column.cast(pl.List(pl.String)).list.join(", ").str.replace(r"^.*$", "[${0}]")
    if column.dtype == pl.String and column.count() and column.str.starts_with("[").all():
        helpful, total = on_distinct(column, _worded_counts).struct.unnest()
        return helpful, total
    counts, totals = _counts(column), nulls("votes", pl.Int32, len(column))
    if column.dtype == pl.String and counts.null_count() > column.null_count():
        first, second = on_distinct(column, _worded_counts).struct.unnest()
        counts, totals = counts.fill_null(first), second.set(counts.is_not_null(), None)
    return counts, totals


def _worded_counts(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace_all(r"""['"]""", "") if cells.str.contains(r"""^\[['"]""").any() else cells
    cells = cells.str.replace_all(r"([0-9]),([0-9]{3} +\pL)", "${1}${2}")  # "1,200 people" is no pair.
    pair = cells.str.extract_groups(r"^\W*([0-9]+)(?:,? +|,|\s*/\s*| (?:out )?of )([0-9]+)\b").struct.unnest()
    first, second = (part.cast(pl.Int32, strict=False) for part in pair)
    if first.count() < cells.count():
        phrase = as_text(cells).str.replace(r"^(one|a|eine|una?|une|uma) (pe[rs])", "1 ${2}")
        phrase = phrase.str.replace("^no(?:body| one) ", "0 ")
        phrase = phrase.str.replace(r"([0-9] \pL[^0-9]*)[,;·|] [0-9].*", "${1}")  # Another count follows.
        alone = phrase.str.extract(r"^(?:\pL+)?[\s(:?]*([0-9][0-9,.]*)(?:[\s)人][^0-9]{0,60})?$")
        first = first.fill_null(_spelled_counts(alone).cast(pl.Int32, strict=False))
    return pl.DataFrame([first, second]).to_struct()


def _counts(column: pl.Series) -> pl.Series:
    if column.null_count() == len(column):
        return nulls(column.name, pl.Int32, len(column))
    if not column.dtype.is_numeric():
        whole = strings(column).cast(pl.Int32, strict=False)
        column = whole if whole.count() == column.count() else on_distinct(column, _spelled_counts)
    counts = column.cast(pl.Int32, strict=False)
    return counts.set((counts < 0).fill_null(False), None)


def _spelled_counts(cells: pl.Series) -> pl.Series:
    # A count is whole, so 1.200 is more than a thousand.
    text = as_text(cells).str.replace(r"[.,]0{1,2}$", "")
    grouped = text.str.extract(r"^[0-9]{1,3}([,.' ][0-9]{3})+$", 0).str.replace_all("[^0-9]", "")
    return grouped.fill_null(text).cast(pl.Float64, strict=False)
