// The table of rows, and the --exclude flag for those that are to be left out.
const ROWS_PER_PAGE = 100;
// The rest come after the distances, which a long sample sheet would push out of sight.
const LEADING_VARIABLES = 3;
const distances = data.axes.filter(({ name }) => ["T²", "Q"].includes(name));
const columns = [
  {
    title: "Row",
    value: (row) => data.numbers[row],
    text: (row) => `${data.inTestFile[row] ? "test " : ""}${counted(data.numbers[row])}`,
  },
  ...(data.names ? [{ title: "Name", isText: true, value: (row) => data.names[row] }] : []),
  ...data.variables.slice(0, LEADING_VARIABLES).map(variableColumn),
  ...distances.map(({ name, values }) => ({
    title: name,
    value: (row) => values[row],
    text: (row) => String(values[row]),
  })),
  ...(marks.length
    ? [{ title: "Flags", isText: true, value: (row) => flags(row).join(", ") }]
    : []),
  ...data.variables.slice(LEADING_VARIABLES).map(variableColumn),
];

function variableColumn(variable) {
  return {
    title: variable.title,
    isText: Boolean(variable.levels),
    value: (row) => cell(variable, row),
  };
}

const cellText = (column, row) => column.text?.(row) ?? String(column.value(row) ?? "");
const outliers = marks.find(({ name }) => name === "outlier");
const lists = [
  { title: "All rows", has: () => true },
  ...marks.map(({ title, rows, total }) => ({ title, total, has: (row) => rows.has(row) })),
  ...(data.testOutliers
    ? [
        {
          title: "Outliers of the test file",
          total: data.testOutliers,
          has: (row) => outliers.rows.has(row) && data.inTestFile[row],
        },
      ]
    : []),
  { title: "Rows to leave out", has: (row) => leftOut.has(row) },
];
// The keys of the list, with the lines and columns that each moves by.
const STEPS = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-10, 0],
  PageDown: [10, 0],
  Home: [-Infinity, 0],
  End: [Infinity, 0],
};
const grid = element("rows-grid");
const table = { listed: rows, page: 0, sortedBy: undefined, way: 1 };
const collator = new Intl.Collator("en", { numeric: true });

function compareRows(a, b) {
  const [first, second] = [a, b].map(table.sortedBy.value);
  // Missing values come last either way.
  const [lacksFirst, lacksSecond] = [first, second].map((value) => value === null || value === "");
  if (lacksFirst || lacksSecond) return lacksFirst - lacksSecond;
  return table.way * (table.sortedBy.isText ? collator.compare(first, second) : first - second);
}

// The rows with a cell, number or name that is the wanted text. Failing any, those with a word
// that starts so: neither way is "male" found in "female".
function searched(typed) {
  const plain = (text) =>
    text
      .trim()
      .toLowerCase()
      .replace(/(?<=\d),(?=\d{3})/g, "");
  const wanted = plain(typed);
  if (!wanted) return rows;
  const words = (row) => columns.filter(({ isText }) => isText).map(({ value }) => value(row));
  const names = (row) => [
    ...[String(data.numbers[row]), cellText(columns[0], row), rowPlace(row), rowName(row)],
    ...flags(row),
  ];
  const exact = rows.filter((row) => [...names(row), ...words(row)].map(plain).includes(wanted));
  if (exact.length) return exact;
  const escaped = wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const atStart = new RegExp(`(?!(?<=\\p{Ll})\\p{Ll})${escaped}`, "u");
  return rows.filter((row) => words(row).some((text) => atStart.test(plain(text))));
}

function listRows() {
  const { has } = lists[element("rows-list").selectedIndex];
  table.listed = searched(element("rows-search").value).filter(has);
  if (table.sortedBy) table.listed.sort(compareRows);
  turnTo(0);
}

function rowLine(row) {
  const box = make("input", {
    type: "checkbox",
    value: row,
    ariaLabel: `Leave out ${rowName(row)}`,
    onchange: () => leaveOut([row], box.checked),
  });
  const [number, ...texts] = columns.map((each) => shortened(cellText(each, row), 60));
  const button = make("button", { ariaLabel: `Pick ${rowName(row)}` }, number);
  const cells = [button, ...texts].map((content, at) =>
    make("td", { className: columns[at].isText ? "text" : "", onclick: () => pick(row) }, content),
  );
  return make("tr", {}, make("td", {}, box), ...cells);
}

