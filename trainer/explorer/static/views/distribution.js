import { histogram } from "../charts.js";
import { number, percent } from "../dom.js";
import { model } from "../model.js";
import { alert, card, facts, say, strong } from "../parts.js";

const SLIDER_STEPS = 100;

/** A slider over the usual values, in round steps. */
function range({ low, typical, high }) {
  const areWhole = [low, typical, high].every(Number.isInteger);
  const step = Math.max(10 ** Math.floor(Math.log10((high - low) / SLIDER_STEPS)), areWhole ? 1 : 0);
  return [Math.floor(low / step) * step, Math.ceil(high / step) * step, step].map((value) => Number(value.toPrecision(12)));
}

function control(input) {
  const { name, heading, kind, categories, typical, low, high } = input;
  if (categories) return { name, label: heading, optional: true, options: categories.map((value) => [value, value || "(a gap)"]) };
  const type = kind === "category" ? undefined : kind;
  return { name, label: heading, type, value: typical, optional: true, range: kind === "number" && high > low && range(input) };
}

export default {
  id: "distribution",
  title: "Distribution",
  isLive: true,
  controls: model.inputs.map(control),
  example: {},

  render({ median, lower, upper, quantiles, bins, note, doubts, typical_median: typical }) {
    const caveats = doubts.map((text) => alert(text));
    if (median === null) return [card("No answer", null, caveats)];
    const isOtherRow = typical !== null && typical !== median;
    return [
      card(`${model.target}${model.inputs.length ? ", for this row" : ""}`, model.assumes,
        say("The median is ", strong(number(median)), ", and 9 times in 10 it is from ", strong(number(lower)), " to ", strong(number(upper)), "."),
        isOtherRow ? say(`A typical row's median is ${number(typical)}.`) : null,
        caveats,
        facts(quantiles.map(([level, value]) => [`${percent(level)} are at most`, number(value)]))),
      card(`Predicted ${model.target}`, note, bins ? histogram(bins, model.target, isOtherRow ? ["a typical row", typical] : null) : null),
    ];
  },
};
