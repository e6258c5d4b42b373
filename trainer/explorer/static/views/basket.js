import { address } from "../api.js";
import { html, label, nameOf } from "../dom.js";
import { listControls, meaning, recommended } from "../lists.js";
import { noun } from "../model.js";
import { card, say } from "../parts.js";

export default {
  id: "basket",
  title: "Basket",
  button: "Add",
  controls: [
    { name: "add", label: `${noun("column")} to add`, keys: true, side: "column", into: "item", optional: true },
    { name: "item", list: true },
    { name: "row", label: `${noun("row")}, if known`, keys: true, side: "row", optional: true },
    ...listControls,
  ],
  example: {},
  subject: ({ items }) => items.map(nameOf).join(", "),

  render(answer, query) {
    const { items, results, asked: { row } } = answer;
    const keys = items.map((entry) => entry.key);
    const holding = (item) => address("basket", { ...query, add: null, item });
    const lines = items.map((entry) => html("li", {}, html("span", {}, label(entry)), html("a", {
      href: holding(keys.filter((key) => key !== entry.key)), "aria-label": `Remove ${nameOf(entry)}`,
    }, "Remove")));
    const owner = row ? `It belongs to ${nameOf(row)}.` : "An anonymous visitor's.";
    const title = items.length ? "Recommended for this basket" : row ? `Recommended for ${nameOf(row)}` : "The best sellers";
    return [
      card("In the basket", `${owner} The last is the newest.`, items.length ? html("ul", { class: "basket" }, lines) : say("Nothing yet.")),
      card(title, `${meaning(answer, query)} Pick one to add it.`, recommended(results, (entry) => holding([...keys, entry.key]))),
    ];
  },
};
