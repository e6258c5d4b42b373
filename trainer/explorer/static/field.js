// A text field that completes keys. It shows a display name, and stands for the key behind it.
// It follows ARIA's pattern for an editable combobox with a list.

import { ask } from "./api.js";
import { html, label } from "./dom.js";

export class Field {
  #chosen = null;
  #matches = [];
  #active = -1;
  #request = 0;
  #isWaiting = false;

  constructor(input, side, onChoice) {
    Object.assign(this, { input, side, onChoice });
    this.list = html("ul", { id: `${input.id}-matches`, role: "listbox", "aria-label": "Completions", tabindex: -1, hidden: "" });
    input.after(this.list);
    const attributes = {
      role: "combobox", "aria-controls": this.list.id, "aria-autocomplete": "list", "aria-expanded": false,
      autocapitalize: "off", spellcheck: false,
    };
    for (const [name, value] of Object.entries(attributes)) input.setAttribute(name, value);
    input.addEventListener("input", () => {
      this.#chosen = null;
      this.#activate(-1);
      this.#complete();
    });
    input.addEventListener("keydown", (event) => this.#press(event));
    input.addEventListener("blur", () => this.close());
  }

  /** The key or typed text; null if the field is empty. */
  get value() {
    return this.#chosen?.key ?? (this.input.value || null);
  }

  set value(key) {
    if (key !== this.value) this.show(key === null ? null : { key, name: key });
  }

  /** A text that was selected, to be typed over, stays so. */
  show(entry) {
    const { input } = this;
    const isSelected = input === document.activeElement && input.value && input.selectionEnd - input.selectionStart === input.value.length;
    this.#chosen = entry;
    input.value = entry?.name ?? "";
    if (isSelected) input.select();
  }

  /** The entry that a person means by the text that is there now, if there is one. */
  async settle() {
    const text = this.input.value;
    this.close();
    if (this.#chosen || !text) return this.#chosen;
    const { match } = await ask("find", { text, side: this.side() }).catch(() => ({}));
    if (match && text === this.input.value) this.show(match);
    return match;
  }

  close() {
    this.#request++;
    this.#offer([]);
  }

  async #complete() {
    const request = ++this.#request;
    this.#isWaiting = true;
    const query = { text: this.input.value, side: this.side() };
    const { matches } = await ask("complete", query).catch(() => ({ matches: [] }));
    if (request === this.#request) this.#offer(matches);
  }

  #offer(matches) {
    // The arrows may have moved through the earlier list while this one was on its way.
    const active = this.#matches[this.#active];
    [this.#matches, this.#isWaiting] = [matches, false];
    this.list.replaceChildren(...matches.map((entry, index) => {
      const option = html("li", { id: `${this.list.id}-${index}`, role: "option" }, label(entry));
      option.addEventListener("mousedown", (event) => event.preventDefault()); // Keeps the focus in the field.
      option.addEventListener("click", () => this.#choose(entry));
      return option;
    }));
    this.list.hidden = !matches.length;
    this.input.setAttribute("aria-expanded", matches.length > 0);
    this.#activate(matches.findIndex((entry) => entry.key === active?.key));
  }

  #activate(index) {
    this.#active = index;
    [...this.list.children].forEach((option, at) => option.setAttribute("aria-selected", at === index));
    if (index < 0) this.input.removeAttribute("aria-activedescendant");
    else this.input.setAttribute("aria-activedescendant", this.list.children[index].id);
  }

  #choose(entry) {
    this.show(entry);
    this.close();
    this.onChoice();
  }

  #press(event) {
    if (event.isComposing) return;
    const [count, active] = [this.#matches.length, this.#matches[this.#active]];
    if (event.key === "Tab") {
      if (active) this.show(active);
      return this.close();
    }
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const next = event.key === "ArrowDown" ? this.#active + 1 : Math.max(this.#active, 0) + count - 1;
      if (count) this.#activate(next % count);
      else this.#complete();
    } else if (event.key === "Enter" && active) {
      this.#choose(active);
    } else if (event.key === "Escape" && (count || this.#isWaiting)) {
      this.close();
    } else {
      return;
    }
    event.preventDefault();
  }
}
