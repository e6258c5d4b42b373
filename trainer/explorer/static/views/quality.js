import { ask } from "../api.js";
import { coverageChart } from "../charts.js";
import { html, number, percent } from "../dom.js";
import { amount, isText, isTimed, model, noun, valueName } from "../model.js";
import { card, facts, say, signed, stack, strong, table } from "../parts.js";

const POLLING = 500; // milliseconds

const NDCG = "How near the top of the first ten its pairs stand, from 0 to 1";
const RECALL = `Share of one ${noun("row")}'s test pairs that are in its first ten, as a mean over each ${noun("row")}`;
const FIGURES = {
  "ndcg@10": `${NDCG} (NDCG@10)`,
  "recall@10": `${RECALL} (recall@10)`,
  "ndcg@10_with_repeats": "NDCG@10, with repeats",
  "recall@10_with_repeats": "Recall@10, with repeats",
  coverage: "Share of the test inside its 90% interval",
  "log-likelihood": "Log-probability of the data, for each pair with a value; higher is better",
  log_likelihood: "Log-probability of the test, for each pair with a value; higher is better",
  filled_log_likelihood: "Mean log-probability of a test pair's value; higher is better",
  rmse: "Root mean squared error",
  mae: "Mean absolute error",
  loss: "Loss; lower is better",
  cells: "Pairs in the test",
  known_cells: `Of those, with a known ${noun("row")} and ${noun("column")}`,
  impossible_cells: "Of those, with a value that the model rules out",
};
const METHODS = {
  popular: "what most have had",
  "recently popular": "what most have had of late",
  "own history": "what the same one has had",
  "item neighbours": "what others had with the same things",
  EASE: "a linear model from each item to each other",
  "Markov chain": "what most often followed the last one",
};
const TESTS = { new: "new pairs", repeats: "repeats too", next: "the very next one" };

const interval = (value, [low, high], show = (x) => x.toFixed(3)) => [show(value), html("small", {}, `${show(low)} to ${show(high)}`)];
const figures = (values) => facts(Object.entries(values).filter(([, value]) => value !== null)
  .map(([name, value]) => [FIGURES[name] ?? name, number(value)]));

/** A card that says that it waits, and asks until the server has its answer. */
function awaited(title, waiting, route, query, render) {
  const placeholder = card(title, null, html("p", { role: "status" }, waiting));
  async function poll() {
    if (!placeholder.isConnected || placeholder.closest("[hidden]")) return;
    const answer = await ask(route, query).catch((error) => error);
    if (answer.is_running) setTimeout(poll, POLLING);
    else placeholder.replaceWith(answer instanceof Error ? card(title, null, say(answer.message)) : render(answer) ?? "");
  }
  setTimeout(poll);
  return placeholder;
}

function baselines({ baselines: lines, verdict, rows, warnings = [] }) {
  const hasCatalogue = "catalogue_coverage" in lines.model;
  const body = Object.entries(lines).map(([name, own]) => [
    name === "model" ? strong("this model") : [name, name in METHODS ? html("small", {}, METHODS[name]) : null],
    interval(own["ndcg@10"], own.interval),
    "lead" in own ? interval(own.lead, own.lead_interval, signed) : "",
    ...(hasCatalogue ? [percent(own.catalogue_coverage)] : []),
  ]);
  const header = ["Method", "NDCG@10", "The model's lead", ...(hasCatalogue ? ["Share of the catalogue shown"] : [])];
  const note = `On ${amount(rows, "row")} of the test, with 95% intervals. Each simple method got its best settings on this very test.`;
  return card("Beside simple methods", note, say(strong(verdict)), warnings.map((text) => say(text)), table("Baselines", header, body));
}

function benchmarks({ scores }) {
  if (!Object.keys(scores).length) return null;
  const body = Object.entries(scores).map(([name, own]) => [
    name, own.score === null || own.lower === null ? "too few pairs" : interval(own.score, [own.lower, own.upper]),
    `${own.covered} of ${own.total}`,
  ]);
  const note = "Rank correlation with people's ratings of English word pairs. Random vectors score 0; lambert evaluate sets others beside it.";
  return card("Word similarity", note, table("Benchmarks", ["Set", "Correlation", "Pairs known"], body));
}

function calibration(groups) {
  const levels = Object.keys(groups[0].covered);
  const body = groups.map((own) =>
    [own.group, `${number(own.lowest)} to ${number(own.highest)}`, ...levels.map((level) => percent(own.covered[level]))]);
  const tenths = groups.filter((own) => own.group.startsWith("tenth"));
  return card("Do its intervals hold?", "The share of the test inside each interval, from the smallest predictions to the largest. It should be the interval's own.",
    tenths.length ? coverageChart(tenths, ["0.5", "0.8", "0.9"]) : null,
    table("Coverage", ["Pairs", `Predicted ${valueName}`, ...levels.map((level) => percent(Number(level)))], body));
}

function measured({ holdout, validation }) {
  const [isTested, isValidated] = [holdout, validation].map((values) => Object.keys(values).length > 0);
  if (isTested) return card("On data that training did not see", null, figures(holdout));
  const remedy = say(`Train with ${isTimed ? "--test-after DATE" : "--holdout 0.2"} to see how well it `
    + `${isText ? "predicts counts" : "does on pairs that it has not seen"}.`);
  if (!isValidated) return card("Not tested on its own data", null, remedy);
  const note = "A trial model was trained without a part of the data, and judged on that part. "
    + "The settings were chosen on it too, so the figure leans high. It is not a test.";
  return card("On validation data, while it was trained", note, figures(validation), remedy);
}

export default {
  id: "quality",
  title: "Quality",
  controls: model.tests.length > 1 ? [{ name: "test", label: "Compare on", options: model.tests.map((test) => [test, TESTS[test]]) }] : [],
  example: {},

  render(answer, { test = model.tests[0] }) {
    const waiting = "Ranking with the simple methods too, which takes minutes on a large table. You can leave, and come back.";
    return [measured(answer), stack(
      test ? awaited("Beside simple methods", waiting, "baselines", { test }, baselines) : null,
      isText ? awaited("Word similarity", "Scoring…", "benchmarks", {}, benchmarks) : null,
      answer.coverage.length ? calibration(answer.coverage) : null,
    )];
  },
};
