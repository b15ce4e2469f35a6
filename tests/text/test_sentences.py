import polars as pl

from reviewrec.text.sentences import first_sentences


def test_each_text_gives_the_same_number_of_sentences():
    texts = pl.Series(["Great\nIt is 3.5 cm. Why?! Late one.", "", "... 很好。不贵"])
    assert first_sentences(texts, 3).to_list() == [
        "Great",
        "It is 3.5 cm",
        "Why?!",
        "",
        "",
        "",
        "很好",
        "不贵",
        "",
    ]
    assert first_sentences(texts.clear(), 3).is_empty()
