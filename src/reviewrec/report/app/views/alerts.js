// Every alert, the most urgent first.

import { el } from "../dom.js";
import { count } from "../format.js";
import { alertRow, isOpen, KINDS, noAlerts, STATUSES } from "../parts/alerts.js";
import { choices, empty, heading, paged } from "../parts/layout.js";

export async function alertsView(context) {
  const alerts = await context.source.part("alerts");
  const options = (field, labels) => [
    ["", "All"],
    ...Object.entries(labels).filter(([value]) => alerts.some((alert) => alert[field] === value)),
  ];
  function list({ kind, status }) {
    const chosen = alerts.filter((alert) =>
      (!kind || alert.kind === kind) && (!status || alert.status === status)
    );
    return chosen.length
      ? paged(chosen, (alert) => alertRow(context, alert), { key: "shown" })
      : empty("No alert fits these choices.");
  }
  const controls = {
    kind: ["Kind", options("kind", KINDS)],
    status: ["Status", options("status", STATUSES)],
  };
  const facts = alerts.length
    ? [count(alerts.filter(isOpen).length, "open alert"), "Safety comes first, then what does most harm"]
    : [];
  const content = alerts.length ? choices(controls, list, "shown") : noAlerts(context.shop);
  return {
    title: "Alerts",
    section: "alerts",
    body: el("div.narrow", heading("Alerts", facts), el("div.card", el("h2.unseen", "All alerts"), content)),
  };
}
