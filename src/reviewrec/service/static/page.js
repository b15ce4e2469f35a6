// The web page: a client of the service's routes. With a token, the browser asks for it as a password.
"use strict";

const PARTS = { typical: "Typical rating", user: "This user", item: "This item", match: "Their match", catalogue: "Products like it", limit: "End of the scale" };
const EXCERPT = 280;
let scale;

const plotlyReady = new Promise((onload) => document.head.append(set(el("script"), { src: "page/files/plotly.js", onload })));

async function ask(route, query = {}, body = undefined) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const address = new URL(`${route}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const reply = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  const content = await reply.json().catch(() => ({}));
  if (!reply.ok) throw new Error(content.detail ?? `The server answered ${reply.status}.`);
  return content;
}

/** As `Promise.all`, but the error is that of the first request in the list, and not of the quickest. */
async function allOf(requests) {
  const outcomes = await Promise.allSettled(requests);
  const failed = outcomes.find(({ status }) => status === "rejected");
  if (failed) throw failed.reason;
  return outcomes.map(({ value }) => value);
}

/** `load` returns a function that shows what it fetched. That runs only if no later call has begun. */
function latestOnly(load) {
  let calls = 0;
  return async (...values) => {
    const call = ++calls;
    const show = await load(...values).catch((error) => () => fill(byId("problem"), error.message));
    if (call !== calls) return;
    fill(byId("problem"));
    show();
  };
}

// The id stays after the #, so it reaches no server's log.
const link = (side, id, kind, ...children) => set(el(kind, children), { href: `#${new URLSearchParams({ [side]: id })}` });
const subject = () => [...new URLSearchParams(location.hash.slice(1))].find(([side]) => side === "user" || side === "item");
const signed = (value, digits) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(digits)}`;
const row = (side, id, name, note) =>
  el("li", link(side, id, "a.row", el("span.name", theirs(name || String(id))), el("span.muted", note)));

async function loadMatches(text) {
  const { items, users } = await ask("page/search", { text });
  const card = (title, rows) =>
    el("div.card", el("h2.label", title), rows.length ? el("ul.rows", rows) : el("p.muted", "None found."));
  const rows = (side, found) => found.map(({ id, name, reviews }) => row(side, id, name, count(reviews, "review")));
  const stranger = text && !users[0]?.exact ? [row("user", text, null, "as a new user")] : [];
  return () => {
    fill(
      byId("found"),
      card(text ? "Items" : "Most reviewed items", rows("item", items)),
      card(text ? "Users" : "Most active users", [...rows("user", users), ...stranger]),
    );
    [byId("found").hidden, byId("subject").hidden] = [false, true];
  };
}

/** The stretch of a review around its weightiest word, as `quotePart` takes it. */
function excerpt(review) {
  const characters = Array.from(review.text);
  const chief = review.highlights.toSorted((a, b) => Math.abs(b.effect) - Math.abs(a.effect))[0]?.start ?? 0;
  const space = characters.indexOf(" ", Math.min(chief - EXCERPT / 2, characters.length - EXCERPT));
  const from = chief > EXCERPT / 2 && characters.length > EXCERPT ? Math.min(chief, space < 0 ? chief : space + 1) : 0;
  const [head, to] = [from ? "…" : "", from + EXCERPT];
  const spans = (highlights, shift) =>
    highlights.map(({ start, end, effect }) => [start + shift, end + shift, effect > 0 ? "good" : "bad"]);
  return {
    ...review,
    text: head + characters.slice(from, to).join("") + (to < characters.length ? "…" : ""),
    marks: spans(review.highlights.filter(({ start, end }) => from <= start && end <= to), head.length - from),
    titleMarks: spans(review.title_highlights, 0),
  };
}

function explanationPart(why) {
  const term = (label, value) => el("div", el("dt", label), el("dd", value));
  const side = (name, title) => {
    const reviews = [...why[`${name}_reviews`], why[`${name}_counterweight`]].filter(Boolean);
    const quotes = reviews.map((review) => quotePart(excerpt(review), scale, `moves it by ${signed(review.effect, 3)}`));
    return reviews.length > 0 && el("div", el("h4.label", title), quotes);
  };
  return [
    el(
      "dl.sum",
      Object.entries(why.parts).map(([name, value]) => term(PARTS[name], name === "typical" ? value.toFixed(2) : signed(value, 2))),
      term("Prediction", `= ${why.prediction.toFixed(2)}`),
    ),
    why.notes.map((note) => el("p.muted.small", note)),
    el("div.columns", side("user", "This user's reviews"), side("item", "This item's reviews")),
  ];
}

function pickPart(user, pick, earlier) {
  const why = el("div.why", "Working it out…");
  const details = el("details", el("summary", "Why this rating?"), why);
  details.ontoggle = async () => {
    if (!details.open) return;
    const explained = ask("explain", { user, item: pick.item, k: 2 }).then(explanationPart);
    fill(why, await explained.catch((error) => error.message));
  };
  const write = set(el("button.quiet", "Review it"), { type: "button" });
  write.onclick = () => {
    byId("item").value = pick.item;
    byId("stars").querySelector("input").focus();
  };
  const was = earlier?.find(({ item }) => item === pick.item);
  const moves = earlier && [
    !was ? "new" : was.rank !== pick.rank && `${was.rank > pick.rank ? "up" : "down"} from ${was.rank}`,
    was && ratingText(was.prediction) !== ratingText(pick.prediction) && `was ★ ${ratingText(was.prediction)}`,
  ];
  return el(
    "li.pick",
    el(
      "div.heading",
      link("item", pick.item, "a.name", nameOf(pick)),
      ratingBadge(pick.prediction, scale),
      moves?.filter(Boolean).map((move) => el("span.badge.moved", move)),
      write,
    ),
    el("p.muted", theirs(pick.reason)),
    details,
  );
}

let shownPicks;

async function loadUser(user, earlier) {
  const [own, picks] = await allOf([ask("page/user", { user }), ask("recommend", { user, reasons: true })]);
  const about = picks[0]?.fallback ? "Nothing is known of this user, so these are the shop's favourites" : count(own.reviews, "review");
  const latest = own.latest.map((review) => quotePart(review, scale, link("item", review.item, "a", nameOf(review))));
  return {
    picks,
    view: () => [
      el("h2", "Recommended for ", theirs(user)),
      el("p.muted", about, picks.length ? ". Stars are the ratings that they are expected to give." : ". No item is left to recommend."),
      el("ol.picks", picks.map((pick) => pickPart(user, pick, earlier))),
    ],
    aside: latest.length > 0 && [el("h2.label", "Their latest reviews"), latest],
  };
}

async function loadItem(item) {
  const [page, similar] = await allOf([ask("page/item", { item }), ask("similar", { item, k: 6 })]);
  const rows = similar.map((each) => row("item", each.similar_item, each.name));
  return { view: () => itemPart(page, scale), aside: rows.length > 0 && [el("h2.label", "Similar items"), el("ul.rows", rows)] };
}

/** `posted` keeps the form and the focus as they are, and marks what moved in the list. */
async function loadSubject([side, id], posted) {
  byId("view").ariaBusy = true;
  const loading = side === "user" ? loadUser(id, posted ? shownPicks : undefined) : loadItem(id);
  const loaded = await loading.finally(() => (byId("view").ariaBusy = false));
  return () => {
    [byId("found").hidden, byId("subject").hidden] = [true, false];
    shownPicks = loaded.picks;
    replaceCharts(byId("view"), loaded.view());
    fill(byId("aside"), loaded.aside);
    if (posted) return;
    byId("item").value = byId("search").value = "";
    byId(side).value = id;
    fill(byId("outcome"));
    byId("view").focus({ preventScroll: true });
    scrollTo(0, 0);
  };
}

const show = latestOnly((text, posted) => (!text && subject() ? loadSubject(subject(), posted) : loadMatches(text)));

async function showAbout() {
  const health = await ask("health");
  scale = health.scale;
  fill(byId("about"), `The ${health.model} model, with ${count(health.reviews, "review")}. `, health.problem);
}

function showStars([low, high]) {
  const width = high - low;
  const steps = Number.isInteger(width) && width > 0 && width <= 10 ? width : 4;
  const values = new Set(Array.from({ length: steps + 1 }, (_, at) => (at === steps ? high : low + (width * at) / steps)));
  const star = (value) => set(el("input"), { type: "radio", name: "rating", required: true, value });
  fill(byId("stars"), [...values].map((value) => el("label", star(value), String(Number(value.toFixed(2))))));
}

byId("review").onsubmit = async (event) => {
  event.preventDefault();
  const [user, item, text] = ["user", "item", "text"].map((name) => byId(name).value);
  const review = { user, item, text, rating: Number(new FormData(event.target).get("rating")) };
  try {
    const { added, updated } = await ask("reviews", {}, [review]);
    byId("text").value = "";
    await Promise.all([show("", true), showAbout()]);
    const outcome = added ? "Stored. The page now counts it." : updated ? "Updated. It replaces the earlier version." : "That review is already stored.";
    set(fill(byId("outcome"), outcome), { className: "small" });
  } catch (error) {
    set(fill(byId("outcome"), error.message), { className: "small failed" });
  }
};

let typing;
const afterTyping = (action) => () => {
  clearTimeout(typing);
  typing = setTimeout(action, 150);
};
for (const side of ["user", "item"]) {
  const suggest = latestOnly(async () => {
    const found = (await ask("page/search", { text: byId(side).value }))[`${side}s`];
    return () => fill(byId(`${side}s`), found.map(({ id, name }) => set(el("option", name), { value: id })));
  });
  byId(side).oninput = afterTyping(suggest);
}
byId("search").oninput = afterTyping(() => show(byId("search").value.trim()));
byId("lookup").onsubmit = async (event) => {
  event.preventDefault();
  clearTimeout(typing);
  await show(byId("search").value.trim());
  byId("found").querySelector("a")?.focus();
};
addEventListener("hashchange", () => show(""));
// A second click on the same link changes no hash.
addEventListener("click", (event) => event.target.closest("a")?.href === location.href && show(""));

showAbout().then(
  () => {
    showStars(scale);
    show("");
  },
  (error) => fill(byId("problem"), error.message),
);
