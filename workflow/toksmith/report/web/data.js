// The run's data, which page.py packs.

let data;
const unpacked = new Map();

function unpack(name) {
  if (!unpacked.has(name)) {
    const bytes = Uint8Array.from(atob(byId(name).textContent), (character) => character.charCodeAt(0));
    unpacked.set(name, new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  }
  return unpacked.get(name);
}

async function loadData() {
  data = await unpack("data");
  data.tokenizers.forEach((tokenizer, place) => {
    tokenizer.place = place;
    tokenizer.standing = data.standings[place];
    tokenizer.losesText = tokenizer.standing?.round_trip < 1;
    tokenizer.misses = Object.hasOwn(data.misses, tokenizer.name) ? data.misses[tokenizer.name] : [];
    tokenizer.label = tokenizer.name + (tokenizer.losesText ? "\u00a0†" : "");
  });
}

/** `part` is vocabulary, details or model. */
const partOf = (tokenizer, part) => unpack(`${part}-${tokenizer.place}`);

/** A function from a tokenizer and a text to [value, low, high], which is empty if not measured. */
function figuresOf(metric) {
  const rows = new Map((data.figures[metric] ?? []).map(([name, text, ...figure]) => [`${name}\n${text}`, figure]));
  return (tokenizer, text) => rows.get(`${tokenizer.name}\n${text}`) ?? [];
}

const formatOf = (metric) => ({ count, share, number })[data.metrics[metric].kind];
const nameOf = (metric) => metric.replace("utf8", "UTF-8").replaceAll("_", " ");
