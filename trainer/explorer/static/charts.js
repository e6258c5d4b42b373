// The charts, as SVG.

import { html, number, percent, svg } from "./dom.js";

const LEFT = 62;
const LABEL_WIDTH = 64;

/** A picture that is drawn anew for its width, so that its text has one size on any screen. */
export function picture(description, height, draw) {
  const box = html("div", { class: "picture" });
  box.style.height = `${height}px`;
  new ResizeObserver(([{ contentRect: { width } }]) => {
    if (width) box.replaceChildren(svg("svg", { width, height, role: "group", "aria-label": description }, ...draw(width)));
  }).observe(box);
  return box;
}

export const extent = (values) => [Math.min(...values), Math.max(...values)];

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

const gridLines = (values, y, width, format) => values.flatMap((value) => [
  svg("line", { x1: LEFT, x2: width, y1: y(value), y2: y(value) }),
  svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, format(value)),
]);

const centred = (x, y, text) => svg("text", { x, y, "text-anchor": "middle" }, text);

const line = (places, radius, titles) => [
  svg("polyline", { class: "curve", points: places.join(" ") }),
  ...places.map(([cx, cy], index) => svg("circle", { cx, cy, r: radius }, svg("title", {}, titles[index]))),
];

/** A metric by epoch. Epochs without a value are null. */
export const curve = (name, values) => picture(`${name} by epoch`, 240, (width) => {
  const points = values.map((value, index) => [index + 1, value]).filter(([, value]) => value !== null);
  const range = extent(points.map(([, value]) => value));
  const [x, y] = [linear([1, values.length], [LEFT + 10, width - 12]), linear(range, [190, 14])];
  return [
    svg("g", { class: "axis" }, gridLines(ticks(range), y, width, number),
      ticks([1, values.length], 1).map((epoch) => centred(x(epoch), 214, String(epoch))),
      centred((width + LEFT) / 2, 234, "epoch")),
    line(points.map(([epoch, value]) => [x(epoch), y(value)]), points.length > 60 ? 1 : 3,
      points.map(([epoch, value]) => `Epoch ${epoch}: ${number(value)}`)),
  ];
});

/** The share covered in each tenth, with a grid line at each of the `levels` that it should be. */
export const coverageChart = (tenths, levels) => picture("Coverage by the size of the prediction", 250, (width) => {
  const shares = levels.flatMap((level) => [Number(level), ...tenths.map((own) => own.covered[level])]);
  const [x, y] = [linear([0, tenths.length - 1], [LEFT + 10, width - 12]), linear(extent(shares), [200, 14])];
  return [
    svg("g", { class: "axis" }, gridLines(levels.map(Number), y, width, percent),
      tenths.map((_, index) => centred(x(index), 224, String(index + 1))),
      centred((width + LEFT) / 2, 244, "tenth, by predicted size")),
    ...levels.map((level) => line(tenths.map((own, index) => [x(index), y(own.covered[level])]), 3,
      tenths.map((own) => `${percent(own.covered[level])} inside the ${percent(Number(level))} interval`))),
  ];
});

const centreOf = (sides, index) => (sides[index] + sides[index + 1]) / 2;

/** The bars that have room for a label. `sides` holds where each bar starts, and where the last ends. */
function labelled(sides) {
  const chosen = [];
  let free = sides[0] + LABEL_WIDTH / 4;
  for (let index = 0; index + 1 < sides.length; index++) {
    const centre = centreOf(sides, index);
    if (centre < free || centre > sides.at(-1) - LABEL_WIDTH / 4) continue;
    chosen.push(index);
    free = centre + LABEL_WIDTH;
  }
  return chosen;
}

/** Where a value lies among the bins, and what to call that place. */
function markAt(bins, [name, value], sides, width) {
  const index = bins.findIndex((bin) => value <= bin.upper);
  const [isBelow, isAbove] = [value < bins[0].lower, index < 0];
  const place = isBelow ? sides[0] : isAbove ? sides.at(-1) : centreOf(sides, index);
  const text = `${isBelow ? "← " : ""}${name}: ${number(value)}${isAbove ? " →" : ""}`;
  return svg("g", { class: "marked" }, svg("line", { x1: place, x2: place, y1: 22, y2: 290 }),
    svg("text", { x: place, y: 15, "text-anchor": place > (width + LEFT) / 2 ? "end" : "start" }, text));
}

/** Probabilities of ranges, and perhaps a `mark`, which is a name and a value. */
export const histogram = (bins, unit, mark) => picture(`Predicted distribution of the ${unit}`, 345, (width) => {
  const whole = bins.every((bin) => Number.isInteger(bin.lower) && Number.isInteger(bin.upper));
  // On a logarithmic axis, ranges of small whole numbers are unequal. A bar's area is then its chance.
  const [firstWidth, lastWidth] = [bins[0], bins.at(-1)].map(({ lower, upper }) => upper - lower);
  const isUneven = whole && bins[0].lower > 0 && bins[0].lower < 30 && lastWidth > Math.max(firstWidth, 1);
  const edges = isUneven ? [bins[0].lower - 1, ...bins.map((bin) => bin.upper)].map((end) => Math.log(end + 0.5))
    : [0, ...bins.map((_, index) => index + 1)];
  const heights = bins.map(({ probability }, index) => probability / (edges[index + 1] - edges[index]));
  const range = [0, Math.max(...heights)];
  const [x, y] = [linear(extent(edges), [LEFT + 4, width - 4]), linear(range, [290, 30])];
  const sides = edges.map(x);
  const middle = ({ lower, upper }) => number(whole ? Math.round((lower + upper) / 2) : Number(((lower + upper) / 2).toPrecision(3)));
  return [
    svg("g", { class: "axis" }, isUneven ? null : gridLines(ticks(range), y, width, percent),
      labelled(sides).map((index) => centred(centreOf(sides, index), 312, middle(bins[index]))),
      centred((width + LEFT) / 2, 338, unit)),
    bins.map((bin, index) => svg("rect", {
      x: sides[index] + 1, width: Math.max(1, sides[index + 1] - sides[index] - 2), rx: 2,
      y: y(heights[index]), height: 290 - y(heights[index]),
    }, svg("title", {}, `${[...new Set([bin.lower, bin.upper])].map(number).join(" to ")}: ${percent(bin.probability)}`))),
    mark ? markAt(bins, mark, sides, width) : null,
  ];
});
