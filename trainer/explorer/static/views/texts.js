import { html, number } from "../dom.js";
import { alert, card, chips, neighboursOf, ranking, say, shelf, stack, strong } from "../parts.js";

const MOST_NAMED = 12;

function remark({ status, like }) {
  if (status === "guessed") return `guessed from its spelling, like “${like}”`;
  return { weak: "a weak guess: no known word is spelled much like it", unknown: "unknown, left out" }[status];
}

/** The cosine cannot be read without knowing these. */
function caveat(lead, words) {
  const distinct = [...new Set(words)];
  const more = distinct.length > MOST_NAMED ? ` and ${number(distinct.length - MOST_NAMED)} more` : "";
  return distinct.length ? alert(`${lead}: ${distinct.slice(0, MOST_NAMED).join(", ")}${more}.`) : null;
}

function oneText({ words, unlisted, nearest }, text) {
  const link = neighboursOf();
  const listed = words.map((word) => ({ ...word, remark: remark(word), ...(word.status === "unknown" && { figure: "" }) }));
  return card(html("bdi", {}, text.length > 200 ? `${text.slice(0, 200)}…` : text), "Each word's cosine with the other text.",
    ranking(listed, (word) => word.status === "known" && link(word), [0, 1]),
    unlisted ? say(`The list ends here. ${number(unlisted)} more words are part of the comparison.`) : null,
    html("h3", {}, "Other words near this text"), chips(nearest, link));
}

export default {
  id: "texts",
  title: "Texts",
  button: "Compare",
  hint: "How alike in meaning are two words, phrases or sentences?",
  controls: [{ name: "one", label: "One text" }, { name: "other", label: "Another" }],
  subject: (_, { one }) => one.slice(0, 40),

  render({ similarity, texts }, query) {
    return [html("div", { class: "wide" }, stack(
      card("Similarity", "1 is the same direction and 0 is unrelated. Word order is ignored.",
        say("Their cosine is ", strong(similarity.toFixed(3)), "."),
        caveat("Unknown, left out", texts.flatMap((text) => text.unknown)),
        caveat("It rests on weak guesses for", texts.flatMap((text) => text.weak))),
      shelf(oneText(texts[0], query.one), oneText(texts[1], query.other))))];
  },
};
