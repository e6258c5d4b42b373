import { html } from "../dom.js";
import { isText } from "../model.js";
import { card, chips, neighboursOf, ranking, say, shelf, stack, strong } from "../parts.js";

export default {
  id: "texts",
  title: "Texts",
  applies: isText,
  button: "Compare",
  hint: "How alike in meaning are two words, phrases or sentences?",
  controls: [{ name: "one", label: "One text" }, { name: "other", label: "Another" }],

  render({ similarity, texts }, query) {
    const link = neighboursOf();
    const cards = texts.map(({ words, nearest }, index) => card(
      html("bdi", {}, [query.one, query.other][index]), "Each word's cosine with the other text.",
      ranking(words.map((word) => ({ ...word, remark: word.guessed && "guessed from its spelling" })),
        (word) => !word.guessed && link(word), [0, 1]),
      html("h3", {}, "Other words near this text"), chips(nearest, link)));
    return [html("div", { class: "wide" }, stack(
      card("Similarity", "1 is the same direction and 0 is unrelated. Word order is ignored.",
        say("Their cosine is ", strong(similarity.toFixed(3)), ".")),
      shelf(cards)))];
  },
};
