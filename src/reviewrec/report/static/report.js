// The report: fills the page from the JSON inside it.
"use strict";

const MOST_ROWS = 100;
const report = JSON.parse(byId("contents").textContent);
const { scale, pages } = report;
const items = report.items.map(([item, name, reviews, rating], at) => {
  const page = pages[at];
  const words = page ? [page.changes.map((change) => change.words), page.complaints, page.praise].flat(2) : [];
  const haystack = [item, name ?? "", ...words.flatMap((each) => [each.topic ?? each.word, each.words ?? []].flat())].join("\n").toLowerCase();
  return { item, name, reviews, rating, at, page, haystack };
});

// Plotly is stored compressed, at a third of its size. The policy in the page's head names its hash.
const plotlyReady = (async () => {
  const packed = atob(byId("plotly").textContent);
  const bytes = new Uint8Array(packed.length).map((_, at) => packed.charCodeAt(at));
  const source = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
  document.body.append(el("script", await source.text()));
})();

const linkTo = (entry, kind, ...children) => set(el(kind, children), { href: `#item-${entry.at}` });

function itemRow(entry, badge, ...note) {
  return el("li", linkTo(entry, "a.row", el("span.name", nameOf(entry)), badge, el("span.muted.small", note)));
}

function summaryRow(entry, kind) {
  const words = entry.page?.[kind].slice(0, 2) ?? [];
  const said = words.length > 0 && [" · ", theirs(words.map(({ topic }) => topic).join(", "))];
  return itemRow(entry, ratingBadge(entry.rating, scale), count(entry.reviews, "review"), said);
}

function showLead({ page: at, change: number, worrying }) {
  const [entry, page] = [items[at], pages[at]];
  const change = page.changes[number];
  const first = { ...change, before: change.before.slice(0, 1), after: change.after.slice(0, 1) };
  byId("lead").append(
    el(
      "article.card",
      el(
        "p.heading",
        el(`span.badge${worrying ? ".bad" : ""}`, worrying ? "New complaint" : "Strongest change"),
        linkTo(entry, "a.name", nameOf(page)),
        ratingMove(change, scale),
      ),
      el("h2.headline", changeHeadline(change)),
      el("p.muted", changeSentence(change)),
      timelinePart(page, change, scale, true),
      examplesPart(first, scale),
    ),
  );
}

/** With no change to show, the first screen goes to what people hold against the lowest rated items. */
function showGrievances() {
  const cards = report.worst.map((at) => items[at]).filter((entry) => entry.page?.unhappy.length).slice(0, 2);
  for (const entry of cards) {
    const quotes = entry.page.complaints.length ? entry.page.complaints.map((each) => each.quote) : entry.page.unhappy;
    byId("lead").append(
      el(
        "article.card.against",
        el("h3.heading", el("span.badge.bad", "Complaints"), linkTo(entry, "a.name", nameOf(entry)), ratingBadge(entry.rating, scale)),
        el("div.columns", quotes.slice(0, 2).map((quote) => quotePart(quote, scale))),
      ),
    );
  }
}

const ORDERS = {
  reviews: (a, b) => b.reviews - a.reviews,
  worst: (a, b) => (a.rating ?? scale[1]) - (b.rating ?? scale[1]) || b.reviews - a.reviews,
  best: (a, b) => (b.rating ?? scale[0]) - (a.rating ?? scale[0]) || b.reviews - a.reviews,
};

function showList() {
  const wanted = byId("search").value.toLowerCase().split(/\s+/);
  const found = items.filter((entry) => wanted.every((word) => entry.haystack.includes(word)));
  found.sort(ORDERS[byId("order").value]);
  fill(byId("list"), found.slice(0, MOST_ROWS).map((entry) => summaryRow(entry, "complaints")));
  fill(byId("matches"), count(found.length, "item"), found.length > MOST_ROWS && `, the first ${MOST_ROWS} shown`);
}

function showItem(entry) {
  const brief = () => [
    el("header.heading", el("h3", nameOf(entry)), ratingBadge(entry.rating, scale)),
    el("p.muted", count(entry.reviews, "review"), ". Its details were left out, to keep this file small."),
  ];
  replaceCharts(byId("item"), entry.page ? itemPart(entry.page, scale) : brief());
}

function followLink() {
  const entry = items[location.hash.match(/^#item-(\d+)$/)?.[1]];
  if (!entry) return;
  showItem(entry);
  byId("item").focus({ preventScroll: true });
  byId("item").scrollIntoView();
}

function showFigures() {
  const { histogram, volume } = report.data;
  const labels = histogram.map(({ low, high }) => (low === high ? `${low}` : `${low.toFixed(1)}–${high.toFixed(1)}`));
  fill(byId("histogram"), barChart("Reviews by rating", labels, histogram.map((bar) => bar.count), { type: "category" }));
  const [dates, counts] = [0, 1].map((at) => volume.rows.map((row) => row[at]));
  byId("volume")?.append(barChart("Reviews through time", dates, counts, { type: "date" }));
  if (!report.accuracy) return;
  const errors = report.accuracy.errors.toReversed();
  const figure = () => [
    [{
      type: "bar",
      orientation: "h",
      x: errors.map(([, error]) => error),
      text: errors.map(([label, error]) => `${label}: ${error.toFixed(3)}`),
      insidetextanchor: "start",
      hoverinfo: "skip",
      marker: { color: errors.map((_, at) => colour(at === errors.length - 1 ? "accent" : "bar")) },
    }],
    { xaxis: axis({}), yaxis: axis({ visible: false }) },
  ];
  fill(byId("errors"), chart("low", errors.map(([label, error]) => `${label}: ${error.toFixed(3)}`).join(". "), figure));
}

if (report.alerts.length) showLead(report.alerts[0]);
else showGrievances();
byId("alerts")?.append(
  ...report.alerts.slice(1).map(({ page, change: number }) => {
    const change = pages[page].changes[number];
    return itemRow(items[page], ratingMove(change, scale), changeHeadline(change));
  }),
);
for (const [end, kind] of [["worst", "complaints"], ["best", "praise"]]) {
  const entries = report[end].map((at) => items[at]).sort(ORDERS[end]);
  byId(end)?.append(...entries.map((entry) => summaryRow(entry, kind)));
}
byId("search").oninput = byId("order").onchange = showList;
showList();
showItem(items.toSorted(ORDERS.reviews).find((entry) => entry.page && entry.at !== report.alerts[0]?.page) ?? items[0]);
showFigures();
addEventListener("hashchange", followLink);
// A second click on the same link changes no hash.
addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && followLink());
followLink();
