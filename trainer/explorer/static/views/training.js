import { address } from "../api.js";
import { curve } from "../charts.js";
import { html, number } from "../dom.js";
import { amount, isReal, isText, isTimed, methodName, model, noun, periodName } from "../model.js";
import { card, facts, say, stack } from "../parts.js";

const LEARNED = {
  link: "Link", skewness: "Skewness", scale: "Spread", slope: "How far a likelier pair is also larger",
  intercept: "Level of the log counts", df: "Degrees of freedom", degrees_of_freedom: "Degrees of freedom",
};
const CURVES = { loss: "Loss on the training data", test_log_likelihood: "Log-probability of the held-out data", test_loss: "Loss on the held-out data", val_loss: "Loss on the validation data" };

const known = (pairs) => pairs.filter(([, value]) => value !== null && value !== undefined && value !== false && value !== "");
const show = (value) => {
  if (typeof value === "number") return number(value);
  return typeof value === "string" ? value : JSON.stringify(value);
};

function source() {
  const { options, blend } = model;
  const size = isText
    ? [["Uses of its words", number(model.total)], ["Words", number(model.shape[0])], ["Window, in words", options.window], ["Periods", model.periods.map(periodName).join(", ")]]
    : [["Size", `${amount(model.shape[0], "row")} by ${amount(model.shape[1], "column")}`], ["Pairs with a value", number(model.cells)]];
  return known([
    ["Source", options.source?.join(", ")],
    ["Kind of data", isText ? "text" : isReal ? "measurements" : "counts"],
    ...size,
    ["Last event", isTimed && new Date(1000 * blend.now).toISOString().slice(0, 16).replace("T", " ")],
  ]).map(([name, value]) => [name, show(value)]);
}

function method() {
  const { options, blend, likelihood } = model;
  const signals = Object.keys(blend?.rows ?? {}).length
    && ["neighbours", "kinship" in blend.reach && "features", isTimed && "trend", isTimed && "repeats"].filter(Boolean).join(", ");
  return known([
    ["Model", methodName], ["Numbers in a vector", model.dim], ["Passes over the data", options.epochs],
    ["Pull of the vectors towards 0", options.prior], ["Uncertainty of each vector", options.posterior && "learned"],
    ["Also ranks by", signals || null], [`Days in which one ${noun("row")}'s past fades by half`, blend?.half_life],
    ["Days in which demand fades by half", blend?.trend_half_life],
    ...Object.entries({ ...likelihood.settings, ...likelihood.learned }).filter(([name]) => name in LEARNED).map(([name, value]) => [LEARNED[name], value]),
  ]).map(([name, value]) => [name, show(value)]);
}

const folded = (title, pairs) => html("details", {}, html("summary", {}, title), facts(pairs.map(([name, value]) => [name, show(value)])));

export default {
  id: "training",
  title: "Training",
  isLocal: true,

  render() {
    const headline = model.holdout["ndcg@10"] ?? null;
    const curves = Object.entries(model.history)
      .filter(([, values]) => values.some((value) => value !== null))
      .map(([name, values]) => card(CURVES[name] ?? name, null, curve(CURVES[name] ?? name, values)));
    if (!curves.length) curves.push(card("No training curve", "This model was not trained in epochs."));
    return [
      stack(
        card("What it was trained on", null, facts(source())),
        card("How good it is", null, say(headline === null ? "" : `Its NDCG@10 on the test is ${headline.toFixed(3)}. `,
          html("a", { href: address("quality") }, "See its quality"), ".")),
        card("How it was trained", null, facts(method()),
          folded("Every option", known(Object.entries(model.options))), folded("Libraries", Object.entries(model.libraries)))),
      stack(curves),
    ];
  },
};
