import { address } from "../api.js";
import { nameOf, number } from "../dom.js";
import { amount, isText, model, noun, repeatsControl, valueName } from "../model.js";
import { card, ranking, spanOf } from "../parts.js";

export default {
  id: "recommend",
  title: "Recommend",
  applies: !isText,
  button: "Recommend",
  controls: [{ name: "row", label: `For the ${noun("row")}`, keys: true, side: "row" }, ...repeatsControl],
  example: { row: model.examples.row.key },

  render({ asked: { row }, results, had, seen_count: count }, query) {
    const link = (entry) => address("pair", { row: row.key, column: entry.key });
    const counted = had.map((entry) => ({ ...entry, score: entry.value ?? 0, figure: entry.value === null ? "" : number(entry.value) }));
    const note = `${amount(count, "column")}${had[0]?.value === null ? "" : `, by ${valueName}`}.`
      + (count > had.length ? ` These are the first ${number(had.length)}.` : "");
    const which = query.repeats === "true" ? "By score" : "What it does not have yet, by score";
    const range = [Math.min(0, counted.at(-1)?.score ?? 0), counted[0]?.score ?? 1];
    return [
      card(`Recommended for ${nameOf(row)}`, `${which}, with what adds most to that. Each leads to its pair.`,
        ranking(results, link, spanOf(results))),
      card(`${nameOf(row)} has already`, note, ranking(counted, link, range)),
    ];
  },
};
