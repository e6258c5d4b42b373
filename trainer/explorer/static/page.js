// Ties the views to the address, which holds a view and its question: so Back and links work.

import { address } from "./api.js";
import { html } from "./dom.js";
import { model, outline } from "./model.js";
import { Panel } from "./panel.js";
import { lastAddress } from "./places.js";

// The server says which of these the model has the data for.
const VIEWS = [
  "distribution", "neighbours", "analogy", "pair", "recommend", "basket", "audience", "texts", "search",
  "change", "senses", "quality", "training",
];

const modules = await Promise.all(VIEWS.filter((id) => model.views.includes(id)).map((id) => import(`./views/${id}.js`)));
const panels = modules.map((module) => new Panel(module.default));
const tabs = panels.map(({ view }) =>
  html("button", { role: "tab", id: `${view.id}-tab`, "aria-controls": view.id }, view.title));
const openField = () => document.querySelector("section:not([hidden]) input");
const addressOf = (view) => lastAddress(view) ?? address(view.id, view.example);

function follow(reveals) {
  const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const open = panels.find(({ view }) => view.id === asked);
  if (!open) {
    history.replaceState(null, "", addressOf(panels[0].view));
    return follow(reveals);
  }
  const hadFocus = document.activeElement.closest("section, nav");
  panels.forEach((panel, index) => {
    tabs[index].setAttribute("aria-selected", panel === open);
    tabs[index].tabIndex = panel === open ? 0 : -1;
    panel.section.hidden = panel !== open;
  });
  if (hadFocus && hadFocus !== open.section) tabs[panels.indexOf(open)].focus({ preventScroll: true });
  open.open(new URLSearchParams(query), reveals);
}

function choose(index) {
  if (panels[index].section.hidden) {
    history.pushState(null, "", addressOf(panels[index].view));
    follow(false);
  }
  tabs[index].focus();
}

function goToField() {
  openField()?.focus();
  openField()?.select();
}

tabs.forEach((tab, index) => {
  tab.addEventListener("click", (event) => {
    choose(index);
    // What is typed next is a key, even if it starts with a digit. A finger would raise the keyboard.
    if (event.detail > 0 && event.pointerType !== "touch") goToField();
  });
  tab.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
    if (next === undefined || event.altKey) return;
    event.preventDefault();
    choose((next + tabs.length) % tabs.length);
  });
});

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") tabs[panels.findIndex((panel) => !panel.section.hidden)].focus();
  } else if (event.key === "/") {
    event.preventDefault();
    if (!openField()) choose(0);
    goToField();
  } else if (tabs[event.key - 1]) {
    choose(event.key - 1);
  }
});

document.querySelector("#name").textContent = model.name;
document.querySelector("#outline").textContent = outline();
document.querySelector("#views").textContent = tabs.length;
document.querySelector("[role=tablist]").append(...tabs);
document.querySelector("main").append(...panels.map((panel) => panel.section));
window.addEventListener("hashchange", () => follow(true));
follow(false);
goToField();
