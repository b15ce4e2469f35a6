// The address names the view. It stays after the #, so no id reaches a server's log.

import { el } from "./dom.js";

const { history } = globalThis;

export const parameters = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The values that are not empty, as a query string. */
export const query = (values) =>
  String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));

export const link = (target, ...contents) => el("a", { href: `#${query(target)}` }, ...contents);

/** Record a choice within the view, such as an order, so that reloading or coming back keeps it. */
export function remember(values) {
  history.replaceState(history.state, "", `#${query({ ...parameters(), ...values })}`);
}
