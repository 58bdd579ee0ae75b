// Show tokens as the text that they spell, with a colour for each.
// A span never ends inside a letter and has no box of its own, so Hindi and Arabic keep their shapes.

const TINTS = ["#cfe2fb", "#e6d9f7", "#d0eed9", "#fbe9b8"];
const MOST_SHOWN = 5000;

function bytesOf(vocabulary, id) {
  const reading = vocabulary.readings[id];
  if (reading === undefined) return new TextEncoder().encode(vocabulary.labels[id]);
  return Uint8Array.from(reading, (character) => character.charCodeAt(0));
}

/** The shortest runs of tokens that end between two letters, as { text, first, last }. */
function letterGroups(vocabulary, ids) {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const pieces = ids.map((id) => bytesOf(vocabulary, id));
  const texts = pieces.map((bytes) => decoder.decode(bytes, { stream: true }));
  const text = texts.join("");
  const letterStarts = new Set(Array.from(new Intl.Segmenter().segment(text), (letter) => letter.index));
  const groups = [];
  let [first, start, end] = [0, 0, 0];
  ids.forEach((_, last) => {
    end += texts[last].length;
    const nextIsInside = (pieces[last + 1]?.[0] & 0xc0) === 0x80;
    if (last === ids.length - 1 || (letterStarts.has(end) && !nextIsInside)) {
      groups.push({ text: text.slice(start, end), first, last });
      [first, start] = [last + 1, end];
    }
  });
  return groups;
}

function tinted({ text, first, last }) {
  const tokens = last - first + 1;
  const stripe = (_, n) => `${TINTS[(first + n) % TINTS.length]} ${(100 * n) / tokens}% ${(100 * (n + 1)) / tokens}%`;
  const span = element("span", {}, text.replace(/\r?\n/g, "↵\n"));
  span.style.background = `linear-gradient(90deg, ${Array.from({ length: tokens }, stripe)})`;
  return span;
}

const tokenChip = (label) => element("code", { className: "token" }, label);

function cutsCard(tokenizer, vocabulary, ids) {
  const groups = letterGroups(vocabulary, ids.slice(0, MOST_SHOWN));
  const spans = groups.map(tinted);
  const cuts = element("div", { className: "cuts", tabIndex: 0, dir: "auto" }, spans);
  const picked = element("p", { className: "picked hint", role: "status" });
  let current = -1;

  function pick(place) {
    if (!groups[place]) return;
    spans[current]?.classList.remove("current");
    spans[(current = place)].classList.add("current");
    const theirs = ids.slice(groups[place].first, groups[place].last + 1);
    picked.replaceChildren(...theirs.flatMap((id) => [`id ${id} `, tokenChip(vocabulary.labels[id]), " "]));
  }
  cuts.addEventListener("click", (event) => pick(spans.indexOf(event.target)));
  cuts.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    pick(current < 0 ? 0 : current + (cuts.matches(":dir(rtl)") ? -step : step));
  });

  const more = ids.length > MOST_SHOWN ? `, of which the first ${count(MOST_SHOWN)} are shown` : "";
  const loses = tokenizer.losesText ? [element("p", { className: "hint" }, "† It loses text. This is what it keeps.")] : [];
  const list = element("details", {}, element("summary", {}, "Ids"), element("code", { className: "ids" }, ids.join(" ")));
  return card(`${tokenizer.label}: ${count(ids.length)} token${ids.length === 1 ? "" : "s"}${more}`, ...loses, cuts, picked, list);
}

const card = (title, ...content) => element("div", { className: "card" }, element("h3", {}, title), content);
