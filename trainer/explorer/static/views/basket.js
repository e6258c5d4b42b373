import { address } from "../api.js";
import { html, label, nameOf } from "../dom.js";
import { model, noun } from "../model.js";
import { card, ranking, say, spanOf } from "../parts.js";

export default {
  id: "basket",
  title: "Basket",
  applies: model.kind === "counts",
  button: "Add",
  controls: [
    { name: "add", label: `Add a ${noun("column")}`, keys: true, side: "column", optional: true },
    { name: "item", list: true },
  ],
  example: {},

  /** What is typed joins the basket, and leaves the field. */
  prepare: ({ add, item }) => ({ item: add === null ? item : [...item, add] }),

  render({ items, results }) {
    const keys = items.map((entry) => entry.key);
    const lines = items.map((entry) => html("li", {}, html("span", {}, label(entry)), html("a", {
      href: address("basket", { item: keys.filter((key) => key !== entry.key) }), "aria-label": `Remove ${nameOf(entry)}`,
    }, "Remove")));
    const link = (entry) => address("basket", { item: [...keys, entry.key] });
    return [
      card("In the basket", "An anonymous visitor's.", items.length ? html("ul", { class: "basket" }, lines) : say("Nothing yet.")),
      card(items.length ? "Recommended for this basket" : "The best sellers",
        "By score, with what adds most to that. Pick one to add it.", ranking(results, link, spanOf(results))),
    ];
  },
};
