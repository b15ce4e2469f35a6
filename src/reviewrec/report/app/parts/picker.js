// A form field that takes only a product which the shop has.

import { button, el, fill, joined, theirs } from "../dom.js";
import { number } from "../format.js";
import { matchingProducts } from "../matching.js";

const MOST_OFFERED = 6;

/** The field, whose `item` is the chosen product's id or null. `onchoose` is told of each choice. */
export function productPicker(products, label, onchoose = () => {}) {
  const input = el("input", {
    name: "product",
    required: true,
    autocomplete: "off",
    placeholder: "Type a name",
  });
  const offers = el("div.offers");
  const picker = el("div.picker", { item: null }, el("label", label, input), offers);
  function choose({ item, name }) {
    [picker.item, input.value] = [item, name];
    input.setCustomValidity("");
    fill(offers);
    input.focus();
    onchoose(item);
  }
  const offer = (product) =>
    button("", [
      theirs(product.name),
      el("span.small.muted", joined([product.brand, product.item].map((text) => text && theirs(text)))),
    ], () => choose(product));
  input.oninput = () => {
    const found = matchingProducts(products, input.value);
    picker.item = null;
    input.setCustomValidity("Choose one of the shop’s products from the list.");
    const rest = found.length - MOST_OFFERED;
    const note = rest > 0
      ? `And ${number(rest)} more. Keep typing.`
      : !found.length && input.value && "No product has that name.";
    fill(
      offers,
      found.slice(0, MOST_OFFERED).map(offer),
      note && el("p.small.muted", { role: "status" }, note),
    );
  };
  input.onkeydown = (event) => {
    if (picker.item !== null || !["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    offers.querySelector("button")?.focus();
  };
  return picker;
}
