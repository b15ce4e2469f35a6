// An alert, as every view shows it.

import { link } from "../address.js";
import { el, joined, theirs } from "../dom.js";
import { count } from "../format.js";
import { productLink, productRow } from "./figures.js";
import { disclosure, empty, paged } from "./layout.js";
import { quotation } from "./quotes.js";

export const KINDS = {
  watched: "Safety",
  rating_drop: "Rating drop",
  complaint: "Rising complaint",
  burst: "Suspicious reviews",
};
export const STATUSES = { new: "New", ongoing: "Ongoing", resolved: "Resolved" };

export const isOpen = ({ status }) => status !== "resolved";

/** A watched concern is no topic of the shop's. */
export const topicOf = ({ kind, topic }) => (kind === "watched" ? null : topic);

/** `named` says whose alert it is, which a product's own view need not. `brief` leaves out the details. */
export function alertRow(context, alert, { named = true, brief = false } = {}) {
  const { products, shop } = context;
  const brand = products.get(alert.item)?.brand;
  const owner = alert.item === null
    ? link(brief ? { view: "alerts" } : { view: "products", brand: alert.name }, theirs(alert.name))
    : productLink(products, alert.item);
  const others = () => paged(alert.items, (item) => productRow(context, item), { step: 10 });
  return el(
    `li.alert${isOpen(alert) ? "" : ".resolved"}`,
    el(
      "p.tags",
      el(`span.tag.${alert.kind}`, KINDS[alert.kind] ?? alert.kind),
      el("span.muted", joined([STATUSES[alert.status], named && brand && theirs(brand)])),
    ),
    (named || alert.item === null) && el("h3", owner),
    el("p.summary", theirs(alert.summary)),
    alert.quotes.slice(0, named ? 1 : 3).map((text) => quotation("against", { text }, shop.scale)),
    !named && topicOf(alert) &&
      el(
        "p.small.onward",
        link(
          { item: context.asked.item, topic: alert.topic },
          "See what customers say about ",
          theirs(alert.topic),
        ),
      ),
    !brief && alert.items.length > 1 &&
      disclosure(".plain", `Applies to ${count(alert.items.length, "product")}`, others),
  );
}

/** The line for no alerts. It says what could not be looked for. */
export function noAlerts({ dated, with_text }, subject = "") {
  if (!dated && !with_text) {
    return empty("There are no alerts, as these reviews have neither dates nor text to look for them in.");
  }
  if (!dated) {
    return empty(`No alerts${subject}. These reviews have no dates, so only safety reports are looked for.`);
  }
  if (!with_text) {
    return empty(
      `No alerts${subject}. These reviews have no text, so complaints and safety reports cannot be looked for.`,
    );
  }
  return empty(
    `No alerts${subject}: no drop in rating, rising complaint, safety report or suspicious run of reviews was found.`,
  );
}
