// The verdict, its reasons, and the table and chart behind it.

function remarkOn(tokenizer) {
  if (tokenizer.misses.length) return "misses require";
  if (tokenizer.losesText) return "loses text";
  return tokenizer.name === data.verdict.choice ? "chosen" : "";
}

function showStandings() {
  const bounds = figuresOf("above_bound");
  const relative = (tokenizer, figure) => (tokenizer.name === data.baseline ? "baseline" : withInterval(figure ?? [], change));
  const columns = [
    ["Size", (t) => count(t.vocab_size)],
    ["Bytes a token", (t) => number(t.standing.bytes_per_token)],
    ["Cost: tokens", (t) => relative(t, t.standing.relative_tokens)],
    ["Bits a byte", (t) => number(t.standing.bits_per_byte)],
    ["Quality: bits", (t) => relative(t, t.standing.relative_bits)],
    ["Trigram bits", (t) => relative(t, t.standing.relative_trigram_bits)],
    ["Round trip, worst text", (t) => share(t.standing.round_trip)],
    ["Unknown, worst text", (t) => share(t.standing.unknown_rate)],
  ];
  if (data.figures.above_bound) columns.push(["Above bound", (t) => share(bounds(t, data.texts[0])[0])]);

  const rows = data.tokenizers.map((t) => {
    const about = [t.family ? t.model : "reference", remarkOn(t)].filter(Boolean).join(", ");
    const className = t.losesText ? "lossy" : t.name === data.verdict.choice ? "chosen" : "";
    return tableRow([[t.label, element("small", {}, about)], ...columns.map(([, cell]) => cell(t))], className);
  });
  showTable("standings", ["Tokenizer", ...columns.map(([title]) => title)], rows);
  byId("basis").textContent = `Tokens and bits are against ${data.baseline}, with paired 95% intervals; fewer is better. ` +
    `${data.averaging} Bits come from a small n-gram model, which predicts a language model only roughly.`;
}

function showTrade() {
  const measured = data.tokenizers.filter((t) => t.standing?.relative_bits);
  if (measured.length < 2) return;
  const inPercent = (figure) => figure.map((ratio) => (ratio == null ? null : 100 * (ratio - 1)));
  const format = (value) => `${value > 0 ? "+" : ""}${value}%`;
  drawChart("trade", {
    x: { title: "Tokens (left is cheaper)", format },
    y: { title: "Bits (lower predicts a better model)", format },
    points: measured.map((t) => ({
      x: inPercent(t.standing.relative_tokens), y: inPercent(t.standing.relative_bits), label: t.label, colour: colourOf(t),
    })),
  });
}

function startVerdict() {
  byId("reasons").append(...data.verdict.details.map(paragraph));
  const misses = data.tokenizers.flatMap((t) => t.misses);
  byId("misses").append(...listItems(misses.slice(0, 8).map((miss) => `\`require\` is not met: ${miss}.`)));
  if (misses.length > 8) byId("misses").append(...listItems([`The run's error lists ${count(misses.length - 8)} more.`]));
  byId("notes").querySelector("ul").append(...listItems(data.notes));
  byId("notes").hidden = !data.notes.length;
  byId("excerpts-notice").hidden = !data.has_excerpts;
  for (const key of document.querySelectorAll(".lossy-key")) {
    key.textContent = "† It does not decode every text exactly. Losing text makes its figures look better than they are.";
    key.hidden = !data.tokenizers.some((t) => t.losesText);
  }
  if (data.standings.length) showStandings();
  addView([], showTrade);
}
