import { address } from "../api.js";
import { nameOf, number } from "../dom.js";
import { listControls, meaning, recommended } from "../lists.js";
import { amount, day, isTimed, model, noun, valueName } from "../model.js";
import { card, onward, ranking } from "../parts.js";

const repeatsControl = isTimed ? [{
  name: "repeats", label: "Buying again", options: [["false", "new ones only"], ["true", "repeats too"]],
}] : [];

export default {
  id: "recommend",
  title: "Recommend",
  button: "Recommend",
  controls: [{ name: "row", label: `For the ${noun("row")}`, keys: true, side: "row" }, ...repeatsControl, ...listControls],
  example: { row: model.examples.row.key },
  subject: ({ asked }) => nameOf(asked.row),

  render(answer, query) {
    const { asked: { row }, results, had, seen_count: count } = answer;
    const link = (entry) => address("pair", { row: row.key, column: entry.key });
    const counted = had.map((entry) => ({ ...entry, score: entry.value ?? 0, figure: entry.value === null ? "" : number(entry.value) }));
    const note = `${amount(count, "column")}${isTimed ? ` up to ${day(model.blend.now)}` : ""}`
      + `${had[0]?.value === null ? "" : `, by ${valueName}`}.`
      + (count > had.length ? ` These are the first ${number(had.length)}.` : "");
    const range = [Math.min(0, counted.at(-1)?.score ?? 0), counted[0]?.score ?? 1];
    const which = answer.is_all_new ? "What it has not had yet. " : "";
    return [
      card(`Recommended for ${nameOf(row)}`, which + meaning(answer, query), recommended(results, link)),
      card(`${nameOf(row)} has already`, note,
        onward([`Others like ${nameOf(row)}`, address("neighbours", { side: "row", key: row.key })]),
        ranking(counted, link, range)),
    ];
  },
};
