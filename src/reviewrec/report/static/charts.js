// Charts, drawn by Plotly. The report and the web page each define `plotlyReady`, a promise.
"use strict";

const DAY = 86400000;
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const seriesColour = (at) => colour(`series-${at % 6}`);
// Plotly reads a few HTML tags in its labels.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const axis = (options) => ({
  fixedrange: true,
  zeroline: false,
  automargin: true,
  gridcolor: colour("line"),
  ...options,
});

/** A box that shows what `figure()` returns. Its `draw` shows it again. */
function chart(kind, label, figure) {
  const box = set(el(`div.chart.${kind}`), { role: "img", ariaLabel: label });
  box.draw = async () => {
    await plotlyReady;
    if (!box.isConnected) return;
    const [traces, layout] = figure();
    const look = {
      font: { family: getComputedStyle(box).fontFamily, size: 12, color: colour("muted") },
      hoverlabel: { bgcolor: colour("card"), bordercolor: colour("line"), font: { color: colour("ink") } },
      margin: { l: 8, r: 8, t: 8, b: 8 },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      showlegend: false,
      dragmode: false,
    };
    await Plotly.react(box, traces, { ...look, ...layout }, { displayModeBar: false, showTips: false });
  };
  box.draw();
  return box;
}

/** As `fill`, and lets go of the charts that were there. */
function replaceCharts(node, children) {
  node.querySelectorAll(".js-plotly-plot").forEach((box) => Plotly.purge(box));
  fill(node, children);
}

const redrawCharts = () => document.querySelectorAll(".chart").forEach((box) => box.draw());
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth === drawnWidth || !window.Plotly) return;
  drawnWidth = innerWidth;
  document.querySelectorAll(".chart.js-plotly-plot").forEach((box) => Plotly.Plots.resize(box));
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawCharts);

function barChart(label, x, y, xaxis) {
  return chart("low", label, () => [
    [{ type: "bar", x, y, marker: { color: colour("accent") }, hovertemplate: "%{x}: %{y:,}<extra></extra>" }],
    { xaxis: axis({ showgrid: false, ...xaxis }), yaxis: axis({ nticks: 5 }), bargap: 0.15 },
  ]);
}

/** Where each period lies: by date, unless most reviews came in a rush that dates would squeeze into a sliver. */
function timeAxis(periods) {
  const dates = [...periods.map((period) => Date.parse(period.first)), Date.parse(periods.at(-1).last) + DAY];
  const days = periods.map((_, at) => (dates[at + 1] - dates[at]) / DAY);
  const quickerHalf = days.toSorted((a, b) => a - b).slice(0, Math.ceil(days.length / 2));
  const byDate = 12 * quickerHalf.reduce((a, b) => a + b) >= days.reduce((a, b) => a + b);
  const edges = byDate ? dates : dates.map((_, at) => at);
  const ticks = periods.map((_, at) => at).filter((at) => at % Math.ceil(periods.length / 4) === 0);
  return {
    byDate,
    days,
    middles: periods.map((_, at) => (edges[at] + edges[at + 1]) / 2),
    widths: periods.map((_, at) => edges[at + 1] - edges[at]),
    place(time) {
      const at = Math.max(0, periods.findLastIndex((period) => period.first <= time));
      return edges[at] + ((edges[at + 1] - edges[at]) * (Date.parse(time) - dates[at])) / (days[at] * DAY);
    },
    options: {
      range: [edges[0], edges.at(-1)],
      ...(byDate
        ? { type: "date", nticks: 6 }
        : { tickvals: ticks, ticktext: ticks.map((at) => dateText(periods[at].first, { month: "short" })) }),
    },
  };
}

