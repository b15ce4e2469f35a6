// Searching the clauses that the report holds. The result has the rows of `Model.search`, without synonyms.

import { folded, UNSPACED, wordsOf } from "../matching.js";

const CLEAR = 0.35;
const FITTING_LENGTH = 70;

/** A pattern for each content word of the query, which matches any of the word's forms. */
function patternsOf({ forms, function_words }, text) {
  const all = wordsOf(text);
  const ignored = new Set(function_words.map(folded));
  const content = all.filter((word) => !ignored.has(word));
  return (content.length ? content : all).map((word) => {
    if (UNSPACED.test(word)) return new RegExp(word);
    const own = forms.find((family) => family.some((form) => folded(form) === word)) ??
      [word, `${word}s`, word.replace(/(?<=...)s$/, "")];
    return new RegExp(`(?<![a-z0-9])(?:${own.map(folded).join("|")})(?![a-z0-9])`);
  });
}

function matchesIn(review, patterns) {
  const [quotable, text, digits] = review;
  const plain = review[3] ??= folded(text);
  const holdsAll = (clause) => patterns.every((pattern) => pattern.test(clause));
  if (!holdsAll(plain)) return [];
  const clauses = text.split("\n");
  return plain.split("\n").flatMap((clause, at) =>
    holdsAll(clause) ? [{ quotable, text: clauses[at], sentiment: digits[at] / 4 - 1 }] : []
  );
}

/** A plain remark dilutes a review's sentiment little. */
function sentimentOf(clauses) {
  const sum = (term) => clauses.reduce((total, { sentiment }) => total + term(sentiment), 0);
  return sum((value) => value * Math.abs(value)) / (sum(Math.abs) || 1);
}

function resultOf(item, reviews) {
  const sentiments = reviews.map(sentimentOf);
  const positive = sentiments.filter((value) => value >= CLEAR).length;
  const negative = sentiments.filter((value) => value <= -CLEAR).length;
  // The quotation takes the side of most reviews, and is about one line long.
  const fit = ({ text, sentiment }) =>
    (positive > negative ? sentiment : -sentiment) - Math.abs(Math.log(text.length / FITTING_LENGTH)) / 3;
  const [best] = reviews.flat().filter(({ quotable }) => quotable).sort((a, b) => fit(b) - fit(a));
  return { item, reviews: reviews.length, positive, negative, quote: best?.text };
}

export function searchClauses(clauses, text) {
  const patterns = patternsOf(clauses, text);
  const rows = clauses.products
    .map(([item, reviews]) =>
      resultOf(item, reviews.map((review) => matchesIn(review, patterns)).filter((found) => found.length))
    )
    .filter(({ reviews }) => reviews)
    .sort((a, b) => b.reviews - a.reviews || b.negative - a.negative);
  return { rows, held: clauses.held, all: clauses.all };
}
