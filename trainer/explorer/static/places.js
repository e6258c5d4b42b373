// The browser's history. Each entry keeps how far it was scrolled, and which link was followed.
// The browser cannot restore those itself, as an answer arrives after its address.

import { model } from "./model.js";

const places = new Map();
let shown = null;

function note(link) {
  if (shown) places.set(shown, { ...places.get(shown), top: scrollY, ...link });
}

history.scrollRestoration = "manual";
addEventListener("scroll", () => note());
addEventListener("click", ({ target }) => note({ href: target.closest("a")?.getAttribute("href") }), true);

// Each view's last question outlives a reload.
const memory = (view) => `${model.name} ${model.shape} ${view.id}`;
export const lastAddress = (view) => sessionStorage.getItem(memory(view));

/** Begin to show the current entry. Gives its place if it has been shown before. */
export function arrive(view) {
  shown = null;
  if (!history.state) history.replaceState({ entry: Math.random() }, "");
  sessionStorage.setItem(memory(view), location.hash);
  return places.get(history.state.entry);
}

/** The entry's answer is on the page, so that scrolling is the user's from now on. */
export function hasArrived() {
  shown = history.state?.entry;
  note();
}

/** Give a question an entry of its own, or else the current one. */
export function record(view, address, replaces) {
  if (location.hash !== address) history[replaces ? "replaceState" : "pushState"](null, "", address);
  arrive(view);
}
