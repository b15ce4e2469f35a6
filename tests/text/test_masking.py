import re
import time

import polars as pl
import pytest

import reviewrec as rr
from reviewrec.text.masking import MASK, masked, masked_reviews, masked_with_spans, personal_words
from reviewrec.text.tokens import token_spans

CONTACTS = [
    *("ann.lee+shop@mail.example.org", "ANN_LEE@EXAMPLE.COM", "zoë.o'neil@example.de", "иван@пример.ru"),
    *("ann (at) example (dot) com", "ann[at]example.org", "ann dot lee at gmail dot com", "ann @ gmail.com"),
    *("ann at hotmail.com", "annlee@gmail", "ann at example dot com"),
    *("https://example.com/a_b?c=1&d=2#e", "HTTP://10.0.0.1:8080/x", "www.example.shop", "example.com"),
    *("my-blog.example.co.uk/2020/01/post", "bit.ly/3xYz", "youtu.be/abc", "Example.NET"),
    *("555-010-4477", "(555) 010-4477", "555.010.4477", "555 010 4477", "1-800-555-0199", "2125550198"),
    *("+1 (555) 010-4477", "+44 20 7946 0958", "+44 (0)20 7946 0958", "+4915112345678", "0049 30 1234567"),
    *("020 7946 0958", "07700 900123", "07700900124", "06 12 34 56 78", "06.12.34.56.78", "030/12345678"),
    *("(02) 5550 1234", "0912345678", "0912 345 678", "13812345678", "138-1234-5678", "98765 43210"),
    *("555\u00a0010\u00a04477", "555–010–4477", "555-010-4477/555-010-4478"),
    *("2125550190", "@ann_lee", "@Ann.Lee"),  # the number has an ISBN's check digit
    *("12 Elm Street", "221B Baker St", "129 W 46th St, Apt 4", "Flat 3, 9 Old Mill Lane", "P.O. Box 12"),
    *("44 rue de la Paix", "Lindenstraße 12a", "Berliner Str. 5", "Via dei Conti 3", "Calle Mayor, 5"),
    *("SW1A 1AA", "M5V 3L9"),
]
HARMLESS = [
    *("a 4 Wheel Drive", "5 Star Place", "my 2007 Harley Road King", "on Baker Street", "V8 4WD", "M2 1TB"),
    *("2 lane road", "SM58LC", "UB 12350", "Alexanderplatz 10-15 minutes", "Mr. Clean", "Dr. Jart"),
    *("a Gibson Les Paul", "Thanks Amazon", "Thanks, Acme!", "for my wife Very good", "The manager I met"),
    *("Staff at the front desk", "its name is Acme", "Fine. - Highly Recommended"),
    *("friendly staff near Santa Maria", "service at the Carmen", "helpful staff on Nathan Road"),
    *("Thanks to Kate Somerville", "thank you for Paula's Choice", "a Martin guitar", "rude staff in Jan"),
    *("In the film, Rick is the owner", "ask for Room 12", "good service for my Roland"),
    *("$1,299.99", "1.299,00 €", "$10 000 000", "1 500 000 000", "budget + 150.000.000", "19.99 - 24.99"),
    *("2024-01-31", "01.02.2020", "01-02-2020 12:30", "03/08/2013", "2024-01-31 10:00:00", "20240131"),
    *("I called on 01-02-2020", "called 2024-01-31", "1999-2003", "2006 2007 2008", "1408 (2007)"),
    *(
        "225/75/15",
        "120 x 200 x 30 cm",
        "45-65-85-105",
        "1000-2000Hz",
        "sizes 36 38 40 42 44",
        "168/194/2825",
    ),
    *("WH-1000XM4", "YUA1200901", "099-0502-000", "081-0148-25 25'", "234-9009", "974-001 2008 Jeep"),
    *("part number 555-010-4477", "model 2125550198", "0280158827", "order 112-1234567-1234567"),
    *("ISBN 0-306-40615-2", "0-306-40615-2", "978-0-306-40615-7", "the text, 9780306406157"),
    *("4.5/5", "10000000/10", "version 6.5.4.1122", "019912525297", "phone has 10000-20000 mAh"),
    *("2 @ 9.99", "2@9.99", "sh@t", "f@#$.ing", "good.It works", "seen.De Niro", "nice.and/or"),
    *(
        "e.g. this",
        "U.S./Canada",
        "3.5oz/100ml",
        "2.5in/6cm",
        "8fl.oz/236ml",
        "it.Comes apart",
        "awww.so cute",
    ),
]


def mask(text):
    return masked(pl.Series([text])).item()


@pytest.mark.parametrize("contact", CONTACTS)
def test_a_contact_is_masked_whole_and_nothing_beside_it(contact):
    for around in ("{}", "Great ({}). Yes", "See: {}, or not", "好用，{}。谢谢", '<a href="{}">'):
        assert mask(around.format(contact)) == around.format(MASK)


@pytest.mark.parametrize("text", HARMLESS)
def test_prices_dates_sizes_and_model_numbers_stay(text):
    for around in ("{}", "Good: {}. Yes"):
        assert mask(around.format(text)) == around.format(text)


