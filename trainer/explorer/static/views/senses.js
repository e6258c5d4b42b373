import { address } from "../api.js";
import { html, nameOf, percent } from "../dom.js";
import { model } from "../model.js";
import { alert, card, chips, ranking, say, shelf, strong } from "../parts.js";

const MARKS = { sure: "the sense in your sentence", unsure: "the likelier one, but in doubt" };

/** The probabilities are not calibrated to finer than this. */
function rounded(probability) {
  if (probability > 0.99) return "over 99%";
  return probability < 0.01 ? "under 1%" : `${Math.round(100 * probability)}%`;
}

export default {
  id: "senses",
  title: "Senses",
  button: "Show",
  controls: [{ name: "word", label: "Word", keys: true }, { name: "sentence", label: "A sentence to try", optional: true }],
  example: { word: (model.examples.senses ?? model.examples.row).key },
  subject: ({ asked }) => nameOf(asked.word),

  render({ asked: { word }, senses, verdict, message }) {
    const link = (entry) => address("senses", { word: entry.key });
    const likeliest = Math.max(...senses.map((sense) => sense.probability));
    const isSplit = senses.length > 1;
    const cards = senses.map((sense, index) => {
      const mark = verdict in MARKS && sense.probability === likeliest && MARKS[verdict];
      const own = card(
        isSplit ? [`${nameOf(word)}, sense ${index + 1}`, mark ? html("small", { class: "mark" }, mark) : null] : nameOf(word),
        isSplit ? `${percent(sense.share)} of its uses in the text.` : "The model has one sense for it.",
        isSplit && verdict && sense.probability !== null ? say("In your sentence: ", strong(rounded(sense.probability))) : null,
        sense.contexts.length ? [html("h3", {}, "Words beside it that tell this sense"), chips(sense.contexts, link)] : null,
        html("h3", {}, "Words of like meaning, by cosine"), ranking(sense.results, link, [0, 1]));
      own.classList.toggle("marked", Boolean(mark));
      return own;
    });
    const finding = message && card("Your sentence", null, verdict === "sure" ? say(strong(message)) : alert(message));
    return [finding && shelf(finding), shelf(cards)];
  },
};
