// Charts through time. They are laid out by CSS, so they follow the width, the colour scheme and the printer.
//
// Every period holds about as many reviews, so the periods are drawn equally wide.

import { el, fill, styled, svg } from "../dom.js";
import { count, day, days, month, percent } from "../format.js";

const YEAR = 365 * 24 * 3600 * 1000;
const inPercent = (share) => `${100 * share}%`;

export const hasCourse = (periods) => periods.length >= 3;

/** The least round share that is at least `most`, and whose half is round too. */
export function roundShare(most) {
  return [0.002, 0.01, 0.02, 0.04, 0.06, 0.1, 0.14, 0.2, 0.3, 0.4, 0.6, 0.8].find((share) => share >= most) ??
    1;
}

function dateTicks(periods) {
  const isLong = Date.parse(periods.at(-1).last) - Date.parse(periods[0].first) > YEAR;
  const text = isLong ? month : (date) => day(date).slice(0, -5);
  const middle = periods[Math.floor(periods.length / 2)];
  const place = inPercent(periods.indexOf(middle) / periods.length);
  return el(
    "div.dates",
    el("span", text(periods[0].first)),
    styled(el("span.middle", text(middle.first)), { left: place }),
    el("span", text(periods.at(-1).last)),
  );
}

/** Shade the time from `date` on. */
function shading(periods, date) {
  const at = periods.findLastIndex(({ first }) => first <= date);
  if (at < 0) return null;
  const [first, last] = [Date.parse(periods[at].first), Date.parse(periods[at].last)];
  const within = Math.min(1, (Date.parse(date) - first) / (last - first || 1));
  return styled(el("div.since"), { left: inPercent((at + within) / periods.length) });
}

/**
 * The frame of a chart. `ticks` are `[value, text]` from the bottom to the top, and `draw(height)` gives the
 * marks, where `height` places a value from 0 to 1. Pointing at a period shows `describe(at)` under the chart.
 */
function chart({ title, periods, ticks, describe, since, key }, draw) {
  const [low, high] = [ticks[0][0], ticks.at(-1)[0]];
  const height = (value) => (value - low) / (high - low || 1);
  const typical = Math.round(periods.reduce((sum, { reviews }) => sum + reviews, 0) / periods.length);
  const shaded = since ? ` Shaded from ${day(since)}.` : "";
  const hint = `Each step is about ${count(typical, "review")}.${shaded}`;
  const readout = el("p.readout", hint);
  const lines = periods.map(({ first, last }, at) => `${days(first, last)}: ${describe(at)}`);
  const plot = el(
    "div.plot",
    {
      role: "img",
      ariaLabel: `${title}. ${lines.join(". ")}`,
      onpointerleave: (event) => event.pointerType === "mouse" && fill(readout, hint),
    },
    since && shading(periods, since),
    ticks.map(([value, text]) =>
      styled(el("div.tick", el("span", text)), { bottom: inPercent(height(value)) })
    ),
    draw(height),
    el("div.targets", lines.map((line) => el("div", { onpointerenter: () => fill(readout, line) }))),
  );
  return el(
    "figure.chart",
    el("figcaption", title, key && el("span.legend", key)),
    plot,
    dateTicks(periods),
    readout,
  );
}

const swatch = (kind, label) => el("span", el(`span.swatch.${kind}`), label);

/** Lines through each series' `values`, in the colour that its `kind` names. A null is passed over. */
export function lineChart(frame, series) {
  return chart(frame, (height) => {
    const line = ({ values, kind }) => {
      const points = values.flatMap((value, at) => value === null ? [] : `${at + 0.5},${1 - height(value)}`);
      // A path of no length with round caps is a dot that stretching does not distort.
      return svg(
        "g",
        { class: kind },
        svg("polyline", { points: points.join(" ") }),
        svg("path", { d: points.map((point) => `M${point}h0`).join("") }),
      );
    };
    return svg(
      "svg",
      { viewBox: `0 0 ${frame.periods.length} 1`, preserveAspectRatio: "none" },
      series.map(line),
    );
  });
}

export function ratingChart(periods, [low, high], since) {
  const values = periods.map(({ rating }) => rating);
  if (!hasCourse(periods) || values.every((value) => value === null)) return null;
  const middle = (low + high) / 2;
  const bottom = values.some((value) => value !== null && value < middle) ? low : middle;
  const ticks = [bottom, (bottom + high) / 2, high].map((value) => [value, String(Number(value.toFixed(1)))]);
  const describe = (at) =>
    `${values[at]?.toFixed(1) ?? "no rating"} in ${count(periods[at].reviews, "review")}`;
  return lineChart({ title: "Mean rating", periods, ticks, describe, since }, [{ values, kind: "ink" }]);
}

/** The share of reviews that praise a topic, upwards, and that complain of it, downwards. */
export function courseChart(periods, { praised, criticised }, since) {
  if (!hasCourse(periods)) return null;
  const [up, down] = [praised, criticised].map((counts) =>
    counts.map((value, at) => value / periods[at].reviews)
  );
  const most = Math.max(...up, ...down);
  // The smaller side keeps enough room for its label.
  const [top, bottom] = [up, down].map((shares) => roundShare(Math.max(...shares, most / 3, 0.01)));
  const ticks = [[-bottom, percent(bottom)], [0, "0"], [top, percent(top)]];
  const describe = (at) =>
    `${criticised[at]} against and ${praised[at]} for, in ${count(periods[at].reviews, "review")}`;
  const key = [swatch("against", "Against"), swatch("for", "For")];
  return chart({ title: "Share of reviews", periods, ticks, describe, since, key }, (height) => {
    const column = (kind, from, to) =>
      styled(el(`div.${kind}`), { bottom: inPercent(height(from)), top: inPercent(1 - height(to)) });
    return el(
      "div.columns",
      periods.map((_, at) => el("div", column("for", 0, up[at]), column("against", -down[at], 0))),
    );
  });
}
