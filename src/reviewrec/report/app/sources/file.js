// The report's source of data: parts inside the page, each unpacked when a view first needs it.

import { byId } from "../dom.js";
import { searchClauses } from "./clauses.js";
import { partCache } from "./parts.js";

function unpack(name) {
  const packed = atob(byId(`part-${name}`).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = packed.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

export function fileSource() {
  const part = partCache(unpack);
  return {
    served: false,
    part,
    shop: () => part("shop"),
    /** A product whose details found no room has only its counts, and is marked `brief`. */
    async product(item) {
      const place = (await part("contents")).findIndex((items) => items.includes(item));
      if (place >= 0) return (await part(`details-${place}`)).find((each) => each.item === item);
      const topics = (await part("counts")).products.get(item) ?? [];
      return { item, topics, periods: [], best: [], similar: [], brief: true };
    },
    words: async (item) => (await part("words")).find((each) => each.item === item),
    search: async (text) => searchClauses(await part("clauses"), text),
  };
}
