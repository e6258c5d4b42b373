import { nameOf } from "../dom.js";
import { map, mapNote } from "../map.js";
import { model, sideControl } from "../model.js";
import { card, neighboursOf, ranking } from "../parts.js";

export default {
  id: "analogy",
  title: "Analogy",
  button: "Solve",
  hint: `A is to B as C is to what?${model.examples.analogy ? ` Try ${model.examples.analogy.join(", ")}.` : ""}`,
  controls: [
    ...sideControl,
    { name: "a", label: "A", keys: true },
    { name: "b", label: "is to B", keys: true },
    { name: "c", label: "as C is to?", keys: true },
    { name: "method", label: "Method", options: [["3cosadd", "add (3CosAdd)"], ["3cosmul", "multiply (3CosMul)"]] },
  ],
  subject: ({ asked }) => Object.values(asked).map(nameOf).join(", "),

  render({ results, map: picture }, query) {
    const link = neighboursOf(query.side);
    const [a, b, c] = picture.points.map(nameOf);
    const note = query.method === "3cosmul" ? "By the product of cosines with B and C over that with A." : "By cosine with B − A + C.";
    return [
      card(`${a} is to ${b} as ${c} is to …`, note, ranking(results, link, [0, Math.max(1, results[0]?.score ?? 1)])),
      card("The two relations", mapNote(picture),
        map(picture.points, { marked: [3], link, arrows: [[0, 1], [2, 3]], height: 360 })),
    ];
  },
};
