// What is selected lives in the URL: #section&metric=tokens&tokenizer=main
// Each view draws itself, and sets its controls, from there. So Back and a reload always agree.
// Text that the reader types stays out of the URL, which is shared and synchronized. It lives in the
// state of the history entry instead.

const TYPED_SETTINGS = ["typed", "search"];
const views = [];

function address() {
  const [section, ...settings] = location.hash.slice(1).split("&");
  return { section, settings: new URLSearchParams(settings.join("&")) };
}

function setting(name, otherwise = "") {
  return (TYPED_SETTINGS.includes(name) ? history.state?.[name] : address().settings.get(name)) ?? otherwise;
}

/** A null removes a setting. */
function linkTo(section, changes = {}) {
  const { settings } = address();
  for (const [name, value] of Object.entries(changes)) {
    if (value == null) settings.delete(name);
    else settings.set(name, value);
  }
  for (const name of TYPED_SETTINGS) settings.delete(name);
  return `#${section}${settings.size ? "&" : ""}${settings}`;
}

function buildHistoryState(changes = {}) {
  return Object.fromEntries(TYPED_SETTINGS.map((name) => [name, name in changes ? changes[name] : setting(name, null)]));
}

function update(section, changes) {
  history.replaceState(buildHistoryState(changes), "", linkTo(section, changes));
  return drawViews();
}

/** A link that keeps whatever is selected or typed when it is followed. */
function link(text, section, changes) {
  const anchor = element("a", { href: linkTo(section, changes) }, text);
  for (const event of ["pointerenter", "focus"]) anchor.addEventListener(event, () => (anchor.href = linkTo(section, changes)));
  anchor.addEventListener("click", (event) => {
    anchor.href = linkTo(section, changes);
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // It opens in another tab or window.
    event.preventDefault();
    history[anchor.hash === location.hash ? "replaceState" : "pushState"](buildHistoryState(changes), "", anchor.href);
    follow(false);
  });
  return anchor;
}

/** `draw` runs when one of the named settings changes. Its argument tells whether one has again. */
function addView(names, draw) {
  views.push({ names, draw, drawn: null });
}

function drawViews(anew = false) {
  return Promise.all(views.map((view) => {
    const wanted = JSON.stringify(view.names.map((name) => setting(name, null)));
    if (wanted === view.drawn && !anew) return null;
    view.drawn = wanted;
    return view.draw(() => view.drawn !== wanted);
  }));
}

/** Fills a `select` from [value, label] pairs, and gives the value that the address asks for. */
function choose(id, options, otherwise = options[0][0]) {
  const value = options.some(([known]) => known === setting(id, null)) ? setting(id) : otherwise;
  byId(id).replaceChildren(...options.map(([known, label]) => new Option(label, known)));
  byId(id).value = value;
  return value;
}

/** The control sets the setting of its own name, and clears those that depend on it. */
function bind(id, ...dependent) {
  const control = byId(id);
  control.addEventListener(control.matches("select, [type=checkbox]") ? "change" : "input", () => {
    const value = control.type === "checkbox" ? (control.checked ? "1" : null) : control.value;
    const cleared = Object.fromEntries(dependent.map((name) => [name, null]));
    update(control.closest("section").id, { ...cleared, [id]: value });
  });
}

function scrollToSection() {
  const section = byId(address().section);
  if (section?.matches("section")) section.scrollIntoView();
}
