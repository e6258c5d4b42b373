import { address } from "../api.js";
import { html, number } from "../dom.js";
import { map, mapNote } from "../map.js";
import { model, periodName } from "../model.js";
import { card, chips, ranking, say, stack, strong } from "../parts.js";

const VERDICTS = {
  "stands out": "It stands out: its use has changed more than that of 19 words in 20.",
  ordinary: "That is ordinary: style and topics make most words differ a little, and many changed more.",
  "could be chance": "Its difference could be chance.",
};
const periods = model.periods.map((name) => [name, periodName(name)]);
const entry = (word) => ({ key: word, name: word });
const small = (value) => (value < 0.001 ? "< 0.001" : `= ${value.toFixed(3)}`);

function standing({ rank, out_of: count, verdict, p_value: p, q_value: q, documents }) {
  const where = `It was compared in ${documents.map(number).join(" and ")} documents.`;
  if (rank === null) return say(strong("Too rare to judge."), ` ${where}`);
  return [
    say(strong(`Number ${number(rank)} of ${number(count)} words`), ` by how much they changed. ${VERDICTS[verdict]}`),
    html("p", { class: "note" }, `${where} Were the periods alike, so large a difference would have the chance p ${small(p)}. `
      + `Among the words that differ as clearly, the expected share of false alarms is q ${small(q)}. `
      + "Neither says that the difference is large."),
  ];
}

function company({ gained, lost }, last, link) {
  if (gained === null) return say("The words beside it are in the model's .data folder, which is not there.");
  return [
    html("h3", {}, `Words that stand beside it more often in “${periodName(last)}”`), chips(gained.map(entry), link),
    html("h3", {}, "And less often"), chips(lost.map(entry), link),
  ];
}

function oneWord({ word, map: picture }, { first, last }, link) {
  const marked = Array.from({ length: picture.steps }, (_, step) => step);
  const arrows = marked.slice(1).map((step) => [step - 1, step]);
  const points = picture.points.map((point, at) => (at < picture.steps ? { ...point, name: periodName(point.name) } : point));
  return stack(
    card(`${word.word}: “${periodName(last)}” against “${periodName(first)}”`, null, standing(word), company(word, last, link)),
    card("Its path through the periods", mapNote(picture), map(points, { marked, arrows, link, height: 380 })),
    card("Its neighbours in each period", null, periods.flatMap(([name, title]) =>
      [html("h3", {}, title), chips(word.neighbours[name].map(([key]) => entry(key)), link)])));
}

export default {
  id: "change",
  title: "Change",
  button: "Show",
  slow: "Testing the words in these two periods, which can take a minute…",
  controls: [
    { name: "word", label: "A word to follow", keys: true, optional: true },
    { name: "first", label: "From", options: periods },
    { name: "last", label: "To", options: periods, value: model.periods.at(-1) },
  ],
  example: {},
  subject: ({ word }) => word?.word,

  render(answer, query) {
    const link = ({ key }) => address("change", { ...query, word: key });
    const results = answer.results.map((own) => ({
      ...entry(own.word), score: own.change, remark: own.verdict === "could be chance" && own.verdict,
    }));
    const most = card("The words that changed most", "By how much further a word's use has moved than is usual at its frequency.",
      ranking(results, link, [0, results[0]?.score ?? 1]));
    most.classList.add("aside");
    return answer.word ? [oneWord(answer, query, link), most] : [most, card("One word", null, say("Pick a word to see its path through the periods."))];
  },
};
