import { coverageChart } from "../charts.js";
import { html, number, percent } from "../dom.js";
import { isText, isTimed, repeatsControl, valueName } from "../model.js";
import { card, facts, say, signed, stack, strong, table } from "../parts.js";

const FIGURES = {
  "ndcg@10": "Quality of the first ten, from 0 to 1 (NDCG@10)",
  "recall@10": "Share of the test found in the first ten",
  "ndcg@10_with_repeats": "NDCG@10, with repeats",
  "recall@10_with_repeats": "Share found, with repeats",
  coverage: "Share of the test inside its 90% interval",
  log_likelihood: "Log-probability for each filled cell",
  filled_log_likelihood: "Log-probability of a filled cell",
  rmse: "Root mean squared error",
  loss: "Loss",
  cells: "Pairs in the test",
  known_cells: "Of those, with known keys",
  impossible_cells: "Of those, with a value that the model rules out",
};

const interval = (value, [low, high], show = (x) => x.toFixed(3)) => [show(value), html("small", {}, `${show(low)} to ${show(high)}`)];

function baselines({ baselines: lines, verdict, rows }) {
  const body = Object.entries(lines).map(([name, own]) => [
    name === "model" ? strong("this model") : name,
    interval(own["ndcg@10"], own.interval),
    "lead" in own ? interval(own.lead, own.lead_interval, signed) : "",
    percent(own.catalogue_coverage),
  ]);
  const note = `On ${number(rows)} rows of the test, with 95% intervals. Each baseline got its best settings on this very test.`;
  return card("Beside simple methods", note, say(verdict),
    table("Baselines", ["Method", "NDCG@10", "The model's lead", "Share of the catalogue shown"], body));
}

function benchmarks(scores) {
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

export default {
  id: "quality",
  title: "Quality",
  controls: repeatsControl,
  example: {},
  slow: "Ranking with the simple methods too. On a large table this takes minutes…",

  render(answer) {
    const figures = Object.entries(answer.holdout).filter(([, value]) => value !== null);
    const remedy = isTimed ? "--test-after DATE" : "--holdout 0.2";
    const tested = figures.length
      ? card("On data that training did not see", answer.note, facts(figures.map(([name, value]) => [FIGURES[name] ?? name, number(value)])))
      : card("Not tested on its own data", null, say(`Train with ${remedy} to see how well it ${isText ? "predicts counts" : "does on pairs that it has not seen"}.`));
    const others = [
      answer.baselines ? baselines(answer) : null,
      answer.benchmarks ? benchmarks(answer.benchmarks) : null,
      answer.coverage.length ? calibration(answer.coverage) : null,
    ];
    return [tested, stack(others)];
  },
};
