import { histogram } from "../charts.js";
import { chance, nameOf, number } from "../dom.js";
import { day, horizon, isReal, isText, isTimed, model, noun, valueName } from "../model.js";
import { alert, card, facts, onward, pageOf, say, strong } from "../parts.js";

// The model is far off if it gave a value like the data's, or one further out, less than this chance.
const FAR = 0.005;

const { window: reach, weighting } = model.options;
const near = reach ? `within ${reach} words of each other` : "near each other";
const counting = `The count is of the times that they stand ${near}`
  + (weighting === "flat" ? "." : ", and each counts for less the further apart they are.");
const span = ([first, last]) => `from ${day(first)} to ${day(last)}`;
const total = (values) => [strong(values.map(number).join(" and ")), isText ? "" : ` (${valueName})`];

function inTraining({ values, below, filled }) {
  const data = isTimed
    ? `The training data, ${model.spans.training ? span(model.spans.training) : `up to ${day(model.blend.now)}`},`
    : "The data";
  if (values?.length) return [`${data} had `, total(values), "."];
  if (values) return isReal ? "The data has no value for them." : [`${data} had `, strong("none"), "."];
  if (below) return ["The data had ", strong(`at most ${number(below)}`), ": the model keeps only larger counts."];
  return filled ? `${data} had them together. The model does not have the ${valueName} at hand.` : "The model has not kept what the data had.";
}

function observation(observed) {
  const { tested } = observed;
  const isTestMissing = isTimed && !tested && Object.keys(model.holdout).length > 0;
  return [
    say(inTraining(observed)),
    tested ? say(`The test, ${span(model.spans.test)}, had `, tested.length ? total(tested) : strong("none"), ". Training did not see it.") : null,
    isTestMissing ? say("What the later test had is in the model's .data folder, which is not there.") : null,
    isText ? say(counting) : null,
    isTimed ? say("Any returns are taken off.") : null,
  ];
}

function mismatch({ tails }) {
  if (!tails || Math.min(tails.above, tails.below) >= FAR) return null;
  const direction = tails.above < FAR ? "more" : "less";
  return alert(`The model is far off here: the data had much ${direction} than it expects. Trust the data.`);
}

const expected = ({ median, lower, upper }) =>
  [strong(number(median)), ` (${valueName})`, ", and 9 times in 10 from ", strong(number(lower)), " to ", strong(number(upper)), "."];

function prediction(answer) {
  if (!("median" in answer)) return facts([["The model's score", number(answer.score)]]);
  if (!("nonzero" in answer)) return say("The model expects about ", expected(answer));
  const event = isText ? `stand ${near} anywhere in the text` : "occur together";
  return [
    say(`The model's chance that they ${event}${horizon} is `, strong(chance(answer.nonzero)), "."),
    say("If they do, it expects about ", expected(answer.if_nonzero)),
  ];
}

export default {
  id: "pair",
  title: "Pair",
  button: "Predict",
  hint: `What the data had of one ${noun("row")} with ${isText ? "another" : `one ${noun("column")}`}, and what the model expects.`,
  controls: ["row", "column"].map((side) => ({
    name: side, label: isText && side === "column" ? "Another word" : noun(side), keys: true, side,
  })),
  subject: ({ asked }) => `${nameOf(asked.row)} with ${nameOf(asked.column)}`,

  render(answer) {
    const [value] = isTimed ? [] : answer.observed.values ?? [];
    const pages = ["row", "column"].map((side) => pageOf(side, answer.asked[side])).filter(Boolean);
    return [
      card(this.subject(answer), null, observation(answer.observed), mismatch(answer), prediction(answer),
        onward(...pages.map(({ description, href }) => [description, href]))),
      card(`Predicted ${valueName}`, answer.note,
        answer.bins ? histogram(answer.bins, valueName, value === undefined ? null : ["the data", value]) : null),
    ];
  },
};
