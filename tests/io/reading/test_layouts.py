"""Made-up rows in each known layout, and the real samples where they are at hand."""

import gzip
import json
import subprocess
import sys
from datetime import datetime

import pytest

from reviewrec.data.ids import user_key
from reviewrec.io.reading import inspect, read_reviews

ANN = user_key("ann@example.com")
# Each holds one review to keep, of 4 stars on 31 January 2024, and then any rows to set aside.
LAYOUTS = {
    "amazon us": (
        "customer_id\treview_id\tproduct_id\tproduct_parent\tproduct_title\tstar_rating\thelpful_votes\t"
        "total_votes\treview_headline\treview_body\treview_date\n"
        '7\tR1\tB1\t9\tKettle\t4\t2\t3\tFour Stars\t"Hot"\t2024-01-31',
        {"user": "7", "item": "B1", "title": "", "text": '"Hot"', "helpful": 2, "votes": 3},
    ),
    "amazon 2018": (
        '{"overall": 4.0, "reviewTime": "01 31, 2024", "reviewerID": "A1", "asin": "000100039X", '
        '"reviewerName": "Ann", "vote": "1,200", "style": {"Size:": "L"}}',
        {"user": "A1", "item": "000100039X", "helpful": 1200},
    ),
    "amazon 2014 ratings": ("A2IBPI20UZIR0X,0000000116,4.0,1706659200", {"item": "0000000116"}),
    "amazon 2018 ratings": ("0000000116,A2IBPI20UZIR0X,4.0,1706659200", {"item": "0000000116"}),
    "movielens dat": ("1::20::4::1706659200", {"user": "1", "item": "20"}),
    "fine food": (
        "Id,ProductId,UserId,ProfileName,HelpfulnessNumerator,HelpfulnessDenominator,Score,Time,Summary,Text\n"
        "1,B1,A1,ann,2,3,4,1706659200,Hot,Boils",
        {"user": "A1", "item": "B1", "title": "Hot", "text": "Boils", "helpful": 2, "votes": 3},
    ),
    "goodreads": (
        '{"user_id": "a", "book_id": "5", "rating": 4, "review_text": "Long", "read_at": "", "n_votes": 2, '
        '"date_added": "Tue Jan 30 17:00:00 -0700 2024"}\n'
        '{"user_id": "b", "book_id": "5", "rating": 0, "review_text": "", "date_added": ""}',
        {"user": "a", "item": "5", "text": "Long", "helpful": 2},
    ),
    "goodreads spoilers": (
        '{"user_id": "a", "timestamp": "2024-01-31", "rating": 4, "book_id": "5", '
        '"review_sentences": [[0, "Long."], [1, "He \\"dies\\"."]]}',
        {"text": 'Long. He "dies".'},
    ),
    "food.com": (
        "user_id,recipe_id,date,rating,review\n1,2,2024/1/31,4,It&#039;s\n2,2,,0,",
        {"text": "It's"},
    ),
    "datafiniti": (
        "id,name,asins,reviews.date,reviews.dateAdded,reviews.id,reviews.numHelpful,reviews.rating,"
        "reviews.text,reviews.title,reviews.username\n"
        "AV1,Kettle,B1,2024-01-31T00:00:00.000Z,2025-01-01T00:00:00Z,9,2,4,Boils,Hot,ann",
        {"user": "ann", "item": "AV1", "title": "Hot", "text": "Boils", "helpful": 2},
    ),
    "datafiniti hotels": (
        "address,name,reviews.date,reviews.rating,reviews.text,reviews.username\n"
        "1 High St,Inn,2024-01-31T00:00:00Z,4,Clean,ann\n"
        "1 High St,Inn,,9.6,Nice,bo\n1 High St,Inn,,0,xxxxxx,cy",
        {"item": "Inn, 1 High St"},
    ),
    "sephora": (
        ",author_id,rating,helpfulness,total_feedback_count,total_pos_feedback_count,submission_time,"
        "review_text,product_id,product_name\n0,7,4,0.67,3,2,2024-01-31,Soft,P1,Cream",
        {"user": "7", "item": "P1", "helpful": 2, "votes": 3},
    ),
    "recbole": (
        "user_id:token\tbusiness_id:token\tstars:float\tdate:float\n1\t2\t4\t1706659200",
        {"item": "2"},
    ),
    "google play": (
        "reviewId,userName,content,score,thumbsUpCount,at,replyContent\n"
        "r,Ann,Slow,4,2,2024-01-31 00:00:00,Sorry",
        {"user": "Ann", "item": "all", "text": "Slow", "helpful": 2},
    ),
    "judge.me": (
        "title,body,rating,review_date,curated,reviewer_name,reviewer_email,product_id,product_handle,reply\n"
        "Hot,Boils,4,2024-01-31 00:00:00 UTC,ok,Ann,Ann@Example.com,1,kettle,Thanks\n"
        ",Buy pills,5,,spam,Bo,bo@example.com,1,kettle,\n,Nice shop,5,,ok,Cy,cy@example.com,,,",
        {"user": ANN, "item": "1", "text": "Boils"},
    ),
    "yotpo": (
        "Review ID,Review Creation Date,Review Status,Review Score,Review Content,Reviewer Email,Product ID,"
        "Comment Content\n1,2024-01-31,Published,4,Boils,ann@example.com,1,Thanks\n"
        "2,,Rejected,1,Bad,bo@example.com,1,\n3,,Published,5,Shop,cy@example.com,yotpo_site_reviews,",
        {"user": ANN, "text": "Boils"},
    ),
    "woocommerce": (
        "comment_ID,comment_post_ID,product_SKU,comment_author,comment_author_email,comment_date,"
        "comment_date_gmt,comment_content,comment_approved,comment_parent,user_id,rating\n"
        "1,5,K,Ann,ann@example.com,1/31/2024 2:00,1/31/2024 0:00,Boils,1,0,0,4\n"
        "2,5,K,Shop,shop@example.com,,,Thanks,1,1,1,\n3,5,K,Bo,bo@example.com,,,Held,0,0,0,5",
        {"user": ANN, "item": "5", "text": "Boils"},
    ),
    "okendo": (
        "name,body,handle,productId,rating,sku,dateCreated,email\n"
        "Ann,Boils,kettle,,4,,2024-01-31,ann@example.com",
        {"user": ANN, "item": "kettle"},
    ),
    "okendo api": (
        '{"reviews": [{"productId": "shopify-1", "rating": 4, "body": "Boils", "dateCreated": "2024-01-31", '
        '"reviewer": {"name": "Ann"}}]}',
        {"user": "Ann", "item": "shopify-1"},
    ),
    "loox": (
        "id,status,rating,email,nickname,review,date,productId,handle\n"
        "x,Active,4,ann@example.com,Ann,Boils,2024-01-31T00:00:00.000Z,1,kettle\n"
        "y,Pending,4,bo@example.com,Bo,Hm,,1,kettle",
        {"user": ANN, "item": "1", "text": "Boils"},
    ),
    "stamped": (
        "product_id,productTitle,rating,author,email,body,created_at,published\n"
        "1,Kettle,4,Ann,ann@example.com,Boils,2024-01-31,TRUE\n1,Kettle,4,Bo,bo@example.com,Hm,,FALSE",
        {"user": ANN, "item": "1"},
    ),
    "shopify": (
        "product_handle,state,rating,title,author,email,body,reply,created_at\n"
        "kettle,published,4,Hot,Ann,ann@example.com,Boils,Thanks,2024-01-31 01:00:00 +0100\n"
        "kettle,unpublished,4,,Bo,bo@example.com,Hm,,",
        {"user": ANN, "item": "kettle"},
    ),
    "trustpilot": (
        "Review Id,Review Created (UTC),Review Username,Review Title,Review Content,Review Stars,"
        "Location Name\n"
        "r,2024-01-31,Ann,Quick,Came early,4,",
        {"user": "Ann", "item": "all", "text": "Came early"},
    ),
    "trustpilot products": (
        "review_id,stars,product_name,product_sku,content,consumer_name,created_at\n"
        "r,4,Kettle,K,Ok,Ann,2024-01-31",
        {"user": "Ann", "item": "K"},
    ),
    "bazaarvoice": (
        '{"TotalResults": 1, "Results": [{"Id": "r", "ProductId": "p", "AuthorId": "a", '
        '"UserNickname": "Ann", '
        '"Rating": 4, "RatingRange": 5, "ReviewText": null, "ModerationStatus": "APPROVED", '
        '"SubmissionTime": "2024-01-31T00:00:00.000+00:00", "TotalPositiveFeedbackCount": 2}]}',
        {"user": "a", "item": "p", "text": "", "helpful": 2},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout, save):
    content, expected = LAYOUTS[layout]
    expected = {"rating": 4, "time": datetime(2024, 1, 31)} | expected
    reviews = read_reviews(save(content + "\n"))
    assert reviews.frame.select(*expected).to_dicts() == [expected]
    assert reviews.account.rows == 1 + sum(aside.count for aside in reviews.account.set_aside)


def test_columns_can_be_named_numbered_or_switched_off(save):
    path = save("Wer,Was,user,Note,status\nann,pot,9,4,pending\n")
    reviews = read_reviews(path, columns={"user": "wer", "item": "2", "rating": "Note", "status": None})
    assert reviews.frame.select("user", "item", "rating").rows() == [("ann", "pot", 4)]


def test_a_time_of_day_and_a_lone_count_of_votes(save):
    reviews = read_reviews(
        save("user,item,rating,date,time,votes,status\na,b,5,2024-01-31,14:05,3,not spam\n")
    )
    assert reviews.frame.select("time", "helpful", "votes").rows() == [(datetime(2024, 1, 31), 3, None)]


def test_an_item_known_only_by_its_handle_gets_its_id(save):
    path = save("user,productId,handle,rating\na,1,pot,5\nb,,pot,4\nc,,pan,3\n")
    assert read_reviews(path).frame["item"].to_list() == ["1", "1", "pan"]


def test_names_come_from_the_catalogue_before_the_reviews(save):
    reviews = save("user,sku,product_name,rating\na,01,Old pot,5\na,02,Pan,4\na,03,,4\n")
    catalogue = save("product_id;SKU;Title\n7;01;Pot <b>&</b> lid\n8;09;Unsold\n", "items.csv")
    names = dict(read_reviews(reviews, items=catalogue).item_names.rows())
    assert names == {"01": "Pot & lid", "02": "Pan", "09": "Unsold"}


@pytest.mark.parametrize(
    ("name", "rows", "roles"),
    [
        ("samples/amazon2018_fashion.json.gz", 3176, "reviewerID asin overall unixReviewTime reviewText"),
        ("samples/amazon2023_patio_array.jsonl", 100, "user_id parent_asin rating timestamp text"),
        (
            "samples/amazon_us_mobile_electronics.tsv",
            85,
            "customer_id product_id star_rating review_date review_body",
        ),
        ("samples/yelp_review.json", 60, "user_id business_id stars date text"),
        ("samples/sephora_scraped_no_time.csv", 100, "reviewer_username product_id rating - review_text"),
        ("samples/google_play_no_user.csv", 100, "- app score at content"),
        ("samples/recbole_ml-100k.inter", 300, "user_id:token item_id:token rating:float timestamp:float -"),
        ("samples/movielens_100k_headerless", 200, "1 2 3 4 -"),
        ("data/instruments.json.gz", 10261, "reviewerID asin overall unixReviewTime reviewText"),
        ("data/films_longtail.parquet", 64005, "username movie rating date review"),
    ],
)
def test_real_file(name, rows, roles, shared_file):
    found = inspect(shared_file(name))
    assert [
        found["columns"].get(role, "-") for role in ("user", "item", "rating", "time", "text")
    ] == roles.split()
    assert found["rows"] == rows
    assert [aside["reason"] for aside in found["set_aside"]] in ([], ["repeat of another row"])
    assert found["reviews"] + sum(aside["count"] for aside in found["set_aside"]) == rows
    assert found["dated"] == (found["reviews"] if "time" in found["columns"] else 0)


def test_real_file_agrees_with_the_json_module(shared_file):
    path = shared_file("data/instruments.json.gz")
    with gzip.open(path) as file:
        records = list(map(json.loads, file))
    expected = [(r["reviewerID"], r["asin"], r["overall"], *r["helpful"]) for r in records]
    assert read_reviews(path).frame.select("user", "item", "rating", "helpful", "votes").rows() == expected


def test_reading_imports_no_heavy_library(save):
    code = "import sys, reviewrec.io.reading as r; r.inspect(sys.argv[1]); print(*sys.modules)"
    path = save("user,item,rating\na,b,5\n")
    modules = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, check=True)
    assert not {"torch", "numba", "pandas", "pyarrow", "fastexcel"} & set(modules.stdout.split())
