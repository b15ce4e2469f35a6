// Home: what needs attention, and why.

import { link } from "../address.js";
import { el, theirs } from "../dom.js";
import { count, day, number } from "../format.js";
import { alertRow, isOpen, noAlerts } from "../parts/alerts.js";
import { ratingChart } from "../parts/chart.js";
import { bar, LEAST_LOSS, productRow, stars } from "../parts/figures.js";
import { card, empty, heading, later } from "../parts/layout.js";
import { quoted } from "../parts/quotes.js";
import { noTopics, ordered, STARS_LOST } from "../parts/topics.js";
import { byRating } from "./products.js";

const [ALERTS, FEW_ALERTS, COMPLAINTS, EXTREMES] = [4, 2, 6, 5];

async function alertChart({ source, shop }, { item, time }) {
  return ratingChart((await source.product(item)).periods, shop.scale, time);
}

async function alertsCard(context) {
  const open = (await context.source.part("alerts")).filter(isOpen);
  const fresh = open.filter(({ status }) => status === "new").length;
  const label = `See all ${number(open.length)}${fresh ? ` (${number(fresh)} new)` : ""}`;
  const action = open.length > 0 && link({ view: "alerts" }, open.length > FEW_ALERTS ? label : "All alerts");
  const rows = open.slice(0, ALERTS).map((alert) => alertRow(context, alert, { brief: true }));
  // A few alerts leave room for a chart.
  if (open.length <= FEW_ALERTS && open[0]?.item) rows[0].append(later(() => alertChart(context, open[0])));
  return card(
    { title: "Alerts", action, kind: ".alerts" },
    rows.length ? el("ul.rows", rows) : noAlerts(context.shop),
  );
}

async function complaintsCard({ source, shop }) {
  const { topics } = await source.part("topics");
  const size = (topic) => (shop.rated ? topic.stars_lost : topic.negative);
  const leading = ordered(topics, "lost").filter((topic) => size(topic) >= LEAST_LOSS).slice(0, COMPLAINTS);
  const row = (topic) =>
    el(
      "li.costly",
      el(
        "h3",
        link({ topic: topic.topic }, theirs(topic.topic)),
        " ",
        el("span.small.muted", count(topic.negative, "complaint")),
      ),
      bar(size(topic) / size(leading[0]), ".against"),
      el("span.loss", shop.rated > 0 && `${topic.stars_lost.toFixed(2)} stars`),
      topic.complaints?.length > 0 && el("p.muted", quoted(topic.complaints[0].text)),
    );
  return card(
    {
      title: shop.rated ? "Complaints that cost most stars" : "Commonest complaints",
      action: topics.length > 0 && link({ view: "topics" }, "All topics"),
    },
    leading.length
      ? el("ul.rows", leading.map(row))
      : topics.length
      ? empty("No complaint stands out.")
      : noTopics(shop),
    leading.length > 0 && shop.rated > 0 && el("p.note", STARS_LOST),
  );
}

/** The products at each end of the scale. A few reviews say little, so those with many are preferred. */
function extremeCards(context) {
  const rated = [...context.products.values()].filter(({ rating }) => rating !== null);
  const having = (least) => rated.filter(({ reviews }) => reviews >= least);
  const least = [10, 5].find((each) => having(each).length >= 2 * EXTREMES) ?? 1;
  const shown = Math.min(EXTREMES, Math.floor(having(least).length / 2));
  return shown > 0 && [["lowest", 1], ["highest", -1]].map(([order, sign]) => {
    const ranked = having(least).sort(byRating(sign));
    const chosen = ranked.slice(0, shown);
    const beyond = rated.filter(({ reviews, rating }) =>
      reviews < least && sign * (rating - chosen.at(-1).rating) < 0
    ).length;
    const note = least > 1 && [
      `Of products with ${least} or more reviews.`,
      beyond > 0 &&
      ` ${number(beyond)} with fewer ${beyond === 1 ? "is" : "are"} rated ${
        sign > 0 ? "lower" : "higher"
      } than the last here.`,
    ];
    const action = link({ view: "products", order }, "See all");
    return card(
      { title: `Rated ${order}`, action, note, kind: `.${order}` },
      el("ul.rows", chosen.map(({ item }) => productRow(context, item))),
    );
  });
}

export function homeView(context) {
  const { source, shop } = context;
  const facts = [
    `${count(shop.reviews, "review")} of ${count(shop.products, "product")}`,
    stars(shop.rating_mean, shop.scale, (value) => value.toFixed(2)),
    shop.first_time && el("span.nowrap", `up to ${day(shop.last_time)}`),
  ];
  async function course() {
    const chart = ratingChart((await source.part("topics")).periods, shop.scale);
    return chart && card({ title: "The shop through time", kind: ".filled" }, chart);
  }
  const body = [
    heading("What needs attention", facts),
    el("div.grid.home", later(() => alertsCard(context)), later(() => complaintsCard(context))),
    el("div.grid.even", extremeCards(context), later(course)),
  ];
  return { title: "What needs attention", section: "home", body };
}
