// The form for a new review. Each view builds its own, so nothing carries over to the next.

import { el, fill } from "../dom.js";
import { shortNumber } from "../format.js";
import { disclosure } from "./layout.js";
import { productPicker } from "./picker.js";

function ratingField([low, high]) {
  const width = high - low;
  const steps = Number.isInteger(width) && width > 0 && width <= 10 ? width : 4;
  const values = new Set(
    Array.from({ length: steps + 1 }, (_, at) => (at === steps ? high : low + (width * at) / steps)),
  );
  const option = (value) =>
    el("label", el("input", { type: "radio", name: "rating", required: true, value }), shortNumber(value));
  return el("fieldset", el("legend", "Rating"), el("div.ratings", [...values].map(option)));
}

function outcomeOf({ added, updated }) {
  if (added) return "The review was posted.";
  return updated
    ? "The review was updated. It replaces the earlier version."
    : "That review was already stored.";
}

/** The view gives the `item` or the `user`, and the form asks for the other. */
function reviewForm({ source, shop, products, refresh }, { item, user }) {
  const picker = !item && productPicker(products, "Product");
  const [submit, failure] = [el("button", "Post the review"), el("p.failed", { role: "alert" })];
  const form = el(
    "form.fields",
    picker ||
      el(
        "label",
        "Customer’s id or e-mail address",
        el("input", {
          name: "user",
          maxLength: 1000,
          autocomplete: "off",
          placeholder: "Leave empty for a guest",
        }),
      ),
    shop.rated > 0 && ratingField(shop.scale),
    el(
      "label",
      "Review",
      el("textarea", { name: "text", rows: 4, maxLength: 100_000, required: !shop.rated }),
    ),
    el("div", submit),
    failure,
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    const typed = Object.fromEntries(new FormData(form));
    const rating = shop.rated ? Number(typed.rating) : null;
    // It stays disabled until the view is replaced, so a second click posts nothing.
    fill(submit, "Posting…").disabled = true;
    try {
      refresh(
        outcomeOf(
          await source.post({
            user: user ?? (typed.user.trim() || "Guest"),
            item: item ?? picker.item,
            rating,
            text: typed.text,
          }),
        ),
      );
    } catch (error) {
      fill(failure, error.message);
      fill(submit, "Post the review").disabled = false;
    }
  };
  return form;
}

export const addReview = (context, known) =>
  disclosure(".plain.adding", "Add a review", () => reviewForm(context, known));
