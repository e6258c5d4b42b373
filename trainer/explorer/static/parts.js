// What the views are made of.

import { address } from "./api.js";
import { html, label, nameOf } from "./dom.js";
import { firstSide, model } from "./model.js";

export const neighboursOf = (side = firstSide, rest = {}) => (entry) =>
  address("neighbours", { ...rest, side, key: entry.key });

/** The view that is about one key of a table, if the model has that view. */
export function pageOf(side, entry) {
  const [view, text] = side === "row" ? ["recommend", "recommendations"] : ["audience", "audience"];
  if (!model.views.includes(view)) return null;
  return { text, description: `The ${text} of ${nameOf(entry)}`, href: address(view, { [side]: entry.key }) };
}

export const card = (title, note, ...content) =>
  html("div", { class: "card" }, html("h2", {}, title), note ? html("p", { class: "note" }, note) : null, ...content);

export const stack = (...cards) => html("div", { class: "stack" }, ...cards);

/** Cards that take the whole width, side by side as far as they fit. */
export const shelf = (...cards) => html("div", { class: "shelf" }, ...cards);

export const say = (...content) => html("p", {}, ...content);

/** What must be read before an answer is trusted. */
export const alert = (text) => html("p", { class: "alert" }, text);

/** Links to other views, each a text and an address. */
export const onward = (...links) =>
  (links.length ? html("p", { class: "onward" }, links.map(([text, href]) => html("a", { href }, text))) : null);

export const strong = (text) => html("strong", {}, text);

export const facts = (pairs) =>
  html("dl", {}, pairs.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));

export const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(3)}`;

/** A table whose first column names its rows. On a phone, each cell stands under its own heading. */
export const table = (title, [corner, ...header], rows) =>
  html("div", { class: "scroll", role: "group", "aria-label": title, tabindex: 0 }, html("table", {},
    html("thead", {}, html("tr", {}, [corner, ...header].map((text) => html("th", { scope: "col" }, text)))),
    html("tbody", {}, rows.map(([first, ...rest]) =>
      html("tr", {}, html("th", { scope: "row" }, first), rest.map((cell, at) => html("td", { "data-heading": header[at] }, cell)))))));

/** Words in a line, each a link. */
export const chips = (entries, link) => (entries.length
  ? html("ul", { class: "chips" }, entries.map((entry) => html("li", {}, html("a", { href: link(entry) }, label(entry)))))
  : html("p", { class: "note" }, "None."));

/** A span for bars whose scores have no natural zero. */
export function spanOf(results) {
  const scores = results.map((result) => result.score);
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  return [low - (high - low || 1) / 4, high];
}

/**
 * Results with bars that span `[low, high]`. One without a key is a reference line. A result may
 * have a `figure` in place of its score, a `remark` and a link to `more` beside its name, and a
 * `because` below it.
 */
export function ranking(results, link, [low, high]) {
  if (!results.length) return say("There is nothing to list.");
  return html("ol", { class: "ranking" }, results.map((result) => {
    const bar = html("div", { class: "bar" });
    bar.style.width = `${100 * Math.min(1, Math.max(0, (result.score - low) / (high - low || 1)))}%`;
    const spread = "deviation" in result ? ` ± ${result.deviation.toFixed(3)}` : "";
    const target = "key" in result && link(result);
    return html("li", { class: "key" in result ? "result" : "chance" },
      html("span", {},
        target ? html("a", { href: target }, label(result)) : html("bdi", {}, result.name),
        result.remark ? html("small", { class: "remark" }, result.remark) : null,
        result.more ? html("a", { class: "more", href: result.more.href, "aria-label": result.more.description }, result.more.text) : null),
      html("div", {}, bar),
      html("span", { class: "number" }, result.figure ?? result.score.toFixed(3) + spread),
      result.because ? html("small", { class: "because" }, result.because) : null);
  }));
}
