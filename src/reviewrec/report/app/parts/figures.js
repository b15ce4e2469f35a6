// Small figures: ratings, links to products, and bars.

import { link } from "../address.js";
import { el, joined, styled, theirs } from "../dom.js";
import { count, number } from "../format.js";

const LARGE_LOSS = 0.05;
/** A smaller loss would be shown as 0.00. */
export const LEAST_LOSS = 0.005;

/** Whether a rating lies at or below the middle of the scale, as that of a critical review does. */
const isLow = (rating, [low, high]) => rating <= (low + high) / 2;

export function stars(rating, scale, text = (value) => value.toFixed(1)) {
  if (rating === null) return null;
  const label = `${text(rating)} out of ${scale[1]}`;
  return el(
    `span.stars${isLow(Number(text(rating)), scale) ? ".low" : ""}`,
    { role: "img", ariaLabel: label },
    el("span", "★"),
    text(rating),
  );
}

export const productLink = (products, item, more = {}) =>
  link({ item, ...more }, theirs(products.get(item)?.name ?? item));

/** A product's name over its brand and number of reviews, with its rating beside them. */
export function productRow({ products, shop }, item) {
  const { brand, reviews = 0, rating = null } = products.get(item) ?? {};
  const facts = joined([brand && theirs(brand), reviews ? count(reviews, "review") : "No reviews yet"]);
  return el(
    "li.split",
    el("div", productLink(products, item), el("p.small.muted", facts)),
    stars(rating, shop.scale),
  );
}

export const bar = (share, kind = "") =>
  el("span.track", styled(el(`span.bar${kind}`), { width: `${100 * (share || 0)}%` }));

/** Counts against and for, as bars that grow away from a middle line. `most` fills one side. */
export function balance({ positive, negative }, most) {
  const label = 0.4 + 0.55 * number(most).length;
  const side = (kind, value) =>
    el(
      `span.${kind}`,
      styled(el(`span.bar.${kind}`), { "--share": value / most || 0, "--label": `${label}em` }),
      el(value ? "span" : "span.muted", number(value)),
    );
  const ariaLabel = `${number(negative)} against, ${number(positive)} for`;
  return el("span.balance", { role: "img", ariaLabel }, side("against", negative), side("for", positive));
}

export const balanceHeading = () =>
  el("span.balance.key", el("span.against", "Against"), el("span.for", "For"));

export const largestSide = (rows) =>
  rows.reduce((most, row) => Math.max(most, row.positive, row.negative), 0);

/** Stars lost to a complaint. Only a large loss is coloured. */
export const loss = (lost) =>
  el(lost?.toFixed(2) >= LARGE_LOSS ? "span.loss" : "span.muted", lost >= LEAST_LOSS ? lost.toFixed(2) : "–");
