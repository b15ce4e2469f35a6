// Every product, or those of one brand.

import { el, theirs } from "../dom.js";
import { count, number } from "../format.js";
import { productLink, stars } from "../parts/figures.js";
import { choices, empty, heading, table } from "../parts/layout.js";
import { ordered } from "../parts/topics.js";

const alphabetically = new Intl.Collator("en", { numeric: true }).compare;
export const byRating = (sign) => (a, b) =>
  (a.rating === null) - (b.rating === null) || sign * (a.rating - b.rating) || b.reviews - a.reviews;
const PRODUCT_ORDERS = {
  reviews: ["Most reviews", (a, b) => b.reviews - a.reviews],
  lowest: ["Rated lowest", byRating(1)],
  highest: ["Rated highest", byRating(-1)],
  name: ["Name", (a, b) => alphabetically(a.name, b.name)],
};
const LEAST_REVIEWS = [0, 1, 5, 10, 50].map((
  least,
) => [`${least}`, least ? `${least} or more` : "Any number"]);

export async function productsView({ source, shop, products }) {
  const [all, counts] = [[...products.values()], await source.part("counts")];
  const brands = [...new Set(all.map(({ brand }) => brand))].filter(Boolean).sort(alphabetically);
  function chiefComplaint({ item }) {
    // One person's remark is no product's main complaint.
    const [topic] = ordered((counts.products.get(item) ?? []).filter(({ negative }) => negative > 1), "lost");
    return topic && [theirs(topic.topic), " ", el("span.muted", `(${number(topic.negative)})`)];
  }
  const columns = [
    [
      "Product",
      ({ item, brand }) => [productLink(products, item), brand && el("p.small.muted", theirs(brand))],
    ],
    shop.with_text > 0 && ["Main complaint", chiefComplaint, ".wide"],
    ["Reviews", ({ reviews }) => number(reviews), ".number"],
    shop.rated > 0 && ["Rating", ({ rating }) => stars(rating, shop.scale), ".number"],
  ];
  function list({ order, least, brand }) {
    const chosen = all.filter((product) => product.reviews >= least && (!brand || product.brand === brand));
    return chosen.length
      ? table(columns, chosen.sort(PRODUCT_ORDERS[order][1]), { step: 25, key: "shown" })
      : empty("No product fits these choices.");
  }
  const controls = {
    order: ["Order", Object.entries(PRODUCT_ORDERS).map(([value, [label]]) => [value, label])],
    least: ["Reviews", LEAST_REVIEWS],
    brand: brands.length > 0 && ["Brand", [["", "All"], ...brands.map((brand) => [brand, brand])]],
  };
  const facts = [
    count(all.length, "product"),
    shop.products < all.length && `${number(shop.products)} with reviews`,
  ];
  return {
    title: "Products",
    section: "products",
    body: el("div.narrow", heading("Products", facts), el("div.card", choices(controls, list, "shown"))),
  };
}
