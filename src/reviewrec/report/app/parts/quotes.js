// Quotations and whole reviews.

import { button, el, fill, joined, theirs } from "../dom.js";
import { count, day, shortNumber } from "../format.js";
import { stars } from "./figures.js";

const EXCERPT = 380;

export const quoted = (text) => el("q", theirs(text));

function caption({ rating = null, time, helpful }, scale, notes) {
  const facts = [
    stars(rating, scale, shortNumber),
    time && day(time),
    helpful > 0 && count(helpful, "helpful vote"),
    ...notes,
  ];
  return facts.some(Boolean) && el("figcaption", joined(facts));
}

/** A clause with its review's rating and date. `kind` is "for" or "against". */
export const quotation = (kind, quote, scale, ...notes) =>
  el(`figure.quote.${kind}`, el("blockquote", quoted(quote.text)), caption(quote, scale, notes));

/** The characters from `from` to `to`, with the marks among them. Marks count code points, as Python does. */
function marked(characters, marks, from = 0, to = characters.length) {
  const piece = (start, end) => characters.slice(start, end).join("");
  let at = from;
  const pieces = marks.filter(({ start, end }) => from <= start && end <= to).map(
    ({ start, end, kind, title = "" }) => {
      const before = piece(at, start);
      at = end;
      return [before, el(`mark.${kind}`, { title }, piece(start, end))];
    },
  );
  return theirs(from > 0 && "…", pieces, piece(at, to), to < characters.length && "…");
}

/** Where to cut a long text, at spaces if it has any, so that the character `focus` is shown. */
function excerptOf(characters, focus) {
  if (characters.length < 1.25 * EXCERPT) return null;
  const atSpace = (place) => {
    const space = characters.lastIndexOf(" ", place);
    return place - space < 30 ? space : place;
  };
  const from = focus < EXCERPT - 60
    ? 0
    : atSpace(Math.min(focus - EXCERPT / 2, characters.length - EXCERPT)) + 1;
  return [from, from + EXCERPT + 30 >= characters.length ? characters.length : atSpace(from + EXCERPT)];
}

/** A review. A long one shows an excerpt, with a button for the rest, and is printed in full. */
export function review(given, scale, { notes = [], marks = [], titleMarks = [], focus = 0 } = {}) {
  const characters = Array.from(given.text);
  const excerpt = excerptOf(characters, focus);
  const toggle = button(".text", "Read more", () => {
    toggle.ariaExpanded = text.classList.toggle("expanded");
    fill(toggle, toggle.ariaExpanded === "true" ? "Show less" : "Read more");
  });
  toggle.ariaExpanded = false;
  const text = el(
    "blockquote",
    given.title && el("strong", marked(Array.from(given.title), titleMarks)),
    excerpt
      ? [
        el("span.excerpt", marked(characters, marks, ...excerpt)),
        el("span.whole", marked(characters, marks)),
        " ",
        toggle,
      ]
      : marked(characters, marks),
  );
  return el("figure.review", caption(given, scale, notes), (given.title || given.text) && text);
}

/** Marks on each use of some lower-case words. */
export function marksOn(text, words) {
  if (!words?.length) return [];
  return [...text.matchAll(/\p{L}+/gu)].filter(([word]) => words.includes(word.toLowerCase())).map(
    ({ 0: word, index }) => {
      const start = Array.from(text.slice(0, index)).length;
      return { start, end: start + Array.from(word).length, kind: "attended" };
    },
  );
}
