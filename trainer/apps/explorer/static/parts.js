// What each view shows for the server's answer: a list of cards.

import { curve, histogram, map } from "./charts.js";
import { html, label, nameOf, number, percent } from "./dom.js";

export const address = (view, query) => `#${view}?${new URLSearchParams(query)}`;

const neighboursOf = (query) => (entry) =>
  address("neighbours", { side: query.side, key: entry.key, ...(query.top && { top: query.top }) });

const card = (title, note, ...content) =>
  html("div", { class: "card" }, html("h2", {}, title), note && html("p", {}, note), ...content);

const facts = (pairs) =>
  html("dl", {}, pairs.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));

/** Results with bars that span `[low, high]`. A result without a key is a reference line. */
function ranking(results, link, [low, high]) {
  if (!results.length) return html("p", {}, "There is nothing to list.");
  return html("ol", {}, results.map((result) => {
    const bar = html("div", { class: "bar" });
    bar.style.width = `${100 * Math.max(0, (result.score - low) / (high - low || 1))}%`;
    const spread = "deviation" in result ? ` ± ${result.deviation.toFixed(3)}` : "";
    return html("li", { class: "key" in result ? "result" : "chance" },
      "key" in result ? html("a", { href: link(result) }, label(result)) : html("span", {}, result.name),
      html("div", {}, bar),
      html("span", { class: "number" }, result.score.toFixed(3) + spread));
  }));
}

const mapNote = ({ kept }) =>
  `The first two principal components of these unit vectors keep ${Math.round(100 * kept)}% of their spread.`;

export function neighbours(answer, query, model) {
  const link = neighboursOf(query);
  const chance = { name: "chance level", score: answer.chance };
  const results = [...answer.results, chance].sort((a, b) => b.score - a.score);
  const unit = model.kind === "text" ? "occurrences" : "filled cells";
  const note = `${number(answer.frequency)} ${unit}. By cosine; the chance level is the nearest among as many random vectors.`;
  return [
    card(`Nearest to ${nameOf(answer.asked.key)}`, note, ranking(results, link, [0, 1])),
    card("Map of the neighbourhood", mapNote(answer.map), map(answer.map.points, { marked: 0, link })),
  ];
}

export function analogy({ results, map: picture }, query) {
  const link = neighboursOf(query);
  const [a, b, c] = picture.points.map(nameOf);
  const note = query.method === "3cosmul" ? "By the product of cosines with B and C over that with A." : "By cosine with B − A + C.";
  return [
    card(`${a} is to ${b} as ${c} is to …`, note, ranking(results, link, [0, Math.max(1, results[0]?.score ?? 1)])),
    card("The two relations", mapNote(picture),
      map(picture.points, { marked: 3, link, arrows: [[0, 1], [2, 3]], height: 360 })),
  ];
}

export function pair(answer, query, model) {
  const unit = model.kind === "real" ? "value" : "count";
  const rows = [["Score", number(answer.score)]];
  if ("nonzero" in answer) rows.push(["Chance that it is not 0", percent(answer.nonzero)]);
  if ("median" in answer) {
    rows.push(["Median", number(answer.median)], ["90% interval", `${number(answer.lower)} to ${number(answer.upper)}`]);
  }
  return [
    card(`${nameOf(answer.asked.row)} with ${nameOf(answer.asked.column)}`, null, facts(rows)),
    card(`Predicted ${unit}`, answer.note, answer.bins ? histogram(answer.bins, unit) : null),
  ];
}

export function recommend({ asked: { row }, results, seen, seen_count: count }) {
  const link = neighboursOf({ side: "column" });
  const range = (list) => {
    const scores = list.map((result) => result.score);
    const [low, high] = [Math.min(...scores), Math.max(...scores)];
    return [low - (high - low || 1) / 4, high];
  };
  const span = range([...results, ...seen]);
  const shown = count > seen.length ? `The ${seen.length} with the highest score, of ${number(count)}.` : "By score.";
  return [
    card(`${nameOf(row)} has already`, shown, ranking(seen, link, span)),
    card(`Recommended for ${nameOf(row)}`, "Columns that the row does not have, by score.", ranking(results, link, span)),
  ];
}

export function training(model) {
  const show = (value) => {
    if (typeof value === "number") return number(value);
    return typeof value === "string" ? value : JSON.stringify(value);
  };
  const groups = {
    "Held out": model.holdout,
    Options: model.options,
    Likelihood: { ...model.likelihood?.settings, ...model.likelihood?.shared },
    Libraries: model.libraries,
  };
  const tables = Object.entries(groups).flatMap(([title, group]) => {
    const set = Object.entries(group ?? {}).filter(([, value]) => value !== null);
    return set.length ? [card(title, null, facts(set.map(([name, value]) => [name, show(value)])))] : [];
  });
  const curves = Object.entries(model.history ?? {})
    .filter(([, values]) => values.some((value) => value !== null))
    .map(([name, values]) => card(name, null, curve(name, values)));
  if (!curves.length) curves.push(card("No training curve", "This model was not trained in epochs."));
  return [html("div", { class: "stack" }, tables), html("div", { class: "stack" }, curves)];
}
