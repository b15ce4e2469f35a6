// What some reviews say about a topic.

import { el, joined, theirs } from "../dom.js";
import { LEAST_LOSS } from "./figures.js";
import { empty } from "./layout.js";
import { quotation } from "./quotes.js";

export const STARS_LOST =
  "Stars lost is an estimate of how far the mean rating would rise without the complaint.";

export const countsNote = ({ rated }) => el("p.note", "The counts are of reviews. ", rated > 0 && STARS_LOST);

/** A topic's first words, apart from its own name. */
export function wordList({ topic, words }, most = 4) {
  const others = (words ?? []).filter((word) => word !== topic.toLowerCase()).slice(0, most);
  return others.length > 0 && joined(others.map((word) => theirs(word)), ", ");
}

/** Orders of rows with counts on a topic, each with its label. */
const ORDERS = {
  discussed: ["Most discussed", (a, b) => b.reviews - a.reviews],
  lost: ["Most stars lost", (a, b) => b.stars_lost - a.stars_lost || b.negative - a.negative],
  against: ["Most complaints", (a, b) => b.negative - a.negative || b.stars_lost - a.stars_lost],
  for: ["Most praise", (a, b) => b.positive - a.positive],
};

/** A control for `choices`, with the order `first` as its default. Stars are lost only where there are ratings. */
export function orderControl(shop, first) {
  const names = [...new Set([first, ...Object.keys(ORDERS)])].filter((name) => shop.rated || name !== "lost");
  return ["Order", names.map((name) => [name, ORDERS[name][0]])];
}

export const ordered = (rows, order) => rows.toSorted(ORDERS[order][1]);

export function noTopics({ with_text }) {
  return empty(
    with_text ? "No review speaks of a known topic." : "These reviews have no text, so they have no topics.",
  );
}

/** The quotations against and for, side by side. `note(quote)` adds to a caption. */
export function bothSides(topic, scale, note = () => null) {
  const side = (kind, title, quotes, number) =>
    el(
      "div",
      el("h3.label", title),
      quotes?.length
        ? quotes.map((quote) => quotation(kind, quote, scale, note(quote)))
        : empty(number ? "None is fit to quote." : "None."),
    );
  return el(
    "div.pair",
    side("against", "Complaints", topic.complaints, topic.negative),
    side("for", "Praise", topic.praise, topic.positive),
  );
}

/** What a complaint costs `subject`, in a sentence. */
export function costSentence({ stars_lost, stars_lost_low, stars_lost_high }, subject) {
  if (!(stars_lost >= LEAST_LOSS)) return null;
  const [low, high] = [stars_lost_low.toFixed(2), stars_lost_high.toFixed(2)];
  const range = low === high ? "" : ` (probably ${low} to ${high})`;
  return `The complaints cost ${subject} about ${stars_lost.toFixed(2)} stars${range}. `;
}
