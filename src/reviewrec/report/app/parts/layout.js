// The frames that every view is built from.

import { parameters, remember } from "../address.js";
import { button, el, fill, joined } from "../dom.js";
import { number } from "../format.js";

/** A view's title, which takes the focus when the view opens, with facts under it. */
export function heading(title, facts = [], action = null) {
  return el(
    "header.heading",
    el("div", el("h1", { tabIndex: -1 }, title), facts.some(Boolean) && el("p.muted", joined(facts))),
    action,
  );
}

export function card({ title, action, note, kind = "" }, ...children) {
  return el(
    `section.card${kind}`,
    el("header", el("h2", title), action),
    note && el("p.note", note),
    children,
  );
}

export const empty = (...text) => el("p.empty", text);

/** A place for what `load` gives. It says that it is loading, and offers to try again if that fails. */
export function later(load) {
  const place = el("div.later");
  async function attempt() {
    fill(place, el("p.empty.waiting", "Loading…")).ariaBusy = true;
    try {
      fill(place, await load());
    } catch (error) {
      fill(
        place,
        el("p.notice.bad", { role: "alert" }, error.message, " ", button(".quiet", "Try again", attempt)),
      );
    }
    place.ariaBusy = false;
  }
  attempt();
  return place;
}

/** A disclosure whose content is built when it is first opened. */
export function disclosure(kind, summary, content, open = false) {
  const details = el(`details${kind}`, { open }, el("summary", summary));
  const build = () =>
    details.open && details.children.length === 1 && details.append(el("div.disclosed", content()));
  details.ontoggle = build;
  build();
  return details;
}

/**
 * Show the first `step` entries in `list`, with a button for more. `frame` is the element around the list.
 * With a `key`, the address keeps how many are shown.
 */
export function paged(entries, row, { list = el("ul.rows"), frame = list, step = 20, key } = {}) {
  const foot = el("p.more");
  function showUpTo(end) {
    const shown = list.children.length;
    list.append(...entries.slice(shown, end).map(row));
    const more = button(".quiet", "Show more", () => {
      showUpTo(end + Math.max(step, 20));
      if (key) remember({ [key]: list.children.length });
      list.children[end].querySelector("a, summary")?.focus({ preventScroll: true });
    });
    fill(
      foot,
      end < entries.length && [more, el("span.muted", `${number(end)} of ${number(entries.length)}`)],
    );
  }
  showUpTo(Math.max(step, Math.min(Number(parameters()[key]) || 0, 2000)));
  return [frame, foot];
}

/** The same for a list that the server sends in pages. `fetchFrom(offset)` gives `{ rows, total }`. */
export function fetched(page, fetchFrom, row, offset = 0) {
  const end = offset + page.rows.length;
  const showMore = () =>
    foot.replaceWith(later(async () => fetched(await fetchFrom(end), fetchFrom, row, end)));
  const foot = el(
    "p.more",
    button(".quiet", "Show more", showMore),
    el("span.muted", `${number(end)} of ${number(page.total)}`),
  );
  return [el("ul.rows", page.rows.map(row)), end < page.total && foot];
}

/**
 * Drop-down lists whose choices are kept in the address, and the content that `render(chosen)` gives for them.
 * `controls` has `[label, options]` for each key, and an option is `[value, text]`. The first is the default.
 */
export function choices(controls, render, pagingKey) {
  const [content, chosen] = [el("div"), {}];
  const labels = Object.entries(controls).filter(([, control]) => control).map(([key, [label, options]]) => {
    const select = el(
      "select",
      { name: key },
      options.map(([value, text]) => el("option", { value, selected: value === parameters()[key] }, text)),
    );
    chosen[key] = select.value;
    select.onchange = () => {
      chosen[key] = select.value;
      remember({ [key]: select.selectedIndex > 0 && select.value, [pagingKey]: null });
      fill(content, render(chosen));
    };
    return el("label", el("span", label), select);
  });
  return [el("div.choices", labels), fill(content, render(chosen))];
}

/** A table of `entries`. A column is `[heading, cell(entry), classes]`, and the first heads its row. */
export function table(columns, entries, paging) {
  const used = columns.filter(Boolean);
  const cell = (entry) => ([, content, kind = ""], at) =>
    el(`${at ? "td" : "th"}${kind}`, at === 0 && { scope: "row" }, content(entry));
  const list = el("tbody");
  const frame = el(
    "table",
    el("thead", el("tr", used.map(([title, , kind = ""]) => el(`th${kind}`, { scope: "col" }, title)))),
    list,
  );
  return paged(entries, (entry) => el("tr", used.map(cell(entry))), { ...paging, list, frame });
}
