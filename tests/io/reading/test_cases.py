"""Made-up files in the layouts of real exports."""

import json
from datetime import datetime
from pathlib import Path

import pytest

import reviewrec as rr
from reviewrec.data.attributes import attribute_values

REVIEWS, SHOPS = (Path(__file__).parent / "cases" / kind for kind in ("reviews", "shops"))
MEAN = {"reviews": 12, "with_text": 12, "rating_mean": pytest.approx(3.67, abs=0.01)}
USUAL = MEAN | {"dated": 12, "first": "2024-01-13", "last": "2024-12-24"}
THREE = {"reviews": 3, "dated": 3, "with_text": 3}
CASES = {
    "reviews/feedback_flag_as_text.tsv": USUAL | {"text": "verified_reviews"},
    "reviews/headerless_item_text_rating_time.csv": USUAL | {"items": 2},
    "reviews/olist_text.csv": USUAL | {"text": "review_comment_message"},
    "reviews/several_text_columns.tsv": {"text": "benefitsReview + sideEffectsReview + commentsReview"},
    "reviews/helpful.csv": USUAL | {"helpful_votes": 18, "all_votes": 24},
    "reviews/no_user_column.csv": MEAN | {"users": 12, "items": 2},
    "reviews/header_not_found.csv": {"reviews": 12, "text": "Yorumlar", "first": "2022-10-13"},
    "reviews/repeated_header.csv": {"reviews": 12, "rows": 23, "dated": 12},
    "reviews/text_without_ratings.csv": {"with_text": 12, "rated": 0, "items": 2},
    "reviews/sheet_per_branch.xlsx": {"reviews": 12, "items": 2},
    "reviews/steam_keyed_by_id.json": {"reviews": 12, "rating_mean": 0.75, "dated": 12},
    "reviews/amazon_rating_with_title.csv": USUAL,
    "reviews/rating_after_label.csv": MEAN,
    "reviews/stayed_in.csv": {"dated": 12, "first": "2024-01-01", "last": "2024-12-01"},
    "reviews/turkish_months.csv": USUAL,
    "reviews/time_then_variant.csv": USUAL,
    "reviews/relative_dates.csv": MEAN | {"first": "2023-06-15", "last": "2024-06-12", "text": "caption"},
    "reviews/time_month_numbers.csv": MEAN | {"dated": 0},
    "reviews/judgeme_owner_address.csv": USUAL | {"users": 12},
    "reviews/amazon_local_placeholder_names.csv": USUAL | {"users": 12},
    "reviews/masked_names.csv": USUAL | {"users": 12},
    "reviews/na_title.csv": {"reviews": 40, "with_text": 39},
    "shops/trustpilot.csv": THREE | {"users": 3},
    "shops/trustpilot_some_locations.csv": THREE,
    "shops/woo_rest.json": {"rated": 2, "rating_mean": 4.5, "first_time": "2024-01-11T10:00:00Z"},
    "shops/yotpo_api.json": {"reviews": 2},
    "shops/judgeme_api.json": THREE | {"user": "reviewer.id", "alias": "reviewer.email"},
    **{f"shops/{name}": THREE for name in ("play_console.csv", "google_takeout.json", "powerreviews.csv")},
    "shops/booking.csv": THREE | {"rating_mean": 8, "pros": "Positive review", "cons": "Negative review"},
}


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    reviews = rr.read_reviews(REVIEWS.parent / name)
    found = rr.inspect(reviews)
    found |= found["columns"] | {end: str(found[f"{end}_time"])[:10] for end in ("first", "last")}
    found |= {"helpful_votes": reviews.frame["helpful"].sum(), "all_votes": reviews.frame["votes"].sum()}
    assert {key: found[key] for key in CASES[name]} == CASES[name]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        (REVIEWS / "comma_header_semicolon_rows.csv", "the header and the rows have different separators"),
        (REVIEWS / "scale_changes.csv", "goes from 5 to 10 on 2015-02-25.*--scale 1 10"),
        (SHOPS / "shopify_products.csv", "no rating or text"),
        (SHOPS / "shopify_orders.csv", "no rating or text"),
    ],
)
def test_refused_case(path, cause):
    with pytest.raises(rr.DataError, match=cause):
        rr.read_reviews(path)


def test_a_given_scale_takes_changing_ratings_as_they_are():
    assert len(rr.read_reviews(REVIEWS / "scale_changes.csv", scale=(1, 10))) == 40


@pytest.mark.parametrize(
    ("reviews", "items", "orders", "bought", "set_aside"),
    [
        ("reviews_by_sku", None, "shopify_orders", ["K1", "TEE-M"], [4, 5]),
        ("reviews_by_sku", "shopify_products", "shopify_orders", ["K1", "TEE-S"], [4, 5]),
        ("woo_reviews", None, "woo_orders_advanced", ["22", "23"], [4]),
        ("woo_reviews", "woo_products", "woo_orders_advanced", ["22", "23"], [4]),
        ("judgeme", "shopify_products", "shopify_orders", ["7001", "7002"], [4, 5]),
        ("judgeme", "shopify_products_new", "shopify_orders", ["7001", "7002"], [4, 5]),
    ],
)
def test_three_files_join(reviews, items, orders, bought, set_aside):
    reviews, items, orders = (name and SHOPS / f"{name}.csv" for name in (reviews, items, orders))
    found = rr.read_reviews(reviews, items=items, orders=orders)
    assert found.orders.select("user", "item").rows() == [(rr.user_key("ann@example.com"), i) for i in bought]
    account = found.account.orders
    assert [aside.examples[0].line for aside in account.set_aside] == set_aside
    assert (account.kept, len(found.item_names)) == (2, 2 if items else 0)


def test_a_folder_links_later_orders_through_its_catalogue(tmp_path, save):
    rows = "".join(
        f"u{n}@example.com,{7001 + n % 2},{('kettle', 'tee')[n % 2]},{1 + n % 5}\n" for n in range(40)
    )
    path = save("email,product_id,handle,rating\n" + rows)
    rr.Mean().fit(rr.read_reviews(path, items=SHOPS / "shopify_products.csv")).save(tmp_path / "model")
    known = rr.read_reviews(rr.load_reviews(tmp_path / "model"), orders=SHOPS / "shopify_orders.csv")
    assert known.orders["item"].to_list() == ["7001", "7002"]
    assert attribute_values(known, "vendor").to_list() == ["Acme", "Acme"]


def test_all_lines_of_an_order_take_its_first_lines_status_and_buyer():
    orders = {
        "Name": ["#1", "#1", "#2", "#2"],
        "Email": ["ann@example.com", None, "bo@example.com", None],
        "Financial Status": ["paid", None, "voided", None],
        "Created at": ["2024-01-02", None, "2024-01-03", None],
        "Lineitem sku": ["K1", "TEE-S", "K1", "TEE-S"],
    }
    found = rr.read_reviews(SHOPS / "reviews_by_sku.csv", orders=orders).orders
    assert found.rows() == [
        (rr.user_key("ann@example.com"), i, datetime(2024, 1, 2)) for i in ("K1", "TEE-S")
    ]


def test_inspect_accounts_for_order_lines(cli):
    command = "inspect", SHOPS / "reviews_by_sku.csv", "--orders", SHOPS / "shopify_orders.csv"
    assert "4 order lines: 2 kept, 2 set aside" in cli(*command)[1]
    reasons = [aside["reason"] for aside in json.loads(cli(*command, "--json")[1])["orders"]["set_aside"]]
    assert reasons == ["cancelled, failed or voided order", "no item"]
