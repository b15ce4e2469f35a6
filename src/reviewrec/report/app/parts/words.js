// A product's word timelines: how many reviews use a word, and how much of the model's attention it draws.

import { button, el, fill, joined, theirs } from "../dom.js";
import { day, percent } from "../format.js";
import { hasCourse, lineChart, roundShare } from "./chart.js";
import { card } from "./layout.js";
import { quoted } from "./quotes.js";

const COLOURS = 6;

function wordChart(title, field, words, { periods, changes }) {
  const series = words.filter((word) => word[field]).map((word) => ({ ...word, values: word[field] }));
  if (!series.length) return null;
  const top = roundShare(Math.max(...series.flatMap(({ values }) => values)));
  const ticks = [0, top / 2, top].map((value) => [value, percent(value)]);
  const describe = (at) => series.map(({ word, values }) => `${word} ${percent(values[at])}`).join(", ");
  return lineChart({ title, periods, ticks, describe, since: changes[0]?.time }, series);
}

/** The strongest of a change's words that rose, and the strongest that fell, if it has them. */
const leadingWords = (words) =>
  ["up", "down"].flatMap((way) => words.find(({ direction }) => direction === way) ?? []);

function changeSentence({ time, words }) {
  const moves = leadingWords(words).map(({ word, direction, share_before, share_after }) => [
    quoted(word),
    direction === "up" ? " rose" : " fell",
    ` from ${percent(share_before)} to ${percent(share_after)} of reviews`,
  ]);
  return el("p", `Around ${day(time)}, `, joined(moves, ", and "), ".");
}

export function wordsCard(timelines) {
  if (!timelines?.words.length || !hasCourse(timelines.periods)) return null;
  const leading = leadingWords(timelines.changes[0]?.words ?? []).map(({ word }) => word);
  const used = timelines.words.filter(({ share }) => share.some(Boolean));
  const words = used.slice(0, 2 * COLOURS).map((word, at) => ({
    ...word,
    kind: `series-${at % COLOURS}`,
    shown: timelines.changes.length ? leading.includes(word.word) : at < 2,
  }));
  const charts = el("div");
  function draw() {
    const shown = words.filter((word) => word.shown);
    fill(
      charts,
      wordChart("Share of reviews with the word", "share", shown, timelines),
      wordChart("Share of the model’s attention", "attention", shown, timelines),
    );
  }
  const chips = words.map((word) => {
    const chip = button(".chip", [el(`span.swatch.${word.kind}`), theirs(word.word)], () => {
      chip.ariaPressed = word.shown = !word.shown;
      draw();
    });
    chip.ariaPressed = word.shown;
    return chip;
  });
  draw();
  return card(
    { title: "Words through time", kind: ".words" },
    timelines.changes.map(changeSentence),
    el("div.chips", { role: "group", ariaLabel: "Words to draw" }, chips),
    charts,
  );
}
