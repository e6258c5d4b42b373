// A view's controls, and the question that they hold.
//
// A control has a `name` and a `label`. With `options` it is a menu, with `keys` a field that
// completes keys, with `list` a list that only the address holds, and otherwise free text.

import { html } from "./dom.js";
import { Field } from "./field.js";
import { firstSide } from "./model.js";

export class Form {
  #lists = {};
  #inputs = new Map();

  constructor(view, onAsk) {
    this.controls = view.controls ?? [];
    this.fields = new Map();
    this.element = html("form", { autocomplete: "off" });
    this.element.addEventListener("submit", (event) => {
      event.preventDefault();
      onAsk();
    });
    for (const control of this.controls) {
      if (control.list) this.#lists[control.name] = [];
      else this.#add(control, `${view.id}-${control.name}`, onAsk);
    }
    if (!view.button) return;
    const button = html("button", {}, view.button);
    // Closing the completions first would move the button from under the pointer.
    button.addEventListener("mousedown", (event) => event.preventDefault());
    this.element.append(button);
  }

  get query() {
    const values = [...this.#inputs].map(([name, input]) => [name, this.fields.has(name) ? this.fields.get(name).value : input.value || null]);
    return { ...this.#lists, ...Object.fromEntries(values) };
  }

  /** The first input that the question still needs. */
  get missing() {
    const { query } = this;
    const control = this.controls.find(({ name, optional }) => query[name] === null && !optional);
    return control && this.#inputs.get(control.name);
  }

  /** Take the question of an address. Returns the labels of the menus that lack its values. */
  fill(given) {
    const refused = [];
    for (const control of this.controls) {
      const [value, input] = [given.get(control.name), this.#inputs.get(control.name)];
      if (control.list) this.#lists[control.name] = given.getAll(control.name);
      else if (control.keys) this.fields.get(control.name).value = value;
      else if (!control.options) input.value = value ?? "";
      else {
        input.value = value ?? input.dataset.usual;
        if (input.selectedIndex < 0) {
          input.value = input.dataset.usual;
          refused.push(`“${control.label}” cannot be “${value}”, so it is “${input.selectedOptions[0].text}”.`);
        }
      }
    }
    return refused;
  }

  async settle() {
    await Promise.all([...this.fields.values()].map((field) => {
      field.close();
      return field.settle();
    }));
  }

  #add(control, id, onAsk) {
    const options = control.options?.map((option) => [option].flat())
      .map(([value, text = value]) => html("option", { value }, text));
    const input = options ? html("select", { id }, options) : html("input", { id, dir: "auto", maxlength: 5000 });
    this.#inputs.set(control.name, input);
    this.element.append(html("div", { class: options ? "control" : "control grows" }, html("label", { for: id }, control.label), input));
    if (control.keys) {
      const side = () => control.side ?? this.#inputs.get("side")?.value ?? firstSide;
      this.fields.set(control.name, new Field(input, side, onAsk));
    }
    if (!options) return;
    input.value = input.dataset.usual = control.value ?? input.value;
    input.addEventListener("change", () => {
      if (control.name === "side") this.fields.forEach((field) => field.show(null));
      else if (!this.missing) onAsk();
    });
  }
}
