// The data, and how far the model can be trusted, in an owner's words.

import { button, el } from "../dom.js";
import { count, days, number, percent, shortNumber } from "../format.js";
import { bar } from "../parts/figures.js";
import { card, heading } from "../parts/layout.js";

const HELD_OUT = { time: "the newest", random: "a random", given: "a given" };
const BASELINES = {
  bias: "Going by each customer’s and product’s average",
  mean: "Always guessing the shop’s average",
};
const GLOSSARY = [
  [
    "Topics",
    "Each part of a review is given a topic, and counted for or against it. The reading is automatic and makes mistakes, so read the quotations before you act on a small count.",
  ],
  [
    "Stars lost",
    "It is the share of reviews that make a complaint, times how much lower they rate the product, allowing for their other complaints. It shows what goes with low ratings, and does not prove the cause.",
  ],
  [
    "Alerts",
    "A product is compared with its own earlier reviews, and a change must be too large for chance. A safety alert needs only one report. An alert is new if it arose, or had another report, in the reviews’ last week.",
  ],
  [
    "Quotations",
    "Reviews of gifted products count, but are not quoted. E-mail addresses, phone numbers and links appear as •••.",
  ],
];

function factsCard(shop) {
  const facts = [
    ["Reviews", shop.reviews],
    ["With a rating", shop.rated],
    ["With text", shop.with_text],
    ["With a date", shop.dated],
    ["By guests", shop.by_guests],
    ["Copies and repeats, counted once", shop.copies],
    ["Products with reviews", shop.products],
    ["Known customers", shop.customers],
  ];
  return card(
    { title: "What was read" },
    el("dl.facts", facts.map(([label, value]) => el("div", el("dt", label), el("dd", number(value))))),
  );
}

function histogramCard({ histogram, rated }) {
  const most = Math.max(...histogram.map((each) => each.count));
  const row = ({ low, high, count }) =>
    el(
      "li",
      el("span.nowrap", `★ ${shortNumber(low)}${high > low ? ` to ${shortNumber(high)}` : ""}`),
      bar(count / most),
      el("span.number", number(count)),
      el("span.number.muted", percent(count / rated)),
    );
  return rated > 0 &&
    card({ title: "Reviews by rating" }, el("ul.histogram", histogram.toReversed().map(row)));
}

function accuracyCard({ accuracy, model }) {
  if (!accuracy) return null;
  const { split, reviews, mae, rmse, baselines, causal } = accuracy;
  const errors = [
    [`This model (${model})`, rmse],
    ...Object.entries(baselines).map(([name, error]) => [BASELINES[name], error]),
  ];
  const most = Math.max(...errors.map(([, error]) => error));
  const gain = 1 - rmse / baselines.mean;
  return card(
    { title: "How well ratings are predicted", kind: ".accuracy" },
    el(
      "p",
      `The model was asked to predict ${HELD_OUT[split]} ${
        count(reviews, "rating")
      } before it had seen them. It missed by `,
      el("strong", `${mae.toFixed(2)} stars`),
      " on average.",
      Number.isFinite(gain) &&
        ` Its error is ${percent(Math.abs(gain))} ${
          gain >= 0 ? "smaller" : "larger"
        } than that of always guessing the shop’s average.`,
      rmse >= baselines.bias && " It did no better than going by each customer’s and product’s average.",
    ),
    el("h3.label", "Error in stars, with large misses counting more (RMSE)"),
    el(
      "ul.errors",
      errors.map(([label, error], at) =>
        el(
          "li",
          el("div.split", el("span", label), el("span", error.toFixed(3))),
          bar(error / most, at ? "" : ".for"),
        )
      ),
    ),
    !causal &&
      el(
        "p.notice.bad",
        "This model reads the review whose rating it predicts, so the comparison is not fair.",
      ),
    el(
      "p.note",
      "The same ratings decided when to stop training, so the figures may flatter the model. ",
      el("code", "reviewrec evaluate"),
      " gives an independent test.",
    ),
  );
}

export function dataView({ source, shop }) {
  function signOut() {
    source.signOut();
    location.reload();
  }
  const facts = [
    shop.first_time && `Reviews from ${days(shop.first_time, shop.last_time)}`,
    "Made by reviewrec",
  ];
  const glossary = el("dl.glossary", GLOSSARY.map(([term, meaning]) => [el("dt", term), el("dd", meaning)]));
  const body = [
    heading(
      "Data and accuracy",
      facts,
      source.served && source.hasToken() && button(".quiet", "Sign out", signOut),
    ),
    el(
      "div.grid.halves",
      el("div.stack", factsCard(shop), histogramCard(shop)),
      el("div.stack", accuracyCard(shop), card({ title: "How to read these pages" }, glossary)),
    ),
  ];
  return { title: "Data and accuracy", section: "data", body };
}
