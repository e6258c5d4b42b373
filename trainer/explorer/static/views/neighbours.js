import { nameOf, number } from "../dom.js";
import { map, mapNote } from "../map.js";
import { amount, firstSide, isText, model, sideControl } from "../model.js";
import { card, neighboursOf, ranking } from "../parts.js";

const supportControl = isText ? [] : [{
  name: "supported", label: "Show", options: [["true", "well supported"], ["false", "all"]],
}];

export default {
  id: "neighbours",
  title: "Neighbours",
  button: "Search",
  controls: [
    ...sideControl,
    { name: "key", label: "Nearest to", keys: true },
    { name: "top", label: "How many", options: ["10", "20", "50", "100"], value: "20" },
    ...supportControl,
  ],
  example: { side: firstSide, key: model.examples[firstSide].key },

  render(answer, query) {
    const { side = firstSide, top, supported } = query;
    const link = neighboursOf(side, { top, supported });
    const support = (count) => (isText ? `${number(count)} uses` : amount(count, side === "row" ? "column" : "row"));
    const results = answer.results.map((result) => ({ ...result, remark: support(result.support) }));
    results.push({ name: "chance level", score: answer.chance });
    const note = [
      `${isText ? "It has" : "It was seen with"} ${support(answer.frequency)}.`,
      "By cosine; the chance level is the nearest among as many random vectors.",
      answer.least_support ? `Those with fewer than ${support(answer.least_support)} are left out.` : "",
    ].join(" ");
    return [
      card(`Nearest to ${nameOf(answer.asked.key)}`, note, ranking(results.sort((a, b) => b.score - a.score), link, [0, 1])),
      card("Map of the neighbourhood", mapNote(answer.map), map(answer.map.points, { marked: [0], link })),
    ];
  },
};
