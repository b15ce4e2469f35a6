// Why a customer is expected to give a product a rating, and why it is in their list or not.

import { el, theirs } from "../dom.js";
import { day, percent, roundedParts, shortNumber, signed } from "../format.js";
import { productLink } from "./figures.js";
import { later } from "./layout.js";
import { review } from "./quotes.js";

const PARTS = {
  typical: "A typical rating",
  user: "How this customer rates",
  item: "How this product is rated",
  match: "How well the two match",
  catalogue: "Products like it",
  limit: "The end of the scale",
};

function sum({ parts, prediction }) {
  const rounded = roundedParts(Object.values(parts), prediction);
  const term = (label, value) => el("div", el("dt", label), el("dd", value));
  return el(
    "dl.facts.sum",
    Object.keys(parts).map((name, at) =>
      term(PARTS[name] ?? name, name === "typical" ? rounded[at].toFixed(2) : signed(rounded[at]))
    ),
    term("Expected rating", prediction.toFixed(2)),
  );
}

function marks(highlights) {
  return highlights.map(({ start, end, effect, attention }) => ({
    start,
    end,
    kind: effect > 0 ? "for" : "against",
    title: `${effect > 0 ? "Raises" : "Lowers"} the expected rating${
      attention ? `, and draws ${percent(attention)} of the attention` : ""
    }`,
  }));
}

function influence({ shop, products }, side, given) {
  const { effect, attention, highlights, title_highlights } = given;
  const size = Math.abs(effect) < 0.005 ? "less than 0.01" : Math.abs(effect).toFixed(2);
  const notes = [
    side === "user" && productLink(products, given.item),
    el("span.nowrap", `${effect > 0 ? "Raises" : "Lowers"} it by ${size}`),
    attention && `${percent(attention)} of the model’s attention`,
  ];
  const focus = highlights.toSorted((a, b) => Math.abs(b.effect) - Math.abs(a.effect))[0]?.start;
  return review(given, shop.scale, {
    notes,
    marks: marks(highlights),
    titleMarks: marks(title_highlights),
    focus,
  });
}

function ownReview({ rating, time }) {
  const when = time ? ` on ${day(time)}` : "";
  const how = rating === null ? "" : `, and rated it ${shortNumber(rating)}`;
  return `They have already reviewed it${when}${how}.`;
}

function explanation(context, why) {
  const sides = [["user", "customer"], ["item", "product"]].map(([side, noun]) => {
    const title = `This ${noun}’s reviews that count most`;
    const reviews = [...why[`${side}_reviews`], why[`${side}_counterweight`]].filter(Boolean);
    return reviews.length > 0 &&
      el("div", el("h4.label", title), reviews.map((each) => influence(context, side, each)));
  });
  const isMarked = sides.some((side) => side && side.querySelector("mark"));
  return el(
    "div.why",
    why.own_review && el("p", ownReview(why.own_review)),
    why.listing && el("p", theirs(why.listing.summary)),
    sum(why),
    why.notes.map((note) => el("p.note", note)),
    isMarked &&
      el(
        "p.note",
        "Words that ",
        el("mark.for", "raise"),
        " or ",
        el("mark.against", "lower"),
        " the expected rating are marked.",
      ),
    sides,
  );
}

export const why = (context, user, item) =>
  later(async () => explanation(context, await context.source.explain(user, item)));
