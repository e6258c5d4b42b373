import { address } from "../api.js";
import { html, number } from "../dom.js";
import { map, mapNote } from "../map.js";
import { model } from "../model.js";
import { card, chips, ranking, say, stack, strong } from "../parts.js";

const LEVEL = 0.05;
const entry = (word) => ({ key: word, name: word });
const small = (value) => (value < 0.001 ? "< 0.001" : `= ${value.toFixed(3)}`);

function verdict({ change, p_value: p, q_value: q, documents }) {
  const where = `It was compared in ${documents.map(number).join(" and ")} documents.`;
  if (p === null) return [strong("Too rare to judge."), ` ${where}`];
  const finding = q < LEVEL ? "It has changed" : "No change was found";
  return [strong(`${finding}.`), ` The change is ${change.toFixed(3)}, with p ${small(p)} and q ${small(q)}. ${where}`];
}

function oneWord({ word, map: picture }, query, link) {
  const arrows = Array.from({ length: Math.max(0, picture.steps - 1) }, (_, step) => [step, step + 1]);
  const marked = Array.from({ length: picture.steps }, (_, step) => step);
  return stack(
    card(`${word.word}, from ${query.first} to ${query.last}`, null, say(verdict(word)),
      html("h3", {}, "Contexts gained"), chips(word.gained.map(entry), link),
      html("h3", {}, "Contexts lost"), chips(word.lost.map(entry), link)),
    card("Its path through the periods", mapNote(picture), map(picture.points, { marked, arrows, link, height: 380 })),
    card("Its neighbours in each period", null, model.periods.flatMap((name) =>
      [html("h3", {}, name), chips(word.neighbours[name].map(([key]) => entry(key)), link)])));
}

export default {
  id: "change",
  title: "Change",
  applies: model.periods.length > 0,
  button: "Show",
  controls: [
    { name: "word", label: "A word to follow", keys: true, optional: true },
    { name: "first", label: "From", options: model.periods },
    { name: "last", label: "To", options: model.periods, value: model.periods.at(-1) },
  ],
  example: {},

  render(answer, query) {
    const link = ({ key }) => address("change", { ...query, word: key });
    const results = answer.results.map((own) => ({
      ...entry(own.word), score: own.change, remark: own.q_value < LEVEL ? `q ${small(own.q_value)}` : "could be chance",
    }));
    const most = card("The words that changed most", "Of the words with a q below 0.05, about 1 in 20 at most is a false alarm.",
      ranking(results, link, [0, results[0]?.score ?? 1]));
    return [most, answer.word ? oneWord(answer, query, link) : card("One word", null, say("Pick a word to see its path through the periods."))];
  },
};
