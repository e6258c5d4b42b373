// Ties the forms to the address, which holds the view and its question: so Back and links work.

import { ask } from "./api.js";
import { html, label, number } from "./dom.js";
import { Field } from "./field.js";
import * as views from "./views.js";

const model = await ask("model");
const isText = model.kind === "text";
const firstSide = isText ? "row" : "column";

/** A view with a form, whose question goes to the route of the same name. */
class Question {
  #request = 0;

  constructor(section) {
    this.section = section;
    this.form = section.querySelector("form");
    this.status = section.querySelector("[role=status]");
    this.answer = section.querySelector(".answer");
    this.selects = [...this.form.querySelectorAll("select")];
    this.defaults = Object.fromEntries(this.selects.map((select) => [select.name, select.value]));
    this.fields = [...this.form.querySelectorAll("input")].map(
      (input) => new Field(input, () => input.dataset.side ?? this.side, () => this.submit()));
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.submit();
    });
    for (const select of this.selects) {
      select.addEventListener("change", () => {
        if (select.name === "side") this.fields.forEach((field) => field.show(null));
        else if (!this.firstEmpty) this.submit();
      });
    }
  }

  get side() {
    return this.form.elements.side?.value ?? firstSide;
  }

  get firstEmpty() {
    return this.fields.find((field) => field.value === null);
  }

  get query() {
    const typed = this.fields.map((field) => [field.input.name, field.value]);
    return { side: this.side, ...Object.fromEntries([...this.selects.map((s) => [s.name, s.value]), ...typed]) };
  }

  submit() {
    this.fields.forEach((field) => field.close());
    if (this.firstEmpty) return this.firstEmpty.input.focus();
    const target = views.address(this.section.id, this.query);
    if (location.hash === target) this.#ask();
    else location.hash = target;
  }

  /** Fill the form from the address; with no question there, keep the last answer. */
  open(given) {
    if (!given.size) return;
    for (const select of this.selects) select.value = given.get(select.name) ?? this.defaults[select.name];
    for (const field of this.fields) field.value = given.get(field.input.name);
    if (!this.firstEmpty) this.#ask();
  }

  async #ask() {
    const [request, query] = [++this.#request, this.query];
    this.answer.setAttribute("aria-busy", true);
    this.status.replaceChildren();
    const slow = setTimeout(() => request === this.#request && this.status.append("Working…"), 1000);
    const answer = await ask(this.section.id, query).catch((error) => error);
    clearTimeout(slow);
    if (request !== this.#request) return;
    const hadFocus = this.answer.contains(document.activeElement);
    if (answer instanceof Error) this.#refuse(answer, query);
    else this.#show(answer, query);
    this.answer.setAttribute("aria-busy", false);
    if (hadFocus) this.answer.querySelector("a")?.focus({ preventScroll: true });
  }

  #show(answer, query) {
    for (const field of this.fields) {
      const { name } = field.input;
      const [entry, untouched] = [answer.asked[name], field.value === query[name]];
      if (untouched && field.input.value !== entry.name) field.show(entry);
    }
    this.status.replaceChildren();
    this.answer.replaceChildren(...views[this.section.id](answer, query, model));
  }

  #refuse(error, query) {
    const wrong = this.fields.find((field) => query[field.input.name] === error.text);
    const links = (error.suggestions ?? []).map((entry) =>
      html("a", { href: views.address(this.section.id, { ...query, [wrong.input.name]: entry.key }) }, label(entry)));
    this.status.replaceChildren(error.message, links.length ? " Did you mean:" : "", ...links);
    this.answer.replaceChildren();
  }
}

function describeModel() {
  const [rows, columns] = model.shape.map(number);
  const size = isText ? `${rows} words` : `${rows} rows × ${columns} columns`;
  document.title = `${model.name} · Lambert explorer`;
  document.querySelector("#name").textContent = model.name;
  document.querySelector("#outline").textContent = `${size} · ${model.dim} dimensions · ${model.model}`;
  const unused = isText ? "[data-tables], #recommend, [aria-controls=recommend]" : "[data-text]";
  document.querySelectorAll(unused).forEach((element) => element.remove());
  document.querySelector("#training .answer").append(...views.training(model));
}

describeModel();
const tabs = [...document.querySelectorAll("[role=tab]")];
const viewOf = (tab) => tab.getAttribute("aria-controls");
const questions = new Map([...document.querySelectorAll("section:has(form)")].map(
  (section) => [section.id, new Question(section)]));
const openField = () => document.querySelector("section:not([hidden]) input");

function follow() {
  const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const view = tabs.map(viewOf).includes(asked) ? asked : "neighbours";
  for (const tab of tabs) {
    const chosen = viewOf(tab) === view;
    tab.setAttribute("aria-selected", chosen);
    tab.tabIndex = chosen ? 0 : -1;
    document.getElementById(viewOf(tab)).hidden = !chosen;
  }
  questions.get(view)?.open(new URLSearchParams(query));
}

function choose(tab) {
  if (tab.getAttribute("aria-selected") !== "true") history.pushState(null, "", `#${viewOf(tab)}`);
  follow();
  tab.focus();
}

tabs.forEach((tab, index) => {
  tab.addEventListener("click", () => choose(tab));
  tab.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.altKey) choose(tabs.at((index + step) % tabs.length));
  });
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") {
    event.preventDefault();
    if (!openField()) choose(tabs[0]);
    openField().focus();
    openField().select();
  } else if (tabs[event.key - 1]) {
    choose(tabs[event.key - 1]);
  }
});

document.querySelector("#views").textContent = tabs.length;
window.addEventListener("hashchange", follow);
if (!location.hash) {
  history.replaceState(null, "", views.address("neighbours", { side: firstSide, key: model.examples[firstSide].key }));
}
follow();
openField()?.focus();
openField()?.select();
