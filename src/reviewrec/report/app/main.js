// The app: it shows the view that the address names, from the data in the file or from the server.
//
// A view takes `{ source, shop, products, asked, refresh }` and gives `{ title, section, body }`.

import { link, parameters, query } from "./address.js";
import { byId, el, fill } from "./dom.js";
import { apiSource, SignInNeeded } from "./sources/api.js";
import { fileSource } from "./sources/file.js";
import { alertsView } from "./views/alerts.js";
import { customersView, customerView } from "./views/customer.js";
import { dataView } from "./views/data.js";
import { homeView } from "./views/home.js";
import { failureView, missingView, signInView } from "./views/messages.js";
import { productView } from "./views/product.js";
import { productsView } from "./views/products.js";
import { searchView } from "./views/search.js";
import { topicsView, topicView } from "./views/topic.js";

const { document, history } = globalThis;
const TYPING_PAUSE = 250;
const [main, box] = [byId("view"), byId("search")];
const source = byId("part-shop") ? fileSource() : apiSource();
const SECTIONS = new Map([
  ["home", ["Home", homeView]],
  ["alerts", ["Alerts", alertsView]],
  ["products", ["Products", productsView]],
  ["topics", ["Topics", topicsView]],
  ...(source.served ? [["customers", ["Customers", customersView]]] : []),
  ["data", ["Data", dataView]],
]);

function viewOf({ item, user, topic, q, view = "home" }) {
  if (item) return productView;
  if (user && source.served) return customerView;
  if (user) return () => missingView("customer", "A report names no customers. The served page shows them.");
  if (topic) return topicView;
  if (q) return searchView;
  return SECTIONS.get(view)?.[1] ?? (() => missingView("page", "The address names no part of this app."));
}

async function load(asked) {
  try {
    const shop = await source.shop();
    const products = await source.part("products");
    const page = await viewOf(asked)({ source, shop, products, asked, refresh });
    return { ...page, problem: shop.problem };
  } catch (error) {
    return error instanceof SignInNeeded ? signInView(source, show) : failureView(error, show);
  }
}

function showSections({ section, locked }) {
  const links = [...SECTIONS].map(([view, [label]]) =>
    link(view === "home" ? {} : { view }, { ariaCurrent: view === section ? "page" : null }, label)
  );
  fill(byId("sections"), !locked && links);
  byId("finder").hidden = Boolean(locked);
}

let turns = 0;

/** Show the view in the address, unless another is asked for meanwhile. */
async function show({ typing = false, notice } = {}) {
  const [turn, asked] = [++turns, parameters()];
  if (!typing) box.value = asked.q ?? "";
  main.ariaBusy = main.inert = true;
  fill(byId("loading"), "Loading…");
  const page = await load(asked);
  if (turn !== turns) return;
  document.title = `${page.title} – Reviews`;
  showSections(page);
  fill(
    main,
    page.problem && el("p.notice.bad", page.problem),
    notice && el("p.notice", { tabIndex: -1 }, notice),
    page.body,
  );
  main.ariaBusy = main.inert = false;
  fill(byId("loading"));
  // Someone who has begun to type keeps the box.
  if (!typing && box.value === (asked.q ?? "")) {
    const first = main.querySelector("[autofocus]") ?? main.querySelector(".notice[tabindex], h1");
    first.focus({ preventScroll: true });
  }
  const place = notice ? 0 : history.state?.scrollY;
  globalThis.scrollTo(0, place ?? 0);
  if (place === undefined) main.querySelector(".linked")?.scrollIntoView();
}

/** Show the view again after a review has been posted or removed, with a line on what happened. */
function refresh(notice) {
  return show({ notice });
}

let pause;

/** A search is one step in the history, however often its words change. */
function search(typing) {
  clearTimeout(pause);
  const [q, wasSearching] = [box.value.trim(), Boolean(parameters().q)];
  if (!q) return;
  history[wasSearching ? "replaceState" : "pushState"](null, "", `#${query({ q })}`);
  show({ typing });
}

box.oninput = () => {
  clearTimeout(pause);
  pause = setTimeout(search, TYPING_PAUSE, true);
};
byId("finder").onsubmit = (event) => {
  event.preventDefault();
  box.value = box.value.trim();
  search(false);
};
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea, select");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping) return;
  event.preventDefault();
  box.focus();
  box.select();
});
// Views arrive too late for the browser to restore the scroll position.
history.scrollRestoration = "manual";
addEventListener(
  "click",
  (event) => event.target.closest("a") && history.replaceState({ scrollY: globalThis.scrollY }, ""),
);
addEventListener("hashchange", () => {
  clearTimeout(pause);
  show();
});
show();
