// Numbers and dates as the app writes them.

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.0095 ? 1 : 0)}%`;
export const shortNumber = (value) => String(Number(value.toFixed(2)));

/** A change with its sign. One that rounds to zero has none. */
export function signed(value, digits = 2) {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : `${value < 0 ? "−" : "+"}${size}`;
}

/** Round parts to hundredths that add up to their rounded total, by the largest remainder method. */
export function roundedParts(parts, total) {
  const hundredths = parts.map((part) => Math.floor(100 * part));
  const lacking = Math.round(100 * total.toFixed(2)) - hundredths.reduce((sum, each) => sum + each, 0);
  const remainder = (at) => 100 * parts[at] - hundredths[at];
  const order = [...parts.keys()].sort((a, b) => remainder(b) - remainder(a));
  return hundredths.map((each, at) => (each + (order.indexOf(at) < lacking)) / 100);
}

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** These take an ISO date, and so do not depend on the reader's time zone. */
export const month = (date) => `${MONTHS[date.slice(5, 7) - 1]} ${date.slice(0, 4)}`;
export const day = (date) => `${Number(date.slice(8, 10))} ${month(date)}`;
export const days = (first, last) => [...new Set([day(first), day(last)])].join(" to ");
