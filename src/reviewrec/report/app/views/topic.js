// The shop's topics, and one topic across products, brands and time.

import { link } from "../address.js";
import { el, theirs } from "../dom.js";
import { count, number, percent } from "../format.js";
import { alertRow, isOpen, topicOf } from "../parts/alerts.js";
import { courseChart } from "../parts/chart.js";
import { balance, balanceHeading, largestSide, loss, productLink } from "../parts/figures.js";
import { card, choices, heading, later, paged, table } from "../parts/layout.js";
import { quoted } from "../parts/quotes.js";
import {
  bothSides,
  costSentence,
  countsNote,
  noTopics,
  orderControl,
  ordered,
  wordList,
} from "../parts/topics.js";
import { missingView } from "./messages.js";

/** A table of counts on a topic. `first` is its first column. */
function countsTable(shop, first, rows, paging) {
  const most = largestSide(rows);
  const columns = [
    first,
    [balanceHeading(), (row) => balance(row, most), ".balanced"],
    shop.rated > 0 && ["Stars lost", (row) => loss(row.stars_lost), ".number"],
  ];
  return table(columns, rows, paging);
}

export async function topicsView({ source, shop }) {
  const { topics } = await source.part("topics");
  const first = [
    "Topic",
    (row) => [link({ topic: row.topic }, theirs(row.topic)), el("p.small.muted", wordList(row))],
  ];
  const list = ({ order }) => countsTable(shop, first, ordered(topics, order), { step: topics.length });
  const content = topics.length
    ? [
      choices({ order: orderControl(shop, shop.rated ? "lost" : "against") }, list),
      countsNote(shop),
    ]
    : noTopics(shop);
  return {
    title: "Topics",
    section: "topics",
    body: el(
      "div.narrow",
      heading("Topics", ["What customers talk about across the shop"]),
      el("div.card", content),
    ),
  };
}

/** The products or the brands that the topic comes up for. `owners` has each one's counts on every topic. */
function ownersCard(shop, topic, noun, owners, name) {
  const key = `${noun.toLowerCase()}s`;
  const rows = [...owners.values()].flatMap((own) => own.filter((row) => row.topic === topic));
  const share = ({ all, reviews }) => `In ${number(reviews)} of ${count(all, "review")}`;
  const first = [noun, (row) => [name(row.owner), el("p.small.muted", share(row))]];
  const list = (chosen) =>
    countsTable(shop, first, ordered(rows, chosen[key]), { step: 10, key: `${key}-shown` });
  const [controls, content] = choices({ [key]: orderControl(shop, "against") }, list, `${key}-shown`);
  return rows.length > 0 &&
    card({ title: `By ${noun.toLowerCase()}`, action: controls, kind: `.${key}` }, content);
}

export async function topicView(context) {
  const { source, shop, products, asked } = context;
  const [{ topics, periods }, counts] = await Promise.all([source.part("topics"), source.part("counts")]);
  const found = topics.find(({ topic }) => topic.toLowerCase() === asked.topic.toLowerCase());
  if (!found) return missingView("topic", "The reviews have no topic called ", quoted(asked.topic), ".");
  const { topic, reviews, positive, negative } = found;
  async function alertsCard() {
    const alerts = (await source.part("alerts")).filter((alert) => isOpen(alert) && topicOf(alert) === topic);
    return alerts.length > 0 &&
      card(
        { title: "Alerts on this topic" },
        paged(alerts, (alert) => alertRow(context, alert), { step: 3 }),
      );
  }
  const chart = courseChart(periods, found);
  const brands = ownersCard(
    shop,
    topic,
    "Brand",
    counts.brands,
    (brand) => link({ view: "products", brand }, theirs(brand)),
  );
  const body = [
    heading(theirs(topic), [`In ${count(reviews, "review")}`, wordList(found, 5)]),
    el(
      "p.gist",
      el("strong", number(negative)),
      ` of them (${percent(negative / reviews)}) complain, and `,
      el("strong", number(positive)),
      ` (${percent(positive / reviews)}) praise. `,
      costSentence(found, "the shop"),
    ),
    chart && el("div.grid", card({ title: "Through time" }, chart)),
    el(
      "div.grid.halves",
      el(
        "div.stack",
        ownersCard(shop, topic, "Product", counts.products, (item) => productLink(products, item, { topic })),
        brands,
      ),
      el(
        "div.stack",
        card(
          { title: "In customers’ words" },
          bothSides(found, shop.scale, ({ item }) => productLink(products, item, { topic })),
        ),
        later(alertsCard),
      ),
    ),
  ];
  return { title: topic, section: "topics", body };
}
