// A text field that completes keys. It shows a display name, and stands for the key behind it.

import { ask } from "./api.js";
import { html, label } from "./dom.js";

export class Field {
  #chosen = null;
  #matches = [];
  #active = -1;
  #request = 0;

  constructor(input, side, onChoice) {
    Object.assign(this, { input, side, onChoice });
    const id = `${input.closest("section").id}-${input.name}-matches`;
    this.list = html("ul", { id, role: "listbox", hidden: "" });
    input.setAttribute("aria-label", input.labels[0].textContent.trim());
    input.after(this.list);
    const attributes = {
      role: "combobox", "aria-controls": id, "aria-autocomplete": "list", "aria-expanded": false,
      autocomplete: "off", autocapitalize: "off", spellcheck: false, maxlength: 1000, dir: "auto",
    };
    for (const [name, value] of Object.entries(attributes)) input.setAttribute(name, value);
    input.addEventListener("input", () => {
      this.#chosen = null;
      this.#active = -1;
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

  show(entry) {
    this.#chosen = entry;
    this.input.value = entry?.name ?? "";
  }

  close() {
    this.#request++;
    this.#offer([]);
  }

  async #complete() {
    const request = ++this.#request;
    const query = { text: this.input.value, side: this.side() };
    const { matches } = await ask("complete", query).catch(() => ({ matches: [] }));
    if (request === this.#request) this.#offer(matches);
  }

  #offer(matches) {
    this.#matches = matches;
    this.list.replaceChildren(...matches.map((entry, index) => {
      const option = html("li", { id: `${this.list.id}-${index}`, role: "option" }, label(entry));
      option.addEventListener("mousedown", (event) => {
        event.preventDefault(); // Keeps the focus in the field.
        this.#choose(entry);
      });
      return option;
    }));
    this.list.hidden = !matches.length;
    this.input.setAttribute("aria-expanded", matches.length > 0);
    this.#activate(-1);
  }

  #activate(index) {
    this.#active = index;
    [...this.list.children].forEach((option, at) => option.setAttribute("aria-selected", at === index));
    this.input.setAttribute("aria-activedescendant", this.list.children[index]?.id ?? "");
  }

  #choose(entry) {
    this.show(entry);
    this.close();
    this.onChoice();
  }

  #press(event) {
    if (event.isComposing) return;
    const count = this.#matches.length;
    if (event.key === "ArrowDown") {
      if (count) this.#activate((this.#active + 1) % count);
      else this.#complete();
    } else if (event.key === "ArrowUp" && count) {
      this.#activate((Math.max(this.#active, 0) + count - 1) % count);
    } else if (event.key === "Enter" && this.#active >= 0) {
      this.#choose(this.#matches[this.#active]);
    } else if (event.key === "Escape") {
      if (count) this.close();
      else this.input.blur();
    } else {
      return;
    }
    event.preventDefault();
  }
}
