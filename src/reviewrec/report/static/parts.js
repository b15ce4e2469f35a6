// The parts that the report and the web page share. Users' text only ever becomes text nodes.
"use strict";

/** An element. `kind` is a tag with classes, as in "p.muted.small". Children that are null or false are skipped. */
function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, ...children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

const byId = (id) => document.getElementById(id);
const set = Object.assign;
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => (share > 0 && share < 0.01 ? "under 1%" : `${Math.round(100 * share)}%`);
const dateText = (time, parts) =>
  new Date(time.slice(0, 10)).toLocaleDateString("en-GB", { ...parts, year: "numeric", timeZone: "UTC" });
const dayText = (time) => dateText(time, { day: "numeric", month: "short" });
const monthText = (time) => dateText(time, { month: "long" });
const ratingText = (rating) => (rating == null ? "unrated" : rating.toFixed(1));
// <bdi> keeps right-to-left text, and the characters that switch direction, from reordering what is around.
const theirs = (...text) => el("bdi", text);
const nameOf = (page) => theirs(page.name || String(page.item));

function ratingBadge(rating, [low, high], text = ratingText) {
  if (rating == null) return null;
  const part = (rating - low) / (high - low || 1);
  return el(`span.badge${part <= 0.6 ? ".bad" : part >= 0.75 ? ".good" : ""}`, `★ ${text(rating)}`);
}

/** Text with <mark> over [start, end, className] spans, which count code points as Python does. */
function marked(text, spans) {
  const characters = Array.from(text);
  const piece = (start, end) => characters.slice(start, end).join("");
  let at = 0;
  const pieces = spans.map(([start, end, kind]) => {
    const before = piece(at, start);
    at = end;
    return [before, el(kind ? `mark.${kind}` : "mark", piece(start, end))];
  });
  return theirs(pieces, piece(at));
}

function quotePart(quote, scale, ...notes) {
  const facts = [quote.time && dayText(quote.time), quote.helpful > 0 && count(quote.helpful, "helpful vote")];
  return el(
    "figure.quote",
    el("blockquote", quote.title ? el("strong", marked(quote.title, quote.titleMarks ?? []), "\n") : null, marked(quote.text, quote.marks ?? [])),
    el("figcaption", ratingBadge(quote.rating, scale, (stars) => Number(stars.toFixed(1))), [...facts.filter(Boolean), ...notes].map((fact) => el("span", fact))),
  );
}

function quotedWords(words) {
  return words.flatMap((word, at) => [
    at === 0 ? "" : at === words.length - 1 ? " and " : ", ",
    el("q", theirs(word.word)),
  ]);
}

const wordsGoing = (change, direction) => change.words.filter((word) => word.direction === direction);

function ratingMove(change, [low, high]) {
  if (change.rating_before == null || change.rating_after == null) return null;
  const move = (change.rating_after - change.rating_before) / (high - low || 1);
  const text = `★ ${ratingText(change.rating_before)} → ${ratingText(change.rating_after)}`;
  return el(`span.badge${move <= -0.03 ? ".bad" : move >= 0.03 ? ".good" : ""}`, text);
}

function changeHeadline(change) {
  const [rose, fell] = [wordsGoing(change, "up"), wordsGoing(change, "down")];
  const verb = !rose.length ? "less about " : rose[0].share_before < 0.01 ? "about " : "more about ";
  return [`Since ${monthText(change.time)}, reviews talk ${verb}`, quotedWords((rose.length ? rose : fell).slice(0, 2))];
}

function changeSentence(change) {
  const moves = ["up", "down"].flatMap((direction) => wordsGoing(change, direction).slice(0, 1));
  return moves.map((word, at) => [
    el("q", theirs(word.word)),
    ` ${word.direction === "up" ? "rose" : "fell"} from ${percent(word.share_before)} to ${percent(word.share_after)} of reviews`,
    at || word.rating_with_word == null ? ". " : `, and those are rated ${ratingText(word.rating_with_word)}. `,
  ]);
}

function examplesPart(change, scale) {
  const side = (title, quotes) => el("div", el("h4.label", title), quotes.map((quote) => quotePart(quote, scale)));
  return el("div.columns", side("Before", change.before), side("After", change.after));
}

function opinionsPart(title, tone, entries, latest, scale) {
  const words = entries.map((entry) =>
    quotePart(entry.quote, scale, [
      el("strong", theirs(entry.topic)),
      ` in ${count(entry.reviews, "review")}`,
      entry.words.length > 0 && [": ", theirs(entry.words.slice(0, 3).join(", "))],
    ]),
  );
  const others = words.length < 2 && latest.map((quote) => quotePart(quote, scale));
  const none = !words.length && !latest.length && el("p.muted", "None in its reviews.");
  return el(`div.${tone}`, el("h4.label", title), words, others, none);
}

/** All about one item: `page` is what `item_pages` in contents.py gives. */
function itemPart(page, scale) {
  const written = page.useful.length > 0;
  return [
    el("header.heading", el("h3", nameOf(page)), ratingBadge(page.rating, scale)),
    el("p.muted", count(page.reviews, "review"), page.name ? [" · ", theirs(String(page.item))] : null),
    timelinePart(page, page.changes[0], scale),
    page.changes.map((change, at) =>
      set(
        el(
          "details.change",
          el("summary", changeHeadline(change), " ", ratingMove(change, scale)),
          el("p", changeSentence(change)),
          examplesPart(change, scale),
        ),
        { open: at === 0 },
      ),
    ),
    written && [
      el(
        "div.columns",
        opinionsPart("Complaints", "against", page.complaints, page.unhappy, scale),
        opinionsPart("Praise", "for", page.praise, page.happy, scale),
      ),
      el("h4.label", "Most useful reviews"),
      page.useful.map((review) => quotePart(review, scale)),
    ],
    !written && el("p.muted", "Its reviews have no text."),
  ];
}
