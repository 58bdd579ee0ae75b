// Where the text and the tokenizers came from.

const PARTS = ["found", "trained_on", "held_out", "not_sampled", "duplicates", "filtered", "skipped"];

function showMix() {
  const datasets = Map.groupBy(data.accounts, (account) => account.dataset);
  const heading = (account) => (datasets.size > 1 ? [account.corpus, element("small", {}, account.dataset)] : account.corpus);
  const shares = [...datasets.values()].flatMap((accounts) => {
    const total = accounts.reduce((sum, account) => sum + account.with_repeats, 0);
    return accounts.map((account) => tableRow([
      heading(account), share(account.with_repeats / (total || 1)), count(account.with_repeats),
      account.with_repeats > account.trained_on ? `${rounded(account.with_repeats / account.trained_on, 2, [1])} times` : "no",
    ]));
  });
  showTable("shares", ["Corpus", "Share of the mix", "Bytes, with repeats", "Repeated"], shares);
  showTable("accounts", ["Bytes", ...PARTS.map(nameOf)],
    data.accounts.map((account) => tableRow([heading(account), ...PARTS.map((part) => count(account[part]))])));
  showTable("skipped", ["Left out of", "Reason", "Records", "Bytes", "Such as"], data.skipped.map((left) =>
    tableRow([left.corpus, wordsCell(left.reason), count(left.records), count(left.bytes), wordsCell(left.examples.join(", "))])));
  byId("mix").hidden = !data.accounts.length;
}

function showProvenance() {
  const origin = (t) => (t.hub ? `${t.hub}@${t.revision}` : t.family ? "trained here" : "a local file");
  const libraries = (t) => Object.entries(t.libraries).map((pair) => pair.join(" ")).join(", ");
  showTable("sources", ["Tokenizer", "From", "Key in the store", "Libraries"],
    data.tokenizers.map((t) => tableRow([t.label, ...[origin(t), t.key, libraries(t)].map(wordsCell)])));
  byId("config").textContent = data.config;
}
