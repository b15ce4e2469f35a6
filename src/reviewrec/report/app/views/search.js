// Search over products' names, topics, what reviews say and, when served, customers.

import { link } from "../address.js";
import { el, joined, theirs } from "../dom.js";
import { count, number } from "../format.js";
import { matchingProducts, wordsOf } from "../matching.js";
import { balance, balanceHeading, largestSide, productLink, productRow } from "../parts/figures.js";
import { card, empty, heading, later, paged, table } from "../parts/layout.js";
import { quoted } from "../parts/quotes.js";
import { customerList } from "./customer.js";

const total = (text) => el("span.muted.total", text);

function namesCard(context) {
  const found = matchingProducts(context.products, context.asked.q);
  if (!found.length) return el("div.unnamed", empty("No product’s name, brand or id has all those words."));
  return card(
    { title: "Products", action: total(count(found.length, "product")), kind: ".names" },
    paged(found, ({ item }) => productRow(context, item), { step: 10, key: "shown" }),
  );
}

async function reviewsCard({ source, products, asked }) {
  const { rows, held, all } = wordsOf(asked.q).length ? await source.search(asked.q) : { rows: [] };
  const [most, reviews] = [largestSide(rows), rows.reduce((sum, row) => sum + row.reviews, 0)];
  const about = ({ item, reviews, quote }) => [
    productLink(products, item),
    el("p.small.muted", joined([count(reviews, "review"), quote && quoted(quote)])),
  ];
  const columns = [["Product", about], [balanceHeading(), (row) => balance(row, most), ".balanced"]];
  const note = held < all &&
    `This file holds ${number(held)} of the ${
      count(all, "review")
    }: the newest of each product. The served page searches them all.`;
  return card(
    {
      title: "Mentioned in reviews",
      action: rows.length > 0 && total(`${count(reviews, "review")} of ${count(rows.length, "product")}`),
      note,
      kind: ".said",
    },
    rows.length ? table(columns, rows, { step: 10, key: "said" }) : empty("No review mentions that."),
  );
}

async function topicLinks({ source, asked }) {
  const sought = wordsOf(asked.q);
  const fits = ({ topic, words }) =>
    wordsOf([topic, ...words].join(" ")).some((word) => sought.includes(word));
  const found = (await source.part("topics")).topics.filter(fits);
  return found.length > 0 &&
    el("p.gist", "Related topics: ", joined(found.map(({ topic }) => link({ topic }, theirs(topic))), ", "));
}

async function customersCard({ source, asked }) {
  const first = await source.customers(asked.q, 0);
  return first.total > 0 &&
    card(
      { title: "Customers", action: total(count(first.total, "customer")), kind: ".customers" },
      customerList(source, asked.q, first),
    );
}

export function searchView(context) {
  const { source, shop, asked } = context;
  const body = [
    heading(["Results for ", quoted(asked.q)]),
    later(() => topicLinks(context)),
    el(
      "div.grid.results",
      el("div.stack", namesCard(context), source.served && later(() => customersCard(context))),
      shop.with_text > 0 && later(() => reviewsCard(context)),
    ),
  ];
  return { title: `Search: ${asked.q}`, body };
}
