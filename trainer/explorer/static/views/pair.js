import { histogram } from "../charts.js";
import { nameOf, number, percent } from "../dom.js";
import { isReal, isText, isTimed, model, noun, valueName } from "../model.js";
import { card, facts, say, strong } from "../parts.js";

const days = isTimed ? ` in the next ${number(Math.round(model.blend.horizon * 10) / 10)} days` : "";
const weighted = isText && model.options.weighting !== "flat" ? " A meeting counts for less the further apart they stand." : "";

const expected = ({ median, lower, upper }) =>
  [strong(number(median)), ` (${valueName})`, ", and 9 times in 10 from ", strong(number(lower)), " to ", strong(number(upper)), "."];

function prediction(answer) {
  if (!("median" in answer)) return [];
  if (!("nonzero" in answer)) return [say("The model expects about ", expected(answer))];
  const chance = answer.nonzero > 0.999 ? "over 99.9%" : percent(answer.nonzero);
  return [
    say(`The chance that they ${isText ? "meet at all" : "occur together"}${days} is `, strong(chance), "."),
    say("If they do, the model expects about ", expected(answer.if_nonzero)),
  ];
}

function observation({ values, below, filled }) {
  if (values?.length) {
    const past = isTimed ? " over the whole log" : "";
    return ["The data had ", strong(values.map(number).join(" and ")), `${past}.${weighted}`];
  }
  if (values) return isReal ? "The data has no value for them." : "In the data they never occurred together.";
  if (below) return ["The data had ", strong(`at most ${number(below)}`), `: the model keeps only larger counts.${weighted}`];
  return filled ? "They occurred together in the data. This model did not keep how often." : "This model did not keep its counts.";
}

export default {
  id: "pair",
  title: "Pair",
  button: "Predict",
  hint: `What the model expects of one ${noun("row")} with one ${noun("column")}, beside what the data had.`,
  controls: ["row", "column"].map((side) => ({ name: side, label: noun(side), keys: true, side })),

  render(answer) {
    const marks = isTimed ? [] : answer.observed.values ?? [];
    return [
      card(`${nameOf(answer.asked.row)} with ${nameOf(answer.asked.column)}`, null,
        prediction(answer), say(observation(answer.observed)), facts([["Score, μ", number(answer.score)]])),
      card(`Predicted ${valueName}`, answer.note, answer.bins ? histogram(answer.bins, valueName, marks[0]) : null),
    ];
  },
};
