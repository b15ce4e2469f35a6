// The served page's source of data. The token is kept for this tab only, and never in a URL or a cookie.

import { query } from "../address.js";
import { partCache } from "./parts.js";

const TOKEN = "reviewrec-token";

export class SignInNeeded extends Error {}

async function ask(route, values = {}, { method, body } = {}) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = {
    "Content-Type": "application/json",
    "X-Requested-With": "fetch", // so that a refusal does not open the browser's own sign-in dialog
    // A header holds bytes, so the token is sent as UTF-8.
    ...(token && { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` }),
  };
  const address = new URL(`${route}?${query(values)}`, location.origin + location.pathname);
  const reply = await fetch(address, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (reply.status === 401) throw new SignInNeeded("The server did not accept the token.");
  if (reply.ok) return reply.json();
  const { detail } = await reply.json().catch(() => ({}));
  throw new Error(detail ?? `The server answered with the status ${reply.status}.`);
}

export function apiSource() {
  let version, part;
  return {
    served: true,
    part: (name) => part(name),
    /** Every view starts with this, so parts are fetched again once the reviews have changed. */
    async shop() {
      const shop = await ask("page/shop");
      if (shop.version !== version) {
        version = shop.version;
        part = partCache((name) => ask("page/part", { name }));
      }
      return shop;
    },
    product: (item) => ask("page/product", { item }),
    words: async (item) => (await ask("page/words", { item }))[0],
    search: async (q) => ({ rows: await ask("search", { q }) }),
    customers: (text, offset) => ask("page/customers", { text, offset }),
    customer: (user, offset) => ask("page/customer", { user, offset }),
    reviews: (item, filters, offset) => ask("page/reviews", { item, ...filters, offset }),
    recommend: (user) => ask("recommend", { user, reasons: true }),
    explain: (user, item) => ask("explain", { user, item, k: 2 }),
    post: (review) => ask("reviews", {}, { method: "POST", body: [review] }),
    remove: (review) => ask("reviews", { review }, { method: "DELETE" }),
    signIn: (token) => sessionStorage.setItem(TOKEN, token),
    signOut: () => sessionStorage.removeItem(TOKEN),
    hasToken: () => sessionStorage.getItem(TOKEN) !== null,
  };
}
