// Ties the views to the address, which holds a view and its question: so Back and links work.

import { address } from "./api.js";
import { html } from "./dom.js";
import { amount, isText, model } from "./model.js";
import { Panel } from "./panel.js";
import analogy from "./views/analogy.js";
import basket from "./views/basket.js";
import change from "./views/change.js";
import neighbours from "./views/neighbours.js";
import pair from "./views/pair.js";
import quality from "./views/quality.js";
import recommend from "./views/recommend.js";
import senses from "./views/senses.js";
import texts from "./views/texts.js";
import training from "./views/training.js";

const panels = [neighbours, analogy, pair, recommend, basket, texts, change, senses, quality, training]
  .filter((view) => view.applies ?? true).map((view) => new Panel(view));
const tabs = panels.map(({ view }) =>
  html("button", { role: "tab", id: `${view.id}-tab`, "aria-controls": view.id }, view.title));
const openField = () => document.querySelector("section:not([hidden]) input");

// Each view's last question outlives a reload.
const memory = (view) => `${model.name} ${model.shape} ${view.id}`;
const lastAddress = (view) => sessionStorage.getItem(memory(view)) ?? address(view.id, view.example);

function follow() {
  const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const open = panels.find(({ view }) => view.id === asked);
  if (!open) {
    history.replaceState(null, "", lastAddress(panels[0].view));
    return follow();
  }
  sessionStorage.setItem(memory(open.view), location.hash);
  const hadFocus = document.activeElement.closest("section");
  panels.forEach((panel, index) => {
    tabs[index].setAttribute("aria-selected", panel === open);
    tabs[index].tabIndex = panel === open ? 0 : -1;
    panel.section.hidden = panel !== open;
  });
  if (hadFocus?.hidden) tabs[panels.indexOf(open)].focus();
  open.open(new URLSearchParams(query));
}

function choose(index) {
  if (panels[index].section.hidden) {
    history.pushState(null, "", lastAddress(panels[index].view));
    follow();
  }
  tabs[index].focus();
}

tabs.forEach((tab, index) => {
  tab.addEventListener("click", () => choose(index));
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
    openField().focus();
    openField().select();
  } else if (tabs[event.key - 1]) {
    choose(event.key - 1);
  }
});

const size = isText ? amount(model.shape[0], "row") : `${amount(model.shape[0], "row")}, ${amount(model.shape[1], "column")}`;
document.title = `${model.name} · Lambert explorer`;
document.querySelector("#name").textContent = model.name;
document.querySelector("#outline").textContent = `${size} · ${model.dim} dimensions · ${model.model}`;
document.querySelector("#views").textContent = tabs.length;
document.querySelector("[role=tablist]").append(...tabs);
document.querySelector("main").append(...panels.map((panel) => panel.section));
window.addEventListener("hashchange", follow);
follow();
openField()?.focus();
openField()?.select();
