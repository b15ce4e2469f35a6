"""Tell whether a column's numbers go with the praise and blame in the texts, as only a verdict does."""

import math
import re

import polars as pl

from reviewrec.io.reading.numbers import parse_ratings
from reviewrec.io.reading.profiles import Profile, spread

# These start a word. They need only give the drift of many texts, and not the sense of each.
_PRAISE = """great good best lov amaz awesom excel perfe[ck]t perfeit wonderf fantast nice delici friendl
    recomm?[ea]nd happy beautif super enjoy favou?rit buen bo[mna]\\b [oó]tim ador encant gost genia g[ée]nial
    parfait gut toll prima goed bagus mantap puas enak güzel harika iyi tốt ngon đẹp хорош отличн прекрасн
    рекоменд супер ممتاز جميل رائع جيد"""
_BLAME = """bad worst wors poor terrib horrib aw?ful disappoint wast broke rude dirty boring useless slow hate
    refund mal[oa]?\\b p[ée]s+im ruim d[ée]cep déçu mauvais nul\\b schlecht enttäusch slecht buruk jelek
    kecewa kötü berbat tệ плох ужасн сломал разочаров سيء سيئ"""
_UNSPACED_PRAISE = "好 不错 喜欢 满意 推荐 漂亮 良 美味 最高 満足 좋 최고 재밌 재미있 추천 감동 만족"
_UNSPACED_BLAME = "差 失望 垃圾 难吃 慢 悪 残念 별로 최악 실망 아깝 쓰레기 지루 재미없"
_NOT = r"(?:\b(?:not|no|never|não|nicht|pas|niet|tidak|kurang|không|не)|n['’]t) (?:\w+ )?|[不没안] ?"
_ROWS, _CHARACTERS, _ENOUGH_TONES = 500, 600, 30
_LEAST_CORRELATION, _LEAST_T = 0.2, 2.8


def _any_of(starts: str, anywhere: str) -> str:
    return rf"(?:\b(?:{'|'.join(starts.split())})|{'|'.join(anywhere.split())})"


def tones(text: Profile) -> pl.Series:
    """Give 1 for each sampled text that mostly praises, -1 for one that mostly blames, and else null."""
    good = re.compile(f"({_NOT})?{_any_of(_PRAISE, _UNSPACED_PRAISE)}")
    bad, signs = re.compile(_any_of(_BLAME, _UNSPACED_BLAME)), []
    for cell in spread(text.column, _ROWS):
        words = str(cell)[:_CHARACTERS].lower()
        balance = sum(-1 if denial else 1 for denial in good.findall(words)) - len(bad.findall(words))
        signs.append(math.copysign(1, balance) if balance else None)
    return pl.Series("tone", signs, pl.Float64)


def agreement(content: Profile, tone: pl.Series) -> float:
    """Give the correlation of a column's numbers with the tones, or 0 if it is slight or may be chance."""
    r, count = _correlation(content, tone)
    is_sure = count > 4 and r * r * (count - 2) >= _LEAST_T**2 * (1 - r * r)
    return r if is_sure and abs(r) >= _LEAST_CORRELATION else 0


def may_agree(content: Profile, tone: pl.Series) -> bool:
    """Tell whether the texts leave it open, as where they are few, or in a language that is not known."""
    r, count = _correlation(content, tone)
    return count < _ENOUGH_TONES and r >= 0


def _correlation(content: Profile, tone: pl.Series) -> tuple[float, int]:
    values = parse_ratings(spread(content.column, _ROWS)).fill_nan(None)
    both = pl.DataFrame({"value": values, "tone": tone}).drop_nulls()
    return both.select(pl.corr("value", "tone").fill_nan(0)).item() or 0, both.height
