// Reading and removing reviews, which needs the server.

import { link } from "../address.js";
import { button, el, fill, theirs } from "../dom.js";
import { productLink } from "./figures.js";
import { review } from "./quotes.js";

/** A button that asks once more before it removes the review. */
function remover({ source, refresh }, id) {
  const place = el("div.remover");
  const offer = button(".text.muted", "Remove", ask);
  function ask() {
    const keep = button(".quiet", "Keep", () => fill(place, offer) && offer.focus());
    fill(place, el("span", "Remove for good?"), button(".danger", "Remove it", remove), keep);
    keep.focus();
  }
  async function remove() {
    fill(place, el("span", { role: "status" }, "Removing…"));
    try {
      const { removed } = await source.remove(id);
      refresh(removed ? "The review was removed." : "That review had already been removed.");
    } catch (error) {
      fill(place, el("span.failed", { role: "alert" }, error.message), offer);
    }
  }
  return fill(place, offer);
}

/** A stored review. `names` is what its caption links to: the "customer" or the "product". */
export function reviewRow(context, names, stored) {
  const author = stored.user === null ? "Guest" : link({ user: stored.user }, theirs(stored.user));
  const notes = [
    names === "product" ? productLink(context.products, stored.item) : author,
    stored.repeat && "Not counted, as this customer reviewed the product before",
  ];
  return el("li.stored", review(stored, context.shop.scale, { notes }), remover(context, stored.review_id));
}
