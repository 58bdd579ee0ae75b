// Elements and figures. Text from the data reaches the page only as text nodes.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat());
  return made;
}

/** A sentence in which `this` is code. */
const prose = (text) => text.split("`").map((part, place) => (place % 2 ? element("code", {}, part) : part));
const paragraph = (text) => element("p", {}, prose(text));
const listItems = (texts) => texts.map((text) => element("li", {}, prose(text)));

/** A cell is its content, or a `td`. A row's first cell is its heading. */
function tableRow([heading, ...cells], className = "") {
  const asCell = (cell) => (cell instanceof HTMLTableCellElement ? cell : element("td", {}, cell));
  return element("tr", { className }, element("th", { scope: "row" }, heading), cells.map(asCell));
}

const wordsCell = (content) => element("td", { className: "words" }, content);

function showTable(id, header, rows) {
  const headings = header.map((name, column) => {
    const isWords = rows[0]?.cells[column].classList.contains("words");
    return element("th", { scope: "col", className: isWords ? "words" : "" }, name);
  });
  const table = element("table", {}, element("thead", {}, element("tr", {}, headings)), element("tbody", {}, rows));
  byId(id).replaceChildren(...(rows.length ? [table] : []));
  byId(id).tabIndex = rows.length ? 0 : -1; // So that a keyboard can scroll it.
}

const NOT_MEASURED = "not measured";

/** With more places where rounding would give one of the `landmarks`, and so state a falsehood. */
function rounded(value, places, landmarks) {
  while (places < 15 && landmarks.some((mark) => mark !== value && mark === Number(value.toFixed(places)))) places++;
  return value.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places });
}

const count = (value) => (value == null ? NOT_MEASURED : Math.round(value).toLocaleString("en"));
const number = (value) => (value == null ? NOT_MEASURED : rounded(value, Math.abs(value) < 100 ? 3 : 1, [0, 1]));
const share = (value) => (value == null ? NOT_MEASURED : `${rounded(100 * value, 1, [0, 100])}%`);
const change = (ratio) => (ratio == null ? NOT_MEASURED : (ratio > 1 ? "+" : "") + share(ratio - 1));

/** `figure` is [value, low, high]. */
function withInterval([value, low, high], format) {
  return [format(value), low == null ? "" : element("small", {}, `${format(low)} to ${format(high)}`)];
}
