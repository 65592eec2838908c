// The rows, from the JSON of explorer.py, and what the reader has picked and hidden among them.
const element = (id) => document.getElementById(id);
const data = JSON.parse(element("explorer-data").textContent);
const rows = data.numbers.map((_, row) => row);
const marks = data.marks.map((mark) => ({ ...mark, rows: new Set(mark.rows) }));

// In the order of picking: the last one's profile is shown.
const picked = new Set();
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

const counted = (number) => number.toLocaleString("en");
const rounded = (number, digits = 4) => String(Number(number.toPrecision(digits)));
const cell = ({ levels, codes, values }, row) => (levels ? levels[codes[row]] : values[row]);
const flags = (row) => marks.filter((mark) => mark.rows.has(row)).map(({ flag }) => flag);

function rowName(row) {
  const place = `${data.inTestFile[row] ? "test row" : "row"} ${counted(data.numbers[row])}`;
  return data.names?.[row] ? `${data.names[row]} (${place})` : place;
}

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

function togglePicked(row) {
  if (!picked.delete(row)) picked.add(row);
  showPicked();
}

function showPicked() {
  drawPlot();
  drawSelection();
  drawProfile([...picked].at(-1));
}
