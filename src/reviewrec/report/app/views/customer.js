// Customers, and one customer's reviews and recommendations. These need the server.

import { link } from "../address.js";
import { el, fill, theirs } from "../dom.js";
import { count } from "../format.js";
import { productLink, stars } from "../parts/figures.js";
import { addReview } from "../parts/form.js";
import { card, disclosure, empty, fetched, heading, later } from "../parts/layout.js";
import { productPicker } from "../parts/picker.js";
import { quoted } from "../parts/quotes.js";
import { reviewRow } from "../parts/reviews.js";
import { why } from "../parts/why.js";
import { missingView } from "./messages.js";

export function customerList(source, text, first) {
  const row = ({ user, reviews }) =>
    el("li.split", link({ user }, theirs(user)), el("span.muted.nowrap", count(reviews, "review")));
  return fetched(first, (offset) => source.customers(text, offset), row);
}

export async function customersView({ source }) {
  const first = await source.customers("", 0);
  const input = el("input", {
    name: "user",
    required: true,
    maxLength: 1000,
    autocomplete: "off",
    pattern: ".*\\S.*",
  });
  function onsubmit(event) {
    event.preventDefault();
    link({ user: input.value.trim() }).click();
  }
  const body = el(
    "div.narrow.stack",
    heading("Customers", [count(first.total, "known customer")]),
    el(
      "form.card.inline",
      { onsubmit },
      el("label", "Look up a customer, known or new, by id or e-mail address", input),
      el("button", "Open"),
    ),
    card(
      { title: "Most active" },
      first.total ? customerList(source, "", first) : empty("All the reviews are by guests."),
    ),
  );
  return { title: "Customers", section: "customers", body };
}

async function picksCard(context, user) {
  const { source, shop, products } = context;
  const picks = await source.recommend(user);
  const row = ({ item, prediction, reason }) =>
    el(
      "li.pick",
      el("div.split", el("h3", productLink(products, item)), stars(prediction, shop.scale)),
      el("p.muted", theirs(reason)),
      disclosure(".plain", "Why?", () => why(context, user, item)),
    );
  const note = picks.length > 0 && [
    picks[0].fallback && "Nothing is known of this customer, so these are what newcomers pick. ",
    "The stars are the ratings that they are expected to give.",
  ];
  return card(
    { title: "Recommended", note },
    picks.length ? el("ol.rows", picks.map(row)) : empty("No product is left to recommend."),
  );
}

function otherProductCard(context, user) {
  const answer = el("div");
  const picker = productPicker(context.products, "Product", (item) => fill(answer, why(context, user, item)));
  return card(
    {
      title: "Ask about another product",
      note: "See the rating that they are expected to give it, and why it is not in their list.",
      kind: ".other",
    },
    picker,
    answer,
  );
}

export async function customerView(context) {
  const { source, shop, asked: { user } } = context;
  const first = await source.customer(user, 0);
  if (first.guest) {
    return missingView(
      "customer",
      quoted(user),
      " is what shops call anyone without an account, so it is not one person. Guests’ reviews are on each product’s page, where you can also add one.",
    );
  }
  const reviews = first.total
    ? fetched(
      first,
      (offset) => source.customer(user, offset),
      (stored) => reviewRow(context, "product", stored),
    )
    : empty("This customer has written no review.");
  const body = [
    heading(["Customer ", theirs(user)], [count(first.total, "review")]),
    el(
      "div.grid.halves",
      shop.rated > 0 &&
        el("div.stack", later(() => picksCard(context, user)), otherProductCard(context, user)),
      card({ title: "Their reviews, newest first", kind: ".reviews" }, addReview(context, { user }), reviews),
    ),
  ];
  return { title: `Customer ${user}`, section: "customers", body };
}