function turnTo(page) {
  const [start, count] = [page * ROWS_PER_PAGE, table.listed.length];
  const lines = table.listed.slice(start, start + ROWS_PER_PAGE).map(rowLine);
  table.page = page;
  element("rows-body").replaceChildren(...lines);
  element("rows-scroll").scrollTop = 0;
  offerIf(page > 0, element("rows-previous"), () => turnTo(page - 1));
  offerIf(start + ROWS_PER_PAGE < count, element("rows-next"), () => turnTo(page + 1));
  const { total = 0, has } = lists[element("rows-list").selectedIndex];
  const lacking = total - rows.filter(has).length;
  element("rows-count").textContent =
    (count
      ? `${counted(start + 1)} to ${counted(start + lines.length)} of ${counted(count)}.`
      : `No rows${rows.length < data.total ? " in this sample" : ""}.`) +
    (lacking > 0 ? ` Another ${counted(lacking)} are not in this sample.` : "");
  markList();
}

function revealRow(row) {
  if (!table.listed.includes(row)) {
    element("rows-search").value = "";
    element("rows-list").selectedIndex = 0;
    listRows();
  }
  const place = table.listed.indexOf(row);
  turnTo(Math.floor(place / ROWS_PER_PAGE));
  scrollInside(element("rows-scroll"), element("rows-body").rows[place % ROWS_PER_PAGE]);
}

// Unlike scrollIntoView, this leaves the page where it is.
function scrollInside(box, inner) {
  box.scrollTop +=
    inner.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 2;
}

function markList() {
  for (const box of element("rows-body").querySelectorAll("input")) {
    box.checked = leftOut.has(Number(box.value));
    box.closest("tr").ariaSelected = String(Number(box.value) === picked);
  }
  const first = (selector) => grid.querySelector(`${selector} button`);
  const hasFocus = grid.contains(document.activeElement) && document.activeElement;
  stopAt(hasFocus || first("[aria-selected=true]") || first("tbody") || first("thead"));
}

const controlsIn = (part) => [...part.querySelectorAll("button, input")];

// Tab stops once in the list. The arrows move within it.
function stopAt(control) {
  for (const each of controlsIn(grid)) each.tabIndex = each === control ? 0 : -1;
}

function moveInList(event) {
  const lines = [...grid.rows].map(controlsIn);
  const line = lines.findIndex((controls) => controls.includes(event.target));
  const step = STEPS[event.key];
  if (!step || line < 0 || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  const nearest = (among, at) => among[Math.max(0, Math.min(at, among.length - 1))];
  const controls = nearest(lines, line + step[0]);
  const column = (control) => control.closest("td, th").cellIndex;
  // The headings have no box before them.
  nearest(controls, column(event.target) - column(controls[0]) + step[1]).focus();
}

function drawExclusion() {
  const names = [...leftOut].sort((a, b) => a - b).map((row) => data.excludeNames[row]);
  const nameless = names.filter((name) => name === null).length;
  const list = [...data.excluded, ...names.filter((name) => name !== null)].join(",");
  const quoted = /^[\w.,-]*$/.test(list) ? list : `'${list.replaceAll("'", `'"'"'`)}'`;
  showIf(leftOut.size > 0, element("exclusion"), grid.querySelector("[tabindex='0']"));
  element("exclusion-flag").value = names.length > nameless ? `--exclude ${quoted}` : "";
  element("exclusion-note").textContent =
    `${countedRows(leftOut.size)} to leave out: add the flag to your command. ` +
    "Do so only for faulty rows, and not for those that are hard to predict." +
    (nameless
      ? ` The flag lacks ${counted(nameless)} of the test file, whose rows need a name (--id).`
      : "");
}

function startList() {
  const headings = columns.map((column) => {
    const onclick = () => {
      table.way = table.sortedBy === column ? -table.way : 1;
      table.sortedBy = column;
      for (const each of headings) each.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", table.way > 0 ? "ascending" : "descending");
      listRows();
    };
    const button = make("button", { onclick }, shortened(column.title, 30));
    const heading = make("th", { className: column.isText ? "text" : "" }, button);
    return heading;
  });
  element("rows-head").append(...headings);
  fillMenu(
    element("rows-list"),
    lists.map(({ title, total }) => (total === undefined ? title : `${title} (${counted(total)})`)),
    listRows,
  );
  element("rows-search").oninput = listRows;
  element("rows-leave").onclick = () => leaveOut(table.listed, true);
  element("exclusion-clear").onclick = () => leaveOut([...leftOut], false);
  element("exclusion-flag").onfocus = ({ target }) => target.select();
  grid.onkeydown = moveInList;
  grid.addEventListener("focusin", ({ target }) => stopAt(target));
}