function timelineFigure(page, words, change, scale, time) {
  const { periods } = page;
  const spans = periods.map((period) => `${dayText(period.first)} to ${dayText(period.last)}`);
  const line = (y, color, yaxis, hover) => ({
    x: time.middles,
    y,
    yaxis,
    text: spans,
    mode: "lines+markers",
    connectgaps: true,
    cliponaxis: false,
    line: { color, width: 2.5 },
    marker: { size: 5 },
    hovertemplate: `${hover}<br>%{text}<extra></extra>`,
  });
  const volume = {
    type: "bar",
    x: time.middles,
    width: time.widths,
    y: periods.map((period, at) => (30.4 * period.reviews) / time.days[at]),
    customdata: spans,
    marker: { color: colour("bar"), line: { color: colour("card"), width: 1 } },
    hovertemplate: "%{y:.1f} reviews a month<br>%{customdata}<extra></extra>",
  };
  const rating = line(periods.map((period) => period.rating), colour("ink"), "y2", "Rated %{y:.1f}");
  const shares = words.map(({ word, share, at }) => line(share, seriesColour(at), "y3", `${plain(word)}: %{y:.0%}`));
  const domains = words.length ? [[0, 0.14], [0.23, 0.43], [0.53, 0.95]] : [[0, 0.3], [0.45, 0.94]];
  const titles = ["Reviews a month", "Rating", "Share of reviews with the word"];
  const ratings = periods.map((period) => period.rating ?? scale[1]);
  const cut = change && time.place(change.time);
  const layout = {
    xaxis: axis({ showgrid: false, ticks: "outside", tickcolor: colour("line"), ...time.options }),
    yaxis: axis({ domain: domains[0], nticks: 3, ...(time.byDate ? {} : { type: "log", dtick: 2 }) }),
    yaxis2: axis({ domain: domains[1], nticks: 4, range: [Math.min(...ratings, (scale[0] + scale[1]) / 2), scale[1]] }),
    annotations: domains.map(([, top], at) => ({
      text: titles[at], xref: "paper", yref: "paper", x: 0, y: top, yanchor: "bottom", showarrow: false, yshift: 2,
    })),
    shapes: change
      ? [{
          type: "rect", layer: "below", yref: "paper", y0: 0, y1: 1, x0: cut, x1: time.options.range[1],
          fillcolor: colour("wash"), line: { width: 0 },
        }]
      : [],
  };
  if (words.length) layout.yaxis3 = axis({ domain: domains[2], tickformat: ".0%", rangemode: "tozero", nticks: 5 });
  return [[volume, rating, ...shares], layout];
}

/** An item's words, rating and volume through time, with a button for each word. */
function timelinePart(page, change, scale, onlyChanged = false) {
  if (page.periods.length < 3) return null;
  const changed = change ? ["up", "down"].flatMap((way) => wordsGoing(change, way).slice(0, 2)) : [];
  const leading = change ? changed : [...page.complaints.slice(0, 2), ...page.praise.slice(0, 1)];
  const first = [...new Set(leading.map((each) => each.word))];
  const rest = onlyChanged ? [] : page.words.filter(({ word }) => !first.includes(word));
  const entries = [...first.map((name) => page.words.find(({ word }) => word === name)), ...rest];
  // Words that always come together would hide each other's line, so they share one.
  const words = [...Map.groupBy(entries, ({ share }) => share.join()).values()].map((twins, at) => ({
    word: twins.map(({ word }) => word).join(", "),
    share: twins[0].share,
    at,
    shown: at === 0 || first.includes(twins[0].word),
  }));
  const time = timeAxis(page.periods);
  const box = chart(words.length ? "high" : "middle", "Words, rating and number of reviews through time", () =>
    timelineFigure(page, words.filter((word) => word.shown), change, scale, time),
  );
  const buttons = words.map((word) => {
    const button = set(el(`button.chip.series-${word.at % 6}`, theirs(word.word)), { type: "button", ariaPressed: word.shown });
    button.onclick = () => {
      button.ariaPressed = word.shown = !word.shown;
      box.draw();
    };
    return button;
  });
  const note = !time.byDate && el("p.muted.small", "Most reviews came in a rush, so the axis steps by reviews, not by days.");
  return el("div.timeline", set(el("div.chips", buttons), { role: "group", ariaLabel: "Words to draw" }), box, note);
}