@pytest.mark.parametrize(
    "text",
    ["Call me at {}.", "WhatsApp: {}", "Tel. {} today", "电话{}", "liên hệ {} nhé", '<a href="tel:{}">'],
)
@pytest.mark.parametrize("number", ["555-0100", "5550104477", "612 34 56 78"])
def test_the_words_before_a_doubtful_number_decide(text, number):
    assert mask(text.format(number)) == text.format(MASK)
    assert MASK not in mask(f"Fits the {number}.")


@pytest.mark.parametrize(
    "text",
    [
        "It broke. Sincerely, [Ann V. Lee]",
        "It broke.\n\nRegards\n[Ann and Bo O'Neil], Leeds",
        "It broke. Thanks, [Zoë McKay].",
        "It broke! -[Ann L.]",
        "My name is [Ann Lee] and it broke",
        "Меня зовут [Анна], и всё сломалось",
        "for my daughter [Emma], who loves it",
        "The manager, [Mr. Lee], came, and a lady named [Rose]",
        "We asked [Maria and Jo] at the front desk. [Tom Steele], the concierge, came",
        "Ask for [Maria]. [Maria] is a gem, and ask for [Zayvette] at the bar",
        "The staff (above all [Ketut, Maria Lee and Anyl]) were kind",
        "[Laura] was so helpful, and we spoke to Mr [Nelson] too",
        "I live at [12 elm street], and it never came",
        "Send it to [9 Mill Rd], Springfield, [IL 62704-1234] please",
        "An [Lindenweg 4, 10115] Berlin",
        "My zip code is [62704].",
    ],
)
def test_names_and_addresses_are_known_by_the_words_around_them(text):
    assert mask(re.sub(r"[][]", "", text)) == re.sub(r"\[.*?]", MASK, text)


@pytest.mark.parametrize(
    ("author", "text"),
    [
        ({"author": "Ann Lee"}, "It broke. [Ann]"),
        ({"author": "ANN LEE"}, "[Ann Lee] here: it broke, Annie"),
        ({"author": "Ann L."}, "They wrote to [Ann] twice"),
        ({"author": "王小明"}, "我是[王小明]，很好用"),
        ({"customer_id": "c7", "reviewer_name": "Zoë Quux"}, "It broke.\n[Zoë] Q."),
        ({"customer_id": "c7", "email": "ann.lee77@example.com"}, "It broke! [Ann Lee]"),
        ({"author": "Will Smith"}, "Good. Will buy again, and will tell friends"),
        ({"author": "Rose Lee"}, "I like the Rose one"),  # as the item is named
        ({"author": "Guitar Man"}, "It fits my Guitar Hero"),
        ({"customer_id": "c7", "reviewer_name": "Amazon Customer"}, "I got it from Amazon today"),
        ({"user": "synthetic-user-1"}, "It is a Synthetic oil"),
    ],
)
def test_an_author_s_own_name_is_masked_where_it_is_used_as_one(author, text):
    typed = re.sub(r"[][]", "", text)
    row = {"product_id": "p1", "product_name": "Rose Oil", "rating": 2, "text": typed}
    frame = rr.read_reviews([author | row]).frame
    assert masked_reviews(frame)["text"].item() == re.sub(r"\[.*?]", MASK, text)
    assert all(word in typed for word in (frame["signed"].item() or "").split())


def test_a_phone_number_among_other_numbers():
    assert "4477" not in mask("Open 555-010-4477 24 hours a day")
    assert "0958" not in mask("10/10 020 7946 0958")


def test_the_given_texts_stay_as_they_are():
    texts = pl.Series("text", ["a@example.com", None, ""])
    assert masked(texts).to_list() == [MASK, None, ""]
    assert texts[0] == "a@example.com"


def test_spans_follow_their_words():
    text = "😀 Ask ann.lee@example.com or 555-010-4477 now"
    shown, spans = masked_with_spans(text, token_spans(text))
    assert shown == mask(text)
    assert [shown[start:end] for start, end in spans] == ["😀", "Ask", *[""] * 4, "or", *[""] * 3, "now"]


def test_a_word_that_is_mostly_used_elsewhere_is_no_contact_word():
    texts = pl.Series(["Mail great.zed@example.com", "A great mug", "great value", "Call 555-0100"])
    assert personal_words(texts) == {"zed", "example", "com", "555", "0100"}


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "a.",
        "a-",
        "a@",
        "1 ",
        "1",
        "(1)",
        "www.",
        "http://.",
        "a dot ",
        "+1 1.1",
        "Ab ",
        "1 Ab St ",
        "Ab",
        "Ann, ",
        ". -",
    ],
)
def test_the_longest_post_takes_no_quadratic_time(unit):
    started = time.process_time()
    mask("@ Via at reception my son Al weg 1 " + unit * (100_000 // len(unit)) + "1")
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    "text",
    ["WhatsApp to order +44 20 7946 0958", "Call to order: (555) 010-4477", "Thanks a lot 555-010-4477"],
)
def test_a_phone_number_is_masked_after_a_word_that_could_name_a_part_number(text):
    assert not any(character.isdigit() for character in masked(pl.Series([text])).item())
