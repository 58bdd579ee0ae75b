// The figures by text, by size and by language.

const COLOUR_KEY = "In each row, blue is the best and orange the worst.";

/** One colour has one meaning for every metric. A tokenizer that loses text is not ranked. */
function shadesOf(metric, values) {
  const { better } = data.metrics[metric];
  const isRanked = (place) => values[place] != null && (!data.tokenizers[place].losesText || ["round_trip", "unknown_rate"].includes(metric));
  const ranked = values.filter((_, place) => isRanked(place));
  const [least, most] = [Math.min(...ranked), Math.max(...ranked)];
  return values.map((value, place) => {
    if (!better || !isRanked(place) || least === most) return "";
    const goodness = ((better === "higher" ? value - least : most - value) / (most - least)) * 2 - 1;
    return `rgb(${goodness > 0 ? "47 111 206" : "224 123 26"} / ${0.38 * Math.abs(goodness)})`;
  });
}

/** A text's name, above its `labels` and any label about its relation to the training text. */
function buildTextHeading(text, labels = []) {
  if (data.trained_texts.includes(text)) labels.push("trained on; not counted");
  if (data.piece_texts.includes(text)) labels.push("pieces of trained documents");
  return labels.length ? [text, element("small", {}, labels.join(", "))] : text;
}

function metricRows(metric, texts, heading = buildTextHeading) {
  const [figureOf, format] = [figuresOf(metric), formatOf(metric)];
  return texts.map((text) => {
    const figures = data.tokenizers.map((tokenizer) => figureOf(tokenizer, text));
    const shades = shadesOf(metric, figures.map(([value]) => value));
    const cells = figures.map((figure, place) => {
      const cell = element("td", {}, setting("intervals") ? withInterval(figure, format) : format(figure[0]));
      cell.style.background = shades[place];
      return cell;
    });
    return tableRow([heading(text), ...cells]);
  });
}

const tokenizerHeadings = () => data.tokenizers.map((tokenizer) => tokenizer.label);

function showByText() {
  const metrics = Object.keys(data.metrics).filter((name) => data.figures[name] && !["gini", "above_bound"].includes(name));
  const metric = choose("metric", metrics.map((name) => [name, name]), "bytes_per_token");
  const { about, better } = data.metrics[metric];
  byId("intervals").checked = Boolean(setting("intervals"));
  byId("metric-about").replaceChildren(...prose(`${about} ${better ? `The ${better} the better. ${COLOUR_KEY}` : ""}`));
  const texts = metric === "parity" ? data.languages : data.texts;
  const heading = (text) => buildTextHeading(text, data.languages.includes(text) ? ["parallel"] : []);
  showTable("by-text", [metric, ...tokenizerHeadings()], metricRows(metric, texts, heading));
}

function showLanguages() {
  const { gini, parity } = data.metrics;
  byId("languages-about").replaceChildren(
    paragraph(`Gini: ${gini.about}`), paragraph(`Other rows: ${parity.about} The reference is ${data.reference}. ${COLOUR_KEY}`));
  const rows = [...metricRows("gini", ["parallel"], () => "Gini"), ...metricRows("parity", data.languages)];
  showTable("parity", ["Language", ...tokenizerHeadings()], rows);
}

/** The entries that have several sizes, each from its smallest. */
function sizeSweeps() {
  const trained = data.tokenizers.filter((t) => t.family && t.standing).sort((a, b) => a.vocab_size - b.vocab_size);
  return [...Map.groupBy(trained, (t) => t.family).values()].filter((members) => members.length > 1);
}

function showSizes() {
  const sweeps = sizeSweeps();
  const lines = sweeps.map((members) => members.map((t) => ({
    x: [t.vocab_size], y: [t.standing.bytes_per_token], label: t.label, colour: colourOf(t),
  })));
  drawChart("size-curve", {
    x: { title: "Vocabulary size", format: count, ticks: [...new Set(sweeps.flat().map((t) => t.vocab_size))] },
    y: { title: "Bytes a token (higher is cheaper)", format: String },
    points: lines.flat(),
    lines,
  });
  const rows = sweeps.flatMap((members) => members.slice(1).map((larger, place) => {
    const ratio = (key) => larger.standing[key] && larger.standing[key][0] / members[place].standing[key][0];
    const sizes = `${count(members[place].vocab_size)} to ${count(larger.vocab_size)}`;
    return tableRow([larger.label, sizes, change(ratio("relative_tokens")), change(ratio("relative_bits"))]);
  }));
  showTable("size-gains", ["Tokenizer", "From the size before", "Tokens", "Bits"], rows);
}

function startFigures() {
  byId("texts").hidden = !data.texts.length;
  byId("languages").hidden = !data.languages.length;
  byId("sizes").hidden = !sizeSweeps().length;
  bind("metric");
  bind("intervals");
  if (data.texts.length) addView(["metric", "intervals"], showByText);
  if (data.languages.length) addView(["intervals"], showLanguages);
  if (sizeSweeps().length) addView([], showSizes);
}
