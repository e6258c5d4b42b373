// A map of a few labelled points.

import { extent, picture } from "./charts.js";
import { nameOf, svg } from "./dom.js";

const ruler = document.createElement("canvas").getContext("2d");
const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

const clamp = (value, low, size) => Math.min(Math.max(value, low), low + size);
const square = ({ x, y }, size) => ({ x: x - size / 2, y: y - size / 2, width: size, height: size });

/** Small squares that cover a line, so that labels keep off it as they keep off each other. */
function along(from, to) {
  const steps = Math.ceil(Math.hypot(to.x - from.x, to.y - from.y) / 3) + 1;
  const at = (share) => ({ x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y) });
  return Array.from({ length: steps + 1 }, (_, step) => square(at(step / steps), 4));
}

/**
 * The free box for a label that is nearest to its point, or null in a crowd. One that stands further
 * off has a `leader`, the end of a line from the point, which crosses none of the `labels`.
 */
function placeLabel(point, width, taken, labels, [room, height]) {
  for (const gap of [7, 16, 28, 42, 60, 80, 110]) {
    for (const [across, down] of [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [1, 1], [-1, -1], [-1, 1]]) {
      const reach = across && down ? 0.7 * gap : gap;
      const box = { x: point.x + across * (reach + width / 2) - width / 2, y: point.y + down * (reach + 8) - 8, width, height: 16 };
      const inside = box.x > 0 && box.x + width < room && box.y > 0 && box.y + 16 < height;
      if (!inside || taken.some((other) => overlap(box, other))) continue;
      if (gap === 7) return box;
      const leader = { x: clamp(point.x, box.x, width), y: clamp(point.y, box.y, 16) };
      if (!along(point, leader).some((piece) => labels.some((other) => overlap(piece, other)))) return { ...box, leader };
    }
  }
  return null;
}

/** An arrow's shaft and the two strokes of its head, each a pair of points. */
function strokes(from, to) {
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  const back = (length, turn) => ({ x: to.x - length * Math.cos(angle + turn), y: to.y - length * Math.sin(angle + turn) });
  return [from, back(19, 0.28), back(19, -0.28)].map((start) => [start, back(7, 0)]);
}

const arrow = (lines) =>
  svg("path", { class: "arrow", d: lines.map(([from, to]) => `M${from.x},${from.y} L${to.x},${to.y}`).join(" ") });

export const mapNote = ({ kept }) =>
  `Those that are alike lie close. A flat map keeps only ${Math.round(100 * kept)}% of their differences.`;

function mark(point, { x, y }, box, text, link, isMarked) {
  // The list beside the map holds the same links, so the keyboard skips these.
  return svg("a", { href: link(point), tabindex: -1, class: isMarked ? "marked" : "" },
    svg("title", {}, nameOf(point)),
    box.leader ? svg("line", { class: "leader", x1: x, y1: y, x2: box.leader.x, y2: box.leader.y }) : null,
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
  const drawn = arrows.filter(([, to]) => to < places.length).map(([from, to]) => strokes(places[from], places[to]));
  const taken = [...places.map((place) => square(place, 8)), ...drawn.flat().flatMap(([from, to]) => along(from, to))];
  const labels = [];
  const longest = width < 450 ? 18 : 30;
  const marks = points.flatMap((point, index) => {
    const letters = [...nameOf(point)];
    const text = letters.length > longest ? `${letters.slice(0, longest - 1).join("")}…` : letters.join("");
    ruler.font = `${marked.includes(index) ? "bold 15px" : "13px"} system-ui, sans-serif`;
    const box = placeLabel(places[index], ruler.measureText(text).width + 2, taken, labels, [width, height - 18]);
    if (!box) return [];
    labels.push(box);
    taken.push(box, ...(box.leader ? along(places[index], box.leader) : []));
    return [mark(point, places[index], box, text, link, marked.includes(index))];
  });
  const crowded = points.length - marks.length;
  return [
    ...drawn.map(arrow),
    ...marks,
    crowded ? svg("g", { class: "axis" }, svg("text", { x: 0, y: height - 4 }, `${crowded} more found no room here.`)) : null,
  ];
});
