import { address } from "../api.js";
import { nameOf } from "../dom.js";
import { meaning, recommended } from "../lists.js";
import { amount, day, isTimed, model, noun } from "../model.js";
import { card, onward, pageOf, say } from "../parts.js";

export default {
  id: "audience",
  title: "Audience",
  button: "Find",
  controls: [
    { name: "column", label: `For the ${noun("column")}`, keys: true, side: "column" },
    { name: "new", label: "Among", options: [["true", "those who have not had it"], ["false", "all"]] },
    { name: "top", label: "How many", options: ["10", "20", "50", "100"], value: "20" },
  ],
  example: { column: model.examples.column.key },
  subject: ({ asked }) => nameOf(asked.column),

  render(answer) {
    const { asked: { column }, results, holders } = answer;
    const link = (entry) => address("pair", { row: entry.key, column: column.key });
    const listed = results.map((result) => ({ ...result, remark: result.has_had && "has had it" }));
    return [
      card(`The audience of ${nameOf(column)}`, meaning(answer), recommended(listed, link, (entry) => pageOf("row", entry))),
      card(nameOf(column), null,
        say(`${amount(holders, "row")} had it${isTimed ? ` up to ${day(model.blend.now)}` : ""}.`),
        onward(["Others like it", address("neighbours", { side: "column", key: column.key })])),
    ];
  },
};
