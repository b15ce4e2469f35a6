// One product: its alerts, what customers say by topic, its best reviews and its alternatives.

import { link, parameters, remember } from "../address.js";
import { button, el, theirs } from "../dom.js";
import { count, percent } from "../format.js";
import { alertRow, isOpen, noAlerts, topicOf } from "../parts/alerts.js";
import { courseChart, ratingChart } from "../parts/chart.js";
import {
  balance,
  balanceHeading,
  largestSide,
  LEAST_LOSS,
  loss,
  productRow,
  stars,
} from "../parts/figures.js";
import { addReview } from "../parts/form.js";
import { card, choices, disclosure, empty, fetched, heading, later } from "../parts/layout.js";
import { marksOn, quoted, review } from "../parts/quotes.js";
import { reviewRow } from "../parts/reviews.js";
import {
  bothSides,
  costSentence,
  countsNote,
  noTopics,
  orderControl,
  ordered,
  wordList,
} from "../parts/topics.js";
import { wordsCard } from "../parts/words.js";
import { missingView } from "./messages.js";

const [FIRST_TOPICS, TIMELINE_REVIEWS] = [10, 20];
const NO_ROOM =
  "This file has no room for this product’s quotations, charts and alternatives. The served page has them.";

/** When the first open alert that passes `test` began. */
const alertedSince = (alerts, test) => alerts.find((alert) => isOpen(alert) && test(alert))?.time;

function topicRow({ shop }, product, topic, most) {
  const summary = [
    el("span.name", theirs(topic.topic), el("span.small.muted", wordList(topic, 3))),
    balance(topic, most),
    shop.rated > 0 && el("span.number", loss(topic.stars_lost)),
  ];
  async function chart() {
    const since = alertedSince(
      await product.alerts.catch(() => []),
      (alert) => topicOf(alert) === topic.topic,
    );
    return topic.positive + topic.negative > 2 && courseChart(product.periods, topic, since);
  }
  const content = () => [
    el(
      "p",
      `It comes up in ${count(topic.reviews, "review")} (${percent(topic.reviews / product.reviews)}). `,
      !product.brief && costSentence(topic, "the product"),
      link({ topic: topic.topic }, "Compare with other products"),
    ),
    product.brief ? empty(NO_ROOM) : [bothSides(topic, shop.scale), later(chart)],
  ];
  const isLinked = parameters().topic === topic.topic;
  const details = disclosure(isLinked ? ".topic.linked" : ".topic", summary, content, isLinked);
  details.firstChild.onclick = () => remember({ topic: !details.open && topic.topic });
  return details;
}

function topicsCard(context, product) {
  const [{ shop }, most] = [context, largestSide(product.topics)];
  if (!product.topics.length) return card({ title: "What customers say" }, noTopics(shop));
  function list({ order }) {
    const rows = ordered(product.topics, order).map((topic) => topicRow(context, product, topic, most));
    const rest = el("div.rest", rows.length > FIRST_TOPICS + 2 && rows.splice(FIRST_TOPICS));
    const showAll = button(".quiet", `Show all ${product.topics.length} topics`, () => {
      rest.classList.add("shown");
      rest.querySelector("summary").focus({ preventScroll: true });
    });
    if (!rest.children.length || rest.querySelector(".linked")) rest.classList.add("shown");
    const header = el(
      "div.topic-header",
      el("span", "Topic"),
      balanceHeading(),
      shop.rated > 0 && el("span.number", "Stars lost"),
    );
    return [header, rows, rest, el("p.more", showAll)];
  }
  const [controls, content] = choices({ order: orderControl(shop, "discussed") }, list);
  return card(
    { title: "What customers say", action: controls, kind: ".topics" },
    content,
    countsNote(shop),
  );
}

/** The product in a sentence or two: what it is praised for, and what costs it most. */
function gist({ topics }) {
  const praised = ordered(topics, "for").filter(({ positive, negative }) =>
    positive > 1 && positive >= 2 * negative
  ).slice(0, 2);
  const [worst] = ordered(topics, "lost").filter(({ negative }) => negative > 1);
  const name = ({ topic }) => el("strong", theirs(topic));
  const cost = worst?.stars_lost >= LEAST_LOSS && `, at a cost of about ${worst.stars_lost.toFixed(2)} stars`;
  return (praised.length > 0 || worst) && el(
    "p.gist",
    praised.length > 0 &&
      ["It does best on ", name(praised[0]), praised[1] && [" and ", name(praised[1])], ". "],
    worst && ["Its weakest topic is ", name(worst), cost, "."],
  );
}

