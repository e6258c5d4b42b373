// The pictures, as SVG.

import { nameOf, number, percent, svg } from "./dom.js";

const WIDTH = 680;

const frame = (height, description, ...children) =>
  svg("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "group", "aria-label": description }, ...children);

const extent = (values) => [Math.min(...values), Math.max(...values)];

const linear = ([low, high], [start, end]) => (value) =>
  high > low ? start + ((value - low) / (high - low)) * (end - start) : (start + end) / 2;

function ticks([low, high], smallestStep = 0) {
  if (high === low) return [low];
  const rough = (high - low) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(smallestStep, power * [1, 2, 5, 10].find((factor) => factor * power >= rough));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step + 0);
}

const gridLines = (range, y, format) => ticks(range).flatMap((value) => [
  svg("line", { x1: 70, x2: WIDTH - 10, y1: y(value), y2: y(value) }),
  svg("text", { x: 62, y: y(value) + 4, "text-anchor": "end" }, format(value)),
]);

const centred = (x, y, text) => svg("text", { x, y, "text-anchor": "middle" }, text);

/** A metric by epoch. Epochs without a value are null. */
export function curve(name, values) {
  const points = values.map((value, index) => [index + 1, value]).filter(([, value]) => value !== null);
  const range = extent(points.map(([, value]) => value));
  const [x, y] = [linear([1, values.length], [80, WIDTH - 20]), linear(range, [190, 14])];
  const places = points.map(([epoch, value]) => [x(epoch), y(value)]);
  return frame(240, `${name} by epoch`,
    svg("g", { class: "axis" }, gridLines(range, y, number),
      ticks([1, values.length], 1).map((epoch) => centred(x(epoch), 214, String(epoch))),
      centred(WIDTH / 2 + 30, 234, "epoch")),
    svg("polyline", { class: "curve", points: places.join(" ") }),
    points.map(([epoch, value]) => svg("circle", { cx: x(epoch), cy: y(value), r: points.length > 60 ? 1 : 3 },
      svg("title", {}, `Epoch ${epoch}: ${number(value)}`))));
}

/** Probabilities of ranges. */
export function histogram(bins, unit) {
  const range = [0, Math.max(...bins.map((bin) => bin.probability))];
  const [width, y] = [(WIDTH - 90) / bins.length, linear(range, [290, 14])];
  const whole = bins.every((bin) => Number.isInteger(bin.lower));
  const middle = ({ lower, upper }) => number(whole ? Math.round((lower + upper) / 2) : (lower + upper) / 2);
  const every = Math.ceil(bins.length / 9);
  return frame(345, `Predicted distribution of the ${unit}`,
    svg("g", { class: "axis" }, gridLines(range, y, percent),
      bins.map((bin, index) => (index % every ? null : centred(75 + (index + 0.5) * width, 312, middle(bin)))),
      centred(WIDTH / 2 + 30, 338, unit)),
    bins.map((bin, index) => svg("rect", {
      x: 76 + index * width, width: width - 2, rx: 2,
      y: y(bin.probability), height: 290 - y(bin.probability),
    }, svg("title", {}, `${[...new Set([bin.lower, bin.upper])].map(number).join(" to ")}: ${percent(bin.probability)}`))));
}

const ruler = document.createElement("canvas").getContext("2d");
const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** The free box for a label that is nearest to its point, or null in a crowd. */
function placeLabel({ x, y }, width, taken, height) {
  for (const gap of [7, 16, 28, 42]) {
    for (const [across, down] of [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [1, 1], [-1, -1], [-1, 1]]) {
      const reach = across && down ? 0.7 * gap : gap;
      const box = {
        x: x + across * (reach + width / 2) - width / 2, y: y + down * (reach + 8) - 8, width, height: 16, gap,
      };
      const inside = box.x > 0 && box.x + width < WIDTH && box.y > 0 && box.y + 16 < height;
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

/** Labelled points, with one scale on both axes. `arrows` are pairs of indices. */
export function map(points, { marked, link, arrows = [], height = 490 }) {
  const [xs, ys] = [extent(points.map((point) => point.x)), extent(points.map((point) => point.y))];
  const scale = Math.min((WIDTH - 130) / (xs[1] - xs[0] || 1), (height - 50) / (ys[1] - ys[0] || 1));
  const places = points.map((point) => ({
    x: WIDTH / 2 + scale * (point.x - (xs[0] + xs[1]) / 2),
    y: height / 2 - scale * (point.y - (ys[0] + ys[1]) / 2),
  }));
  const taken = places.map(({ x, y }) => ({ x: x - 4, y: y - 4, width: 8, height: 8 }));
  const marks = points.map((point, index) => {
    const { x, y } = places[index];
    const letters = [...nameOf(point)];
    const text = letters.length > 30 ? `${letters.slice(0, 29).join("")}…` : letters.join("");
    ruler.font = `${index === marked ? "bold 15px" : "13px"} system-ui, sans-serif`;
    const box = placeLabel({ x, y }, ruler.measureText(text).width + 2, taken, height);
    if (box) taken.push(box);
    const clamp = (value, low, size) => Math.min(Math.max(value, low), low + size);
    // The list beside the map holds the same links, so the keyboard skips these.
    return svg("a", { href: link(point), tabindex: -1, class: index === marked ? "marked" : "" },
      svg("title", {}, nameOf(point)),
      box?.gap > 7
        ? svg("line", { class: "leader", x1: x, y1: y, x2: clamp(x, box.x, box.width), y2: clamp(y, box.y, 16) })
        : null,
      svg("circle", { cx: x, cy: y, r: index === marked ? 5 : 3.5 }),
      box && svg("text", { x: box.x + 1, y: box.y + 12.5 }, text));
  });
  const drawn = arrows.filter(([, to]) => to < places.length);
  return frame(height, "Map", drawn.map(([from, to]) => arrow(places[from], places[to])), marks);
}
