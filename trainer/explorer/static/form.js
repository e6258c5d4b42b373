// A view's controls, and the question that they hold.
//
// A control has a `name` and a `label`, and may be `optional`. It is free text, unless it has one of:
//   options  a menu
//   keys     a field that completes keys; with `into`, a known key moves to the list of that name
//   list     a list that only the address holds
//   type     an input of that type; with `range`, a slider stands beside it
// Free text may have `examples` to pick from. The form of a view that `isLive` asks at each change.

import { html } from "./dom.js";
import { Field } from "./field.js";
import { firstSide } from "./model.js";

const LONGEST_TEXT = 5000;
const TYPING_PAUSE = 80; // milliseconds

export class Form {
  #lists = {};
  #inputs = new Map();
  #sliders = new Map();
  #fields = new Map();

  constructor(view, onAsk) {
    this.controls = view.controls ?? [];
    this.element = html("form", { autocomplete: "off" });
    this.element.addEventListener("submit", (event) => {
      event.preventDefault();
      onAsk();
    });
    for (const control of this.controls) {
      if (control.list) this.#lists[control.name] = [];
      else this.#add(control, `${view.id}-${control.name}`, onAsk);
    }
    if (view.isLive) {
      let timer;
      this.element.addEventListener("input", () => {
        clearTimeout(timer);
        timer = setTimeout(() => onAsk({ isFinal: false, isPassing: true }), TYPING_PAUSE);
      });
    }
    if (!view.button) return;
    const button = html("button", {}, view.button);
    // Closing the completions first would move the button from under the pointer.
    button.addEventListener("mousedown", (event) => event.preventDefault());
    const adding = this.controls.find(({ into }) => into);
    if (adding) this.#inputs.get(adding.name).parentElement.after(button, html("div", { class: "break" }));
    else this.element.append(button);
  }

  get query() {
    const valueOf = (name, input) => (this.#fields.has(name) ? this.#fields.get(name).value : input.value || null);
    return { ...this.#lists, ...Object.fromEntries([...this.#inputs].map(([name, input]) => [name, valueOf(name, input)])) };
  }

  /** The first input that the question still needs. */
  get missing() {
    const { query } = this;
    return this.#inputs.get(this.controls.find(({ name }) => query[name] === null && !this.isOptional(name))?.name);
  }

  isOptional(name) {
    return this.controls.some((control) => control.name === name && (control.optional || control.list));
  }

  isComplete(query) {
    return this.controls.every(({ name }) => query[name] !== null || this.isOptional(name));
  }

  /** Take the question of an address. Returns a remark for each value that a control cannot have. */
  fill(given) {
    const refused = [];
    for (const control of this.controls) {
      const [value, input] = [given.get(control.name), this.#inputs.get(control.name)];
      if (control.list) this.#lists[control.name] = given.getAll(control.name);
      else if (control.keys) this.#fields.get(control.name).value = value;
      else {
        input.value = value ?? input.dataset.usual;
        if (value !== null && (control.options || control.type) && input.value !== value) {
          input.value = input.dataset.usual;
          refused.push(`“${control.label}” cannot be “${value}”, so it is “${input.selectedOptions?.[0].text ?? input.value}”.`);
        }
        input.setCustomValidity("");
        if (control.range) this.#sliders.get(control.name).value = input.value;
      }
    }
    return refused;
  }

  /** Gives, by name, the entry that each field's text stands for, if any. */
  async settle() {
    const settling = [...this.#fields].map(async ([name, field]) => [name, await field.settle()]);
    return Object.fromEntries(await Promise.all(settling));
  }

  /** Read the controls now, for `join`. A field that adds to a list is free for the next key at once. */
  async take() {
    const [query, settling] = [this.query, this.settle()];
    for (const { name, into } of this.controls) if (into) this.#fields.get(name).show(null);
    return { query, entries: await settling };
  }

  /** The question that `take` read. A known key has joined its list, and other text is back in its field. */
  join({ query, entries }) {
    const joined = { ...query };
    for (const { name, into } of this.controls) {
      const entry = entries[name];
      if (entry) joined[name] = into ? null : entry.key;
      if (entry && into) this.#lists[into] = [...this.#lists[into], entry.key];
      else if (into && this.#fields.get(name).value === null) this.#fields.get(name).value = query[name];
    }
    return { ...joined, ...this.#lists };
  }

  /** A question in which the key to add has joined its list. */
  withAdded(query) {
    const adding = this.controls.find(({ name, into }) => into && query[name] !== null);
    return adding ? { ...query, [adding.name]: null, [adding.into]: [...query[adding.into], query[adding.name]] } : query;
  }

  /** Take a refused key off its list, so that the next question is not refused for it too. */
  forget({ field, text }) {
    if (field in this.#lists) this.#lists[field] = this.#lists[field].filter((key) => key !== text);
  }

  /** Show the names of the keys that were asked about, in the fields that still hold those. */
  name(entries, query) {
    for (const [name, field] of this.#fields) {
      const entry = entries[name];
      if (entry && field.value === query[name] && field.input.value !== entry.name) field.show(entry);
    }
  }

  #add(control, id, onAsk) {
    const input = control.options ? this.#menu(control, id, onAsk) : this.#input(control, id);
    input.value = input.dataset.usual = control.value ?? input.value;
    this.#inputs.set(control.name, input);
    this.element.append(html("div", { class: control.options ? "control" : "control grows" }, html("label", { for: id }, control.label), input));
    if (control.keys) {
      const side = () => control.side ?? this.#inputs.get("side")?.value ?? firstSide;
      this.#fields.set(control.name, new Field(input, side, () => onAsk()));
    }
    if (control.examples) {
      input.setAttribute("list", `${id}-examples`);
      input.after(html("datalist", { id: `${id}-examples` }, control.examples.map((value) => html("option", { value }))));
    }
    if (control.range) input.after(this.#slider(control, input));
  }

  #menu({ name, options }, id, onAsk) {
    const menu = html("select", { id }, options.map((option) => [option].flat())
      .map(([value, text = value]) => html("option", { value }, text)));
    menu.addEventListener("change", () => {
      if (name === "side") this.#fields.forEach((field) => field.show(null));
      onAsk({ isFinal: false });
    });
    return menu;
  }

  #input({ type, placeholder = "" }, id) {
    const input = html("input", { id, dir: "auto", placeholder, ...(type && { type }), ...(type === "number" && { step: "any" }) });
    // `maxlength` would cut a pasted text without a word.
    input.addEventListener("input", () => input.setCustomValidity(
      input.value.length > LONGEST_TEXT ? `This has ${input.value.length} characters, and the limit is ${LONGEST_TEXT}.` : ""));
    return input;
  }

  #slider({ name, label, range: [min, max, step] }, input) {
    const slider = html("input", { type: "range", min, max, step, "aria-label": `${label}, as a slider` });
    slider.addEventListener("input", () => { input.value = slider.value; });
    input.addEventListener("input", () => { slider.value = input.value; });
    this.#sliders.set(name, slider);
    return slider;
  }
}
