// One view on the page: it asks the route of the same name, and shows the answer or the refusal.

import { address, ask } from "./api.js";
import { html, label } from "./dom.js";
import { Form } from "./form.js";
import { model } from "./model.js";
import { arrive, hasArrived, record } from "./places.js";

/** The question with another value, or with none, in place of the one that was refused. */
function replaced(query, { field, text }, key) {
  const value = query[field];
  if (!Array.isArray(value)) return { ...query, [field]: key };
  return { ...query, [field]: value.map((own) => (own === text ? key : own)).filter((own) => own !== null) };
}

export class Panel {
  #request = 0;
  #submissions = Promise.resolve();

  constructor(view) {
    this.view = view;
    this.form = new Form(view, (how) => this.#submit(how));
    this.status = html("div", { role: "status" });
    this.answer = html("div", { class: "answer" });
    this.section = html("section", { id: view.id, role: "tabpanel", "aria-labelledby": `${view.id}-tab`, hidden: "" },
      view.controls?.length ? this.form.element : null, this.status, this.answer);
  }

  /** Show what an address asks. With `reveals`, scroll to the answer. */
  async open(given, reveals) {
    const place = arrive(this.view);
    const remarks = this.form.fill(given);
    this.#setTitle();
    const isShown = await this.#ask(this.form.query, remarks);
    if (!isShown) return;
    if (place) this.#restore(place);
    else if (reveals) this.#reveal();
    hasArrived();
  }

  /** The question is read at once, and asked after any earlier ones, so that typing can go on. */
  #submit({ isFinal = true, isPassing = false } = {}) {
    if (isFinal && this.form.missing) {
      this.form.missing.focus();
      this.form.settle();
      return;
    }
    const taken = this.form.take();
    this.#submissions = this.#submissions.then(async () => {
      const query = this.form.join(await taken);
      if (this.section.hidden) return;
      record(this.view, address(this.view.id, query), isPassing);
      this.#ask(query, []).then((isShown) => {
        if (isShown && isFinal) this.#reveal();
        if (isShown) hasArrived();
      });
    });
  }

  /** Gives false if another question or view has come first. */
  async #ask(query, remarks) {
    const request = ++this.#request;
    this.answer.setAttribute("aria-busy", true);
    this.status.replaceChildren();
    const isLatest = () => request === this.#request;
    const slow = setTimeout(() => isLatest() && this.status.append(this.view.slow ?? "Working…"), 1000);
    const { answer, asked, refusals } = await this.#answer(query);
    clearTimeout(slow);
    if (!isLatest()) return false;

    const hadFocus = this.answer.contains(document.activeElement);
    const lines = [...remarks, ...refusals.map((error) => this.#explain(error, query, answer)), ...(answer?.warnings ?? [])];
    this.status.replaceChildren(...lines.map((line) => html("p", {}, line)));
    for (const error of refusals) this.form.forget(error);
    if (answer) this.form.name(answer.asked ?? {}, asked);
    const hint = refusals.length ? [] : [html("p", { class: "note wide" }, this.view.hint ?? "Fill in the form.")];
    this.answer.replaceChildren(...(answer ? this.view.render(answer, asked).filter(Boolean) : hint));
    this.answer.setAttribute("aria-busy", false);
    if (this.section.hidden) return false;
    if (hadFocus) this.answer.querySelector("a")?.focus({ preventScroll: true });
    this.#setTitle(answer && this.view.subject?.(answer, asked));
    return true;
  }

  /** A mistake in a part that the question can do without does not cost the rest of the answer. */
  async #answer(query) {
    const refusals = [];
    if (this.view.isLocal) return { answer: {}, asked: query, refusals };
    if (!this.form.isComplete(query)) return { refusals };
    for (let asked = query; ;) {
      try {
        return { answer: await ask(this.view.id, asked), asked, refusals };
      } catch (error) {
        refusals.push(error);
        const rest = replaced(asked, error, null);
        if (!this.form.isOptional(error.field) || address("", rest) === address("", asked)) return { refusals };
        asked = rest;
      }
    }
  }

  /** Each suggestion leads to the same question, with its key in place of the unknown text. */
  #explain(error, query, answer) {
    const mended = (key) => address(this.view.id, this.form.withAdded(replaced(query, error, key)));
    const links = (error.suggestions ?? []).map((entry) => html("a", { href: mended(entry.key) }, label(entry)));
    return [error.message, answer ? " The answer is without it." : "", links.length ? " Did you mean:" : "", links];
  }

  #setTitle(subject) {
    document.title = [subject, this.view.title, model.name].filter(Boolean).join(" · ");
  }

  #reveal() {
    if (this.section.getBoundingClientRect().top < 0) this.section.scrollIntoView();
    (this.status.firstChild ?? this.answer.querySelector("h2"))?.scrollIntoView({ block: "nearest" });
  }

  #restore({ top, href }) {
    [...this.answer.querySelectorAll("a")].find((link) => link.getAttribute("href") === href)?.focus({ preventScroll: true });
    scrollTo(0, top);
  }
}
