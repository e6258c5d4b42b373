// One view on the page: it asks the route of the same name, and shows the answer or the refusal.

import { address, ask } from "./api.js";
import { html, label } from "./dom.js";
import { Form } from "./form.js";

export class Panel {
  #request = 0;

  constructor(view) {
    this.view = view;
    this.form = new Form(view, () => this.#submit());
    this.status = html("p", { role: "status" });
    this.answer = html("div", { class: "answer" });
    this.section = html("section", { id: view.id, role: "tabpanel", "aria-labelledby": `${view.id}-tab`, hidden: "" },
      view.controls?.length ? this.form.element : null, this.status, this.answer);
  }

  /** Show what an address asks. */
  open(given) {
    if (!this.view.controls) return this.answer.replaceChildren(...this.view.render());
    const refused = this.form.fill(given);
    if (!this.form.missing) return this.#ask(refused);
    this.#request++;
    this.status.replaceChildren(refused.join(" "));
    this.answer.replaceChildren(html("p", { class: "note wide" }, this.view.hint ?? "Fill in the form."));
    this.answer.setAttribute("aria-busy", false);
  }

  async #submit() {
    if (this.form.missing) {
      this.form.missing.focus();
      return this.form.settle();
    }
    await this.form.settle();
    const query = this.form.query;
    const target = address(this.view.id, this.view.prepare?.(query) ?? query);
    if (this.section.hidden) return;
    if (location.hash === target) this.#ask([]);
    else location.hash = target;
  }

  async #ask(remarks) {
    const [request, query] = [++this.#request, this.form.query];
    this.answer.setAttribute("aria-busy", true);
    this.status.replaceChildren();
    const slow = setTimeout(() => request === this.#request && this.status.append(this.view.slow ?? "Working…"), 1000);
    const answer = await ask(this.view.id, query).catch((error) => error);
    clearTimeout(slow);
    if (request !== this.#request) return;
    const hadFocus = this.answer.contains(document.activeElement);
    this.status.replaceChildren(remarks.join(" "));
    if (answer instanceof Error) this.#refuse(answer, query);
    else this.#show(answer, query);
    this.answer.setAttribute("aria-busy", false);
    if (hadFocus) this.answer.querySelector("a")?.focus({ preventScroll: true });
    if (this.section.getBoundingClientRect().top < 0) this.section.scrollIntoView();
  }

  #show(answer, query) {
    for (const [name, field] of this.form.fields) {
      const entry = answer.asked?.[name];
      if (entry && field.value === query[name] && field.input.value !== entry.name) field.show(entry);
    }
    this.answer.replaceChildren(...this.view.render(answer, query));
  }

  /** Each suggestion leads to the same question, with its key in place of the unknown text. */
  #refuse(error, query) {
    const mended = (key) => address(this.view.id, Object.fromEntries(Object.entries(query).map(([name, value]) =>
      [name, name === "side" ? value : [value].flat().map((own) => (own === error.text ? key : own))])));
    const links = (error.suggestions ?? []).map((entry) => html("a", { href: mended(entry.key) }, label(entry)));
    this.status.append(error.message, links.length ? " Did you mean:" : "", ...links);
    if (this.view.prepare && "text" in error) {
      this.status.append(html("a", { href: mended(null) }, "Go on without it"));
    }
    this.answer.replaceChildren();
  }
}
