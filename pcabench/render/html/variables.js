// The rows, from the JSON of explorer.py, and what the reader has done with them.
const element = (id) => document.getElementById(id);
const data = JSON.parse(element("explorer-data").textContent);
const rows = data.numbers.map((_, row) => row);
const marks = data.marks.map((mark) => ({ ...mark, rows: new Set(mark.rows) }));

// The row that the reader is looking at, if any.
let picked;
// The rows for --exclude. Looking at a row never adds it.
const leftOut = new Set();
// For each variable, the codes of its hidden levels.
const hidden = new Map();
const isShown = (row) => [...hidden].every(([{ codes }, own]) => !own.has(codes[row]));

// Users' text enters the page only as text nodes, through this.
function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Plotly reads tags, entities, %{...} and $...$ in its labels. Spelled as entities, they are text.
const literal = (text) => text.replace(/[&<>%$]/g, (sign) => `&#${sign.charCodeAt(0)};`);

function shortened(text, width) {
  const letters = [...text];
  if (letters.length <= width) return text;
  const tail = Math.floor(width / 3);
  return [...letters.slice(0, width - tail - 1), "…", ...letters.slice(-tail)].join("");
}

const counted = new Intl.NumberFormat("en").format;
const rounded = (number, digits = 4) => String(Number(number.toPrecision(digits)));
const countedRows = (count, noun = "row") => `${counted(count)} ${noun}${count === 1 ? "" : "s"}`;
const cell = ({ levels, codes, values }, row) => (levels ? levels[codes[row]] : values[row]);
const flags = (row) => marks.filter((mark) => mark.rows.has(row)).map(({ flag }) => flag);

const rowPlace = (row) => `${data.inTestFile[row] ? "test " : ""}row ${counted(data.numbers[row])}`;
const rowName = (row) =>
  data.names?.[row] ? `${data.names[row]} (${rowPlace(row)})` : rowPlace(row);

// Numbers get a shape by their quartile.
function inLevels(variable) {
  if (variable.levels) return variable;
  const known = variable.values.filter((value) => value !== null).sort((a, b) => a - b);
  const cuts = [...new Set([1, 2, 3].map((part) => known[Math.floor((part * known.length) / 4)]))];
  const levels = [...cuts.map((cut) => `below ${cut}`), `${cuts.at(-1)} or more`, "(empty)"];
  const code = (value) =>
    value === null ? cuts.length + 1 : cuts.filter((cut) => cut <= value).length;
  return { title: variable.title, levels, codes: variable.values.map(code), legend: true };
}
const shapings = data.variables.map(inLevels);

function fillMenu(menu, names, onChange) {
  menu.append(...names.map((name) => new Option(shortened(name, 40))));
  menu.addEventListener("change", onChange);
}

// A control that vanished would drop the focus, so its heir takes it first.
function showIf(isWanted, part, heir) {
  if (!isWanted && part.contains(document.activeElement)) heir.focus({ preventScroll: true });
  part.hidden = !isWanted;
}

// So would one that is disabled.
function offerIf(isWanted, button, onclick) {
  button.ariaDisabled = String(!isWanted);
  button.onclick = isWanted ? onclick : null;
}

function pick(row) {
  picked = row;
  drawProfile();
  showChoices();
}

function leaveOut(some, isOut) {
  for (const row of some) leftOut[isOut ? "add" : "delete"](row);
  showChoices();
}

function showChoices() {
  drawPlot();
  markList();
  drawExclusion();
  remember();
}

// A reload keeps the history's state. Rows go by their place in the file, and not on the page,
// since a rerun may have rewritten the page without some of them.
function remember() {
  const state = {
    source: data.source,
    menus: menus.map((menu) => menu.selectedIndex),
    picked: picked === undefined ? null : rowPlace(picked),
    leftOut: [...leftOut].map(rowPlace),
  };
  history.replaceState(state, "");
}

function recall() {
  const { state } = history;
  if (state?.source !== data.source) return;
  const places = new Set(state.leftOut);
  for (const row of rows) {
    const place = rowPlace(row);
    if (place === state.picked) picked = row;
    if (places.has(place)) leftOut.add(row);
  }
  menus.forEach((menu, at) => (menu.selectedIndex = Math.min(state.menus[at], menu.length - 1)));
}
