import { address } from "../api.js";
import { nameOf, percent } from "../dom.js";
import { model } from "../model.js";
import { card, ranking, say, shelf, strong } from "../parts.js";

export default {
  id: "senses",
  title: "Senses",
  applies: model.has_senses,
  button: "Show",
  controls: [{ name: "word", label: "Word", keys: true }, { name: "sentence", label: "A sentence to try", optional: true }],
  example: { word: (model.examples.senses ?? model.examples.row).key },

  render({ asked: { word }, senses, message, too_rare: tooRare }, query) {
    const link = (entry) => address("senses", { word: entry.key });
    if (senses.length === 1) {
      const reason = tooRare ? "It is too rare to tell whether it has several senses." : "Its uses did not support more than one sense.";
      return [card(nameOf(word), reason, ranking(senses[0].results, link, [0, 1]))];
    }
    return [shelf(senses.map((sense, index) => card(
      `${nameOf(word)}, sense ${index + 1}`, `${percent(sense.share)} of its uses in the text.`,
      sense.probability === null ? say(message) : query.sentence ? say("In your sentence: ", strong(percent(Math.round(1000 * sense.probability) / 1000))) : null,
      ranking(sense.results, link, [0, 1]))))];
  },
};
