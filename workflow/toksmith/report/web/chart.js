// A chart of points, as plain SVG at the width that it gets. It takes no gestures, so a swipe scrolls.

const PALETTE = ["#2f6fce", "#7a4fb3", "#1b8a8f", "#c2437f", "#5c7a1e", "#1c2430"];
const GREY = "#8a94a1";

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function roundTicks(low, high) {
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((times) => times * power).find((size) => size >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => Number(((first + n) * step).toPrecision(10)));
}

/** `axis` has a `title` and a `format`; one with `ticks` of its own is logarithmic. */
function scaleOf(axis, values, from, to) {
  const along = axis.ticks ? Math.log : (value) => value;
  const [least, most] = [Math.min(...values.map(along)), Math.max(...values.map(along))];
  const margin = (most - least) * 0.08 || 0.5;
  const [low, high] = [least - margin, most + margin];
  const place = (value) => from + ((along(value) - low) / (high - low)) * (to - from);
  return { place, ticks: axis.ticks ?? roundTicks(low, high) };
}

/** Writes a label unless it would cover one of the `taken` boxes, or leave the chart. */
function labeller(chart, width, taken) {
  return (text, x, y, anchor) => {
    const length = 7 * text.length;
    const left = { start: x, middle: x - length / 2, end: x - length }[anchor];
    const covers = (box) => left < box.right && box.left < left + length && Math.abs(box.y - y) < 13;
    if (left < 0 || left + length > width || taken.some(covers)) return false;
    taken.push({ left, right: left + length + 4, y });
    chart.append(svg("text", { x, y, "text-anchor": anchor }, text));
    return true;
  };
}

/** A point has `x` and `y` as [value, low, high], a `label` and a `colour`. `lines` join points. */
function drawChart(id, { x, y, points, lines = [] }) {
  const width = Math.min(byId(id).clientWidth, 760);
  const [left, right, top, bottom] = [58, width - 12, 30, 290];
  const all = (key) => points.flatMap((point) => point[key]).filter((value) => value != null);
  const [across, up] = [scaleOf(x, all("x"), left, right), scaleOf(y, all("y"), bottom, top)];
  const chart = svg("svg", { width, height: bottom + 44, role: "img", "aria-label": `${y.title}, by ${x.title}` });
  const at = (point) => [across.place(point.x[0]), up.place(point.y[0])];
  const label = labeller(chart, width, points.map(at).map(([cx, cy]) => ({ left: cx - 5, right: cx + 5, y: cy + 4 })));
  const line = (x1, y1, x2, y2, style) => chart.append(svg("line", { x1, y1, x2, y2, ...style }));

  label(y.title, 0, 14, "start");
  label(x.title, width / 2, bottom + 38, "middle");
  for (const tick of up.ticks) {
    line(left, up.place(tick), right, up.place(tick), { class: "grid" });
    label(y.format(tick), left - 6, up.place(tick) + 4, "end");
  }
  for (const tick of across.ticks) {
    if (label(x.format(tick), across.place(tick), bottom + 18, "middle")) line(across.place(tick), top, across.place(tick), bottom, { class: "grid" });
  }

  for (const joined of lines) {
    chart.append(svg("polyline", { points: joined.map(at).join(" "), fill: "none", stroke: joined[0].colour }));
  }
  for (const point of points) {
    const [cx, cy] = at(point);
    const whisker = { stroke: point.colour, opacity: 0.5 };
    if (point.x[1] != null) line(across.place(point.x[1]), cy, across.place(point.x[2]), cy, whisker);
    if (point.y[1] != null) line(cx, up.place(point.y[1]), cx, up.place(point.y[2]), whisker);
    chart.append(svg("circle", { cx, cy, r: 4.5, fill: point.colour }, svg("title", {}, point.label)));
  }
  for (const point of points) {
    const [cx, cy] = at(point);
    const places = [[8, -6, "start"], [-8, -6, "end"], [8, 16, "start"], [-8, 16, "end"], [0, -12, "middle"], [0, 22, "middle"]];
    places.some(([dx, dy, anchor]) => label(point.label, cx + dx, cy + dy, anchor));
  }
  byId(id).replaceChildren(chart);
}

/** Tokenizers of one entry share a colour. Those that lose text are grey. */
function colourOf(tokenizer) {
  const families = [...new Set(data.tokenizers.map((one) => one.family ?? one.name))];
  return tokenizer.losesText ? GREY : PALETTE[families.indexOf(tokenizer.family ?? tokenizer.name) % PALETTE.length];
}
