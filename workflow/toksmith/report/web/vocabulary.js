// The health of each vocabulary, and a search through its tokens.

const PAGE = 100;
const healthMetrics = () => Object.keys(data.metrics).filter((name) => data.metrics[name].advice);
const listedMetrics = () => healthMetrics().filter((name) => name !== "max_digits");

function showHealth() {
  const cell = (tokenizer, metric) => {
    const value = tokenizer.health[metric];
    const text = count(value) + (value != null && tokenizer.sampled.includes(metric) ? "*" : "");
    if (!value || !listedMetrics().includes(metric)) return text;
    return link(text, "vocabulary", { tokenizer: tokenizer.name, fault: metric, search: null, page: null });
  };
  const rows = data.tokenizers.map((t) => tableRow([t.label, ...healthMetrics().map((metric) => cell(t, metric))]));
  showTable("health-table", ["Tokenizer", ...healthMetrics().map(nameOf)], rows);
  byId("sampled-key").hidden = !data.tokenizers.some((t) => t.sampled.length);
  byId("health-about").append(...healthMetrics().flatMap((metric) => {
    const { about, advice } = data.metrics[metric];
    return [element("dt", {}, nameOf(metric)), element("dd", {}, prose(`${about} ${advice}`))];
  }));

  const scripts = [...new Set(data.tokenizers.flatMap((t) => Object.keys(t.scripts)))];
  const counts = (script) => data.tokenizers.map((t) => count(t.scripts[script] ?? 0));
  showTable("scripts", ["Script of the first letter", ...tokenizerHeadings()], scripts.map((script) => tableRow([script, ...counts(script)])));
}

/** The ids to list, or undefined if that was not measured. */
function listedIds(fault, search, labels, health) {
  const all = { all: [...labels.keys()], longest_token: health.longest, ...health.faults }[fault];
  const id = /^#(\d+)$/.exec(search)?.[1];
  return all?.filter((n) => n === Number(id) || labels[n].includes(search));
}

async function showVocabulary(isStale) {
  const name = choose("tokenizer", data.tokenizers.map((t) => [t.name, t.label]));
  const fault = choose("fault", [["all", "all tokens"], ...listedMetrics().map((metric) => [metric, nameOf(metric)])]);
  if (byId("search").value !== setting("search")) byId("search").value = setting("search");
  const tokenizer = data.tokenizers.find((t) => t.name === name);
  const [{ labels }, { health }] = await Promise.all([partOf(tokenizer, "vocabulary"), partOf(tokenizer, "details")]);
  if (isStale()) return;

  const ids = listedIds(fault, setting("search"), labels, health);
  const lastPage = Math.max(Math.ceil((ids?.length ?? 0) / PAGE) - 1, 0);
  const page = Math.min(Math.max(parseInt(setting("page")) || 0, 0), lastPage);
  const shown = ids?.slice(page * PAGE, (page + 1) * PAGE) ?? [];
  const range = lastPage ? `; showing ${count(page * PAGE + 1)} to ${count(page * PAGE + shown.length)}` : "";
  byId("found").textContent = ids ? `${count(ids.length)} found${range}` : NOT_MEASURED;
  for (const [id, target] of [["previous", page - 1], ["next", page + 1]]) {
    byId(id).disabled = target < 0 || target > lastPage;
    byId(id).onclick = () => update("vocabulary", { page: target });
  }

  const rows = shown.map((id) => {
    const [documents, example] = health.narrow[id] ?? [health.faults.narrow_tokens && fault !== "all" ? "5 or more" : "", ""];
    return tableRow([String(id), wordsCell(tokenChip(labels[id])), String(documents), wordsCell(example.slice(0, 200))]);
  });
  showTable("tokens", ["Id", "Token", "Documents, if few", "Example"], rows);
}

function startVocabulary() {
  showHealth();
  for (const id of ["tokenizer", "fault", "search"]) bind(id, "page");
  addView(["tokenizer", "fault", "search", "page"], showVocabulary);
}
