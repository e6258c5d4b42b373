// A map of a few labelled points.

import { extent, picture } from "./charts.js";
import { nameOf, svg } from "./dom.js";

const ruler = document.createElement("canvas").getContext("2d");
const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** The free box for a label that is nearest to its point, or null in a crowd. */
function placeLabel({ x, y }, width, taken, [room, height]) {
  for (const gap of [7, 16, 28, 42, 60, 80]) {
    for (const [across, down] of [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [1, 1], [-1, -1], [-1, 1]]) {
      const reach = across && down ? 0.7 * gap : gap;
      const box = {
        x: x + across * (reach + width / 2) - width / 2, y: y + down * (reach + 8) - 8, width, height: 16, gap,
      };
      const inside = box.x > 0 && box.x + width < room && box.y > 0 && box.y + 16 < height;
      if (inside && !taken.some((other) => overlap(box, other))) return box;
    }
  }
  return null;
}

function arrow(from, to) {
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  const back = (length, turn) => [to.x - length * Math.cos(angle + turn), to.y - length * Math.sin(angle + turn)];
  return svg("path", { class: "arrow", d: `M${from.x},${from.y} L${back(7, 0)} M${back(19, 0.28)} L${back(7, 0)} L${back(19, -0.28)}` });
}

export const mapNote = ({ kept }) =>
  `The first two principal components of these unit vectors keep ${Math.round(100 * kept)}% of their spread.`;

function mark(point, { x, y }, box, text, link, isMarked) {
  const clamp = (value, low, size) => Math.min(Math.max(value, low), low + size);
  // The list beside the map holds the same links, so the keyboard skips these.
  return svg("a", { href: link(point), tabindex: -1, class: isMarked ? "marked" : "" },
    svg("title", {}, nameOf(point)),
    box.gap > 7
      ? svg("line", { class: "leader", x1: x, y1: y, x2: clamp(x, box.x, box.width), y2: clamp(y, box.y, 16) })
      : null,
    svg("circle", { cx: x, cy: y, r: isMarked ? 5 : 3.5 }),
    svg("text", { x: box.x + 1, y: box.y + 12.5 }, text));
}

/**
 * One scale serves both axes. `marked` are indices, and `arrows` pairs of them. A point whose label
 * finds no room is left out, so that every dot can be identified.
 */
export const map = (points, { marked, link, arrows = [], height = 490 }) => picture("Map", height, (width) => {
  const [xs, ys] = [extent(points.map((point) => point.x)), extent(points.map((point) => point.y))];
  const scale = Math.min((0.8 * width) / (xs[1] - xs[0] || 1), (height - 70) / (ys[1] - ys[0] || 1));
  const places = points.map((point) => ({
    x: width / 2 + scale * (point.x - (xs[0] + xs[1]) / 2),
    y: height / 2 - scale * (point.y - (ys[0] + ys[1]) / 2),
  }));
  const taken = places.map(({ x, y }) => ({ x: x - 4, y: y - 4, width: 8, height: 8 }));
  const longest = width < 450 ? 18 : 30;
  const marks = points.flatMap((point, index) => {
    const letters = [...nameOf(point)];
    const text = letters.length > longest ? `${letters.slice(0, longest - 1).join("")}…` : letters.join("");
    ruler.font = `${marked.includes(index) ? "bold 15px" : "13px"} system-ui, sans-serif`;
    const box = placeLabel(places[index], ruler.measureText(text).width + 2, taken, [width, height - 18]);
    if (!box) return [];
    taken.push(box);
    return [mark(point, places[index], box, text, link, marked.includes(index))];
  });
  const crowded = points.length - marks.length;
  return [
    ...arrows.filter(([, to]) => to < places.length).map(([from, to]) => arrow(places[from], places[to])),
    ...marks,
    crowded ? svg("g", { class: "axis" }, svg("text", { x: 0, y: height - 4 }, `${crowded} more found no room here.`)) : null,
  ];
});
