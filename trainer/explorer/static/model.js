// The model that is shown, and its own words for its parts.

import { ask } from "./api.js";

export const model = await ask("model");
export const isText = model.kind === "text";
export const isReal = model.kind === "real";
export const isTimed = Boolean(model.blend?.half_life);
export const firstSide = isText ? "row" : "column";

const headings = model.options.headings ?? {};

/** What one key of a side is called: the table's own heading, if it had one. */
export const noun = (side) => (isText ? { row: "word", column: "context" }[side] : headings[side] ?? side);

/** "12 words", or "12 × StockCode": a heading has no plural that can be relied on. */
export const amount = (count, side) => {
  const size = count.toLocaleString("en");
  return headings[side] ? `${size} × ${headings[side]}` : `${size} ${noun(side)}${count === 1 ? "" : "s"}`;
};

export const valueName = headings.value ?? (isReal ? "value" : "count");

export const sideControl = isText ? [] : [{
  name: "side", label: "Among", options: [["column", noun("column")], ["row", noun("row")]],
}];

export const repeatsControl = isTimed ? [{
  name: "repeats", label: "Buying again", options: [["false", "new ones only"], ["true", "repeats too"]],
}] : [];