async function alertsCard(context, { alerts }) {
  const rows = (await alerts).map((alert) => alertRow(context, alert, { named: false }));
  return rows.length
    ? card({ title: "Alerts", kind: ".alerts" }, el("ul.rows", rows))
    : el("div.calm", noAlerts(context.shop, " for this product"));
}

function bestCard({ shop }, { best, brief }) {
  if (brief || !shop.with_text || !shop.rated) return null;
  function side(name) {
    const found = best.find((each) => each.side === name);
    const marks = found &&
      { marks: marksOn(found.text, found.attended), titleMarks: marksOn(found.title, found.attended) };
    return el(
      "div",
      el("h3.label", `Best ${name} review`),
      found ? review(found, shop.scale, marks) : empty(`No ${name} review is fit to show.`),
    );
  }
  const note = best.some(({ attended }) => attended?.length) &&
    "The marked words drew most of the model’s attention.";
  return card(
    { title: "Most useful reviews", note, kind: ".best" },
    el("div.pair", side("critical"), side("favourable")),
  );
}

async function ratingCard({ shop }, { periods, alerts }) {
  const since = alertedSince(await alerts.catch(() => []), ({ kind }) => kind === "rating_drop");
  const chart = ratingChart(periods, shop.scale, since);
  return chart && card({ title: "Rating through time" }, chart);
}

function reviewsCard(context, { item, topics, reviews }) {
  const { source, shop } = context;
  const controls = {
    side: shop.rated > 0 && ["Rating", [["", "All"], ["critical", "Critical"], ["favourable", "Favourable"]]],
    about: topics.length > 0 && ["Topic", [["", "All"], ...topics.map(({ topic }) => [topic, topic])]],
  };
  const list = ({ side, about }) =>
    later(async () => {
      const fetchFrom = (offset) => source.reviews(item, { side, topic: about }, offset);
      const first = await fetchFrom(0);
      return first.total
        ? fetched(first, fetchFrom, (stored) => reviewRow(context, "customer", stored))
        : empty("No review fits these choices.");
    });
  return card(
    { title: "Reviews, newest first", kind: ".reviews" },
    addReview(context, { item }),
    reviews > 0 && choices(controls, list),
  );
}

export async function productView(context) {
  const { source, shop, products, asked: { item } } = context;
  if (!products.has(item)) {
    return missingView("product", "No product has the id ", quoted(item), ". It may have been removed.");
  }
  const product = { ...products.get(item), ...await source.product(item) };
  product.alerts = source.part("alerts").then((alerts) => alerts.filter(({ items }) => items.includes(item)));
  const { name, brand, rating, reviews, similar } = product;
  const facts = [
    stars(rating, shop.scale),
    reviews ? count(reviews, "review") : "No reviews yet",
    brand && link({ view: "products", brand }, theirs(brand)),
    name !== item && theirs(item),
  ];
  const main = [
    later(() => alertsCard(context, product)),
    reviews > 0 && [topicsCard(context, product), bestCard(context, product)],
    reviews >= TIMELINE_REVIEWS && later(async () => wordsCard(await source.words(item))),
  ];
  const aside = [
    later(() => ratingCard(context, product)),
    similar.length > 0 &&
    card(
      { title: "Alternatives", kind: ".alternatives" },
      el("ul.rows", similar.map((each) => productRow(context, each))),
    ),
    product.brief && reviews > 0 && el("p.note", NO_ROOM),
  ];
  const body = [
    heading(theirs(name), facts, button(".quiet.print", "Print", () => globalThis.print())),
    gist(product),
    el(
      "div.grid.sided",
      el("div.stack", main),
      el("div.stack", aside),
      source.served && reviewsCard(context, product),
    ),
  ];
  return { title: name, section: "products", body };
}
