from collections import Counter

import numpy as np
import polars as pl
import pytest

from reviewrec.text import tokens
from reviewrec.text.tokens import tokenize
from reviewrec.text.vocabulary import Vocabulary


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", []),
        ("Don’t buy 'it', it's 2x $5!", ["don't", "buy", "it", "it's", "2x", "$", "5", "!"]),
        ("GRÖSSE Größe cafe\u0301 café", ["grösse", "grösse", "café", "café"]),
        ("Отличный товар", ["отличный", "товар"]),
        ("बहुत अच्छा", ["बहुत", "अच्छा"]),
        ("منتج رائع", ["منتج", "رائع"]),
        ("质量好。iPhone壳", ["质", "量", "好", "iphone", "壳"]),
        ("いいです", ["い", "い", "で", "す"]),
        ("좋은 제품", ["좋은", "제품"]),
        ("ดีมาก", ["ดี", "ม", "า", "ก"]),
        ("ok👍👍 ❤️", ["ok", "👍", "👍", "❤"]),
        ("ＧＯＯＤ\x00ﬁt", ["good", "fit"]),
    ],
)
def test_tokens_in_many_scripts(text, words):
    assert [token.word for token in tokenize(text)] == words


def test_spans_point_into_the_original_text():
    text = "👍 Größe İyi,\n质量 ﬁt"
    assert [text[start:end] for _, start, end in tokenize(text)] == ["👍", "Größe", "İyi", "质", "量", "ﬁt"]


@pytest.mark.parametrize("limit", [None, 3])
def test_the_vocabulary_agrees_with_tokenising_one_text_at_a_time(monkeypatch, limit):
    monkeypatch.setattr(tokens, "_BYTES_AT_ONCE", 200)
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("abAΣ  '质👍\u0301.\n"), rng.integers(0, 30))) for _ in range(300)]
    words = [[token.word for token in tokenize(text)][:limit] for text in texts]
    counts = Counter(word for document in words for word in document)

    vocabulary, learned = Vocabulary.learn(pl.Series(texts), size=12, limit=limit)
    assert [counts[word] for word in vocabulary.words[1:]] == [count for _, count in counts.most_common(12)]
    expected = [[vocabulary.numbers.get(word, 0) for word in document] for document in words]
    restored = Vocabulary.from_array(vocabulary.to_array())
    for found in (learned, restored.encode(pl.Series(texts), limit)):
        assert [
            found.ids[start:end].tolist() for start, end in zip(found.starts, found.ends, strict=True)
        ] == expected
