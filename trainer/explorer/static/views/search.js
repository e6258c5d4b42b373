import { html, number } from "../dom.js";
import { model } from "../model.js";
import { card, say, shelf } from "../parts.js";

const { documents } = model;

function match({ line, pieces, shares_words: sharesWords }) {
  return html("li", {},
    html("small", {}, `Line ${number(line)}${sharesWords ? "" : " · none of your words, only near in meaning"}`),
    html("p", { dir: "auto" }, pieces.map(([text, isMatch]) => (isMatch ? html("mark", {}, text) : text))));
}

const withDocuments = {
  button: "Search",
  hint: documents && `Search the ${number(documents.count)} texts of ${documents.name}, by their words and by their meaning.`,
  controls: [
    { name: "query", label: "What to look for" },
    { name: "top", label: "How many", options: ["10", "20", "50", "100"] },
  ],
  subject: (_, { query }) => query.slice(0, 40),
  render: ({ results }) => [shelf(card(`The best of ${number(documents.count)} texts`, "The best come first. Words that match yours are marked.",
    results.length ? html("ol", { class: "matches" }, results.map(match)) : say("No text matches.")))],
};

const withoutDocuments = {
  isLocal: true,
  render: () => [shelf(card("There is nothing to search yet", null,
    say("Start the page again with ", html("code", {}, "--documents FILE"), ", which has a text on each line, or with a folder that ",
      html("code", {}, "lambert index"), " has written.")))],
};

export default { id: "search", title: "Search", ...(documents ? withDocuments : withoutDocuments) };
