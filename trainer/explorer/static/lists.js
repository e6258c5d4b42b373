// What the views of recommendations share: their controls, and how a list is shown.

import { chance, number } from "./dom.js";
import { horizon, isReal, model, valueName } from "./model.js";
import { ranking, spanOf } from "./parts.js";

const { rankers = [], filters = [] } = model;

export const listControls = [
  rankers.length > 1 && {
    name: "next", label: "Rank for",
    options: [["false", `the next ${number(Math.round(model.blend.horizon * 10) / 10)} days`], ["true", "the very next one"]],
  },
  filters.length > 0 && {
    name: "where", label: "Only those with", optional: true, examples: filters, placeholder: `such as ${filters[0]}`,
  },
  { name: "diversity", label: "Variety", options: [["0", "none added"], ["0.3", "some"], ["0.7", "much"]] },
].filter(Boolean);

/** What a list's order and its figures mean. */
export function meaning({ results, is_next: isNext }, query = {}) {
  const order = Number(query.diversity) ? "Some that are unlike those above them are moved up." : "The best come first.";
  if (isNext) return `For the very next one. ${order}`;
  if (results.some((result) => "chance" in result)) return `${order} The figure is the chance of the pair${horizon}.`;
  if (results.some((result) => "median" in result)) return `${order} The figure is the expected ${valueName}.`;
  return results.some((result) => result.has_pair_score) ? `${order} The figure is the model's score.` : order;
}

/** A figure is the one that the pair's own view gives. A score that has no such meaning gets only a bar. */
export function recommended(results, link, more) {
  const shown = results.map((result) => {
    const described = { ...result, because: result.reasons, more: more?.(result) };
    if ("chance" in result) return { ...described, score: result.chance, figure: chance(result.chance) };
    if ("median" in result) return { ...described, score: result.median, figure: number(result.median) };
    return { ...described, figure: result.has_pair_score ? number(result.score) : "" };
  });
  const hasChances = !isReal && results.some((result) => "chance" in result);
  return ranking(shown, link, hasChances ? [0, Math.max(...shown.map((result) => result.score))] : spanOf(shown));
}
