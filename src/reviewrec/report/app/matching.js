// Finding products by name.

/** Lower case without accents, so that "creme" finds "Crème". */
export const folded = (text) =>
  text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replace(/['’]/g, "");

export const wordsOf = (text) => folded(text).match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];

/** Scripts that put no spaces between words. */
export const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;

const spaced = (text) => ` ${wordsOf(text).join(" ")} `;

/**
 * The products whose name, brand and id hold all the query's words, in any order.
 * An exact id or name goes first, then the words as a phrase, and then the most reviewed.
 */
export function matchingProducts(products, text) {
  const [words, phrase] = [wordsOf(text), spaced(text)];
  // A single letter must be a whole word, as in "vitamin c". A long word may be part of one.
  const sought = words.map((word) =>
    word.length > 4 || UNSPACED.test(word) ? word : word.length > 1 ? ` ${word}` : ` ${word} `
  );
  const found = [];
  for (const product of products.values()) {
    const own = product.searched ??= spaced(`${product.brand ?? ""} ${product.name} ${product.item}`);
    if (product.item === text.trim()) found.push([3, product]);
    else if (words.length && sought.every((word) => own.includes(word))) {
      found.push([spaced(product.name) === phrase ? 2 : Number(own.includes(phrase)), product]);
    }
  }
  found.sort(([fitA, a], [fitB, b]) => fitB - fitA || b.reviews - a.reviews);
  return found.map(([, product]) => product);
}
