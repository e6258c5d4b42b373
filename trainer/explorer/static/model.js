// The model that is shown, and its own words for its parts.

import { ask } from "./api.js";
import { number } from "./dom.js";

export const model = await ask("model");
export const isText = model.kind === "text";
export const isReal = model.kind === "real";
export const isTimed = Boolean(model.blend?.half_life);
export const firstSide = isText ? "row" : "column";

const headings = model.options?.headings ?? {};

const METHODS = {
  lmf: "Lambert matrix factorization", real: "Lambert matrix factorization", poisson: "Poisson factorization",
  negbin: "negative binomial factorization", svd: "singular value decomposition", glove: "GloVe", swivel: "Swivel",
  sgns: "skip-gram with negative sampling", skipgram: "skip-gram",
};
export const methodName = METHODS[model.model] ?? `the ${model.model} model`;

/** What one key of a side is called: the table's own heading, if it had one. */
export const noun = (side) => (isText ? "word" : headings[side] ?? side);

/** "12 words", or "12 × StockCode": a heading has no plural that can be relied on. */
export const amount = (count, side) => {
  const size = count.toLocaleString("en");
  return headings[side] ? `${size} × ${headings[side]}` : `${size} ${noun(side)}${count === 1 ? "" : "s"}`;
};

export const valueName = headings.value ?? (isReal ? "value" : "count");

export function outline() {
  if (model.kind === "fit") return `The distribution of ${model.target}, fitted to ${number(model.rows)} rows`;
  const sides = isText ? ["row"] : ["row", "column"];
  return `${sides.map((side, at) => amount(model.shape[at], side)).join(", ")} · ${model.dim} dimensions · ${methodName}`;
}

export const day = (seconds) =>
  new Date(1000 * seconds).toLocaleDateString("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

/** The span that a log's chances are for, with a space before it. */
export const horizon = isTimed
  ? ` in the ${number(Math.round(model.blend.horizon * 10) / 10)} days after ${day(model.blend.now)}` : "";

/** A span such as "..1850", in words. Any other name stays as it is. */
export function periodName(name) {
  const [, from, to] = name.match(/^([\d.:T -]*?)\.\.([\d.:T -]*)$/) ?? [];
  if (from && to) return `${from} to ${to}`;
  if (from) return `${from} and later`;
  return to ? `before ${to}` : name;
}

export const sideControl = isText ? [] : [{
  name: "side", label: "Among", options: [["column", noun("column")], ["row", noun("row")]],
}];
