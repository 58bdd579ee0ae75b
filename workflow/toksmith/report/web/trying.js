// The playground and the samples: how the chosen tokenizers cut a text.

const MOST_TYPED = 20000;
const encoders = new Map();

function shownTokenizers() {
  const names = setting("shown", null)?.split("/"); // No name holds a slash.
  if (names) return data.tokenizers.filter((t) => names.includes(t.name));
  const leading = (t) => [data.verdict.choice, data.baseline].includes(t.name);
  const first = [...data.tokenizers].sort((a, b) => leading(b) - leading(a) || a.losesText - b.losesText).slice(0, 4);
  return data.tokenizers.filter((t) => first.includes(t));
}

function showChoices() {
  const shown = shownTokenizers();
  byId("shown").querySelectorAll("input").forEach((box, place) => (box.checked = shown.includes(data.tokenizers[place])));
}

/** A function from text to ids. It throws unless the library gives Python's ids for the probes. */
async function buildEncoder(tokenizer) {
  const { spec, probes } = await partOf(tokenizer, "model");
  if (!spec) throw new Error("it is no plain tokenizer.json");
  const { model } = spec;
  if (model.type === "BPE") {
    const [tokens, parts] = [model.vocab, model.merges];
    model.merges = Array.from({ length: parts.length / 2 }, (_, n) => [tokens[parts[2 * n]], tokens[parts[2 * n + 1]]]);
    model.vocab = Object.fromEntries(tokens.map((token, id) => [token, id]));
  }
  const library = new (loadLibrary().Tokenizer)(spec, {});
  const encode = (text) => library.encode(text, { add_special_tokens: false }).ids;
  if (probes.some(([text, ids]) => String(encode(text)) !== String(ids))) throw new Error("JavaScript gives other ids than Python for some text");
  return encode;
}

async function playgroundCard(tokenizer, text) {
  if (!encoders.has(tokenizer)) encoders.set(tokenizer, buildEncoder(tokenizer));
  try {
    const ids = (await encoders.get(tokenizer))(text);
    if (!ids.every(Number.isInteger)) throw new Error("JavaScript has no id for some of this text");
    return cutsCard(tokenizer, await partOf(tokenizer, "vocabulary"), ids);
  } catch (error) {
    return card(tokenizer.label, paragraph(`It cannot run in the browser: ${error.message}. Use \`toksmith show\`.`));
  }
}

async function showPlayground(isStale) {
  const text = setting("typed");
  if (byId("typed").value !== text) byId("typed").value = text;
  let cards = [];
  if (text.length > MOST_TYPED) cards = [paragraph(`That is over ${count(MOST_TYPED)} characters. Use \`toksmith encode\`.`)];
  else if (text) cards = await Promise.all(shownTokenizers().map((tokenizer) => playgroundCard(tokenizer, text)));
  if (!isStale()) byId("playground").replaceChildren(...cards);
}

async function showSamples(isStale) {
  const text = data.texts.indexOf(choose("text", data.texts.map((name) => [name, name])));
  const samples = data.samples[text];
  const typical = samples.filter((sample) => sample.typical).length;
  const title = (place) => (place < typical ? `Typical ${place + 1}` : `Differs most ${place - typical + 1}`);
  const sample = Number(choose("sample", samples.map((_, place) => [String(place), title(place)])));
  const cards = await Promise.all(shownTokenizers().map(async (tokenizer) => {
    const [vocabulary, details] = await Promise.all([partOf(tokenizer, "vocabulary"), partOf(tokenizer, "details")]);
    return cutsCard(tokenizer, vocabulary, details.samples[text][sample]);
  }));
  const original = element("div", { className: "cuts", dir: "auto" }, samples[sample].text);
  if (shownTokenizers().some((tokenizer) => tokenizer.losesText)) cards.unshift(card("The text", original));
  if (!isStale()) byId("sample-cards").replaceChildren(...cards);
}

function startTrying() {
  const boxes = data.tokenizers.map((t) => element("input", { type: "checkbox", value: t.name, autocomplete: "off" }));
  byId("shown").append(...boxes.map((box, place) => element("label", {}, box, " ", data.tokenizers[place].label)));
  byId("shown").addEventListener("change", () => {
    update("try", { shown: boxes.filter((box) => box.checked).map((box) => box.value).join("/") });
  });
  byId("choosing").open = boxes.length <= 12;
  const hasSamples = data.has_excerpts && data.texts.length > 0;
  byId("samples").hidden = !hasSamples;
  bind("typed");
  bind("text", "sample");
  bind("sample");
  addView(["shown"], showChoices);
  addView(["shown", "typed"], showPlayground);
  if (hasSamples) addView(["shown", "text", "sample"], showSamples);
}
