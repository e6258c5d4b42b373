import { nameOf, number } from "../dom.js";
import { map, mapNote } from "../map.js";
import { amount, firstSide, isText, model, sideControl } from "../model.js";
import { card, neighboursOf, onward, pageOf, ranking } from "../parts.js";

const supportControl = isText ? [] : [{
  name: "supported", label: "Show", options: [["true", "those with enough data"], ["false", "all"]],
}];

export default {
  id: "neighbours",
  title: "Neighbours",
  button: "Search",
  hint: "Type a name or an identifier to see those most like it.",
  controls: [
    ...sideControl,
    { name: "key", label: "Nearest to", keys: true },
    { name: "top", label: "How many", options: ["10", "20", "50", "100"], value: "20" },
    ...supportControl,
  ],
  example: { side: firstSide, key: model.examples[firstSide].key },
  subject: ({ asked }) => nameOf(asked.key),

  render(answer, query) {
    const { side = firstSide, top, supported } = query;
    const link = neighboursOf(side, { top, supported });
    const support = (count) => (isText ? `${number(count)} uses` : amount(count, side === "row" ? "column" : "row"));
    const results = answer.results.map((result) => ({ ...result, remark: support(result.support), more: side === "row" && pageOf(side, result) }));
    const page = pageOf(side, answer.asked.key);
    results.push({ name: "chance level", score: answer.chance });
    const note = [
      `${isText ? "It has" : "It was seen with"} ${support(answer.frequency)}.`,
      "The figure is a cosine, which is 1 for the most alike. Random vectors would reach the chance level.",
      answer.least_support ? `Those with fewer than ${support(answer.least_support)} are left out.` : "",
    ].join(" ");
    return [
      card(`Nearest to ${nameOf(answer.asked.key)}`, note, page && onward([page.description, page.href]),
        ranking(results.sort((a, b) => b.score - a.score), link, [0, 1])),
      card("Map of the neighbourhood", mapNote(answer.map), map(answer.map.points, { marked: [0], link })),
    ];
  },
};
