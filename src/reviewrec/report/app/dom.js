// Building elements. A string only ever becomes a text node, so users' text stays text.

const { document } = globalThis;

/**
 * An element. `kind` is a tag with classes, as in "p.muted.small".
 * Plain objects among `contents` set its properties, and the rest become its children.
 */
export function el(kind, ...contents) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  const isProperties = (each) => each?.constructor === Object;
  Object.assign(node, ...contents.filter(isProperties));
  return fill(node, contents.filter((each) => !isProperties(each)));
}

/** Replace a node's children. Lists are flattened, and empty values are skipped. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** Set styles through the DOM, as the Content-Security-Policy allows no style attributes. */
export function styled(node, styles) {
  for (const [name, value] of Object.entries(styles)) node.style.setProperty(name, value);
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

export const byId = (id) => document.getElementById(id);

/** Users' text, isolated so that its writing direction cannot reorder the words around it. */
export const theirs = (...text) => el("bdi", text);

export const button = (kind, label, onclick) => el(`button${kind}`, { type: "button", onclick }, label);

/** Put a separator between those of the parts that are not empty. */
export const joined = (parts, separator = " · ") =>
  parts.filter(Boolean).map((part, at) => [at > 0 && separator, part]);
