// Builds elements. Strings only ever become text nodes, so no key is read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter((child) => child !== null && child !== undefined && child !== false));
  return element;
}

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** What to show for a key, even an empty one. */
export const nameOf = (entry) => (entry.name.trim() ? entry.name : JSON.stringify(entry.name));

/** The name, and beside it the identifier if that differs. */
export const label = (entry) => [
  html("bdi", {}, nameOf(entry)),
  entry.name === entry.key ? null : html("small", {}, entry.key),
];

export function number(value) {
  if (value !== 0 && Math.abs(value) < 1e-4) return value.toExponential(1);
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString("en", digits);
}

export const percent = (share) =>
  share.toLocaleString("en", { style: "percent", maximumSignificantDigits: 3 });

/** A model's chance, which is never shown as a certainty. */
export function chance(probability) {
  if (probability > 0.999) return "over 99.9%";
  return probability < 1e-5 ? "under 0.001%" : percent(probability);
}
