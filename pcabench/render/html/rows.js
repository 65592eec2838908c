// The table of rows, and the --exclude flag for those that are picked.
const ROWS_PER_PAGE = 100;
const distances = data.axes.filter(({ name }) => ["T²", "Q"].includes(name));
const columns = [
  {
    title: "Row",
    value: (row) => data.numbers[row],
    text: (row) => `${data.inTestFile[row] ? "test " : ""}${data.numbers[row]}`,
  },
  ...(data.names ? [{ title: "Name", isText: true, value: (row) => data.names[row] }] : []),
  ...data.variables.slice(0, data.leadingVariables).map(variableColumn),
  ...distances.map(({ name, values }) => ({
    title: name,
    value: (row) => values[row],
    text: (row) => String(values[row]),
  })),
  ...(marks.length
    ? [{ title: "Flags", isText: true, value: (row) => flags(row).join(", ") }]
    : []),
  ...data.variables.slice(data.leadingVariables).map(variableColumn),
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
  { title: "Picked rows", has: (row) => picked.has(row) },
];
const table = { listed: rows, page: 0, sortedBy: undefined, way: 1 };
const collator = new Intl.Collator("en", { numeric: true });

function compareRows(a, b) {
  const [first, second] = [a, b].map(table.sortedBy.value);
  // Missing values come last either way.
  const [lacksFirst, lacksSecond] = [first, second].map((value) => value === null || value === "");
  if (lacksFirst || lacksSecond) return lacksFirst - lacksSecond;
  return table.way * (table.sortedBy.isText ? collator.compare(first, second) : first - second);
}

function listRows() {
  const wanted = element("rows-search").value.trim().toLowerCase();
  const matches = (row) =>
    cellText(columns[0], row) === wanted ||
    String(data.numbers[row]) === wanted ||
    columns.some((column) => column.isText && column.value(row).toLowerCase().includes(wanted));
  table.listed = rows.filter(
    (row) => lists[element("rows-list").selectedIndex].has(row) && (!wanted || matches(row)),
  );
  if (table.sortedBy) table.listed.sort(compareRows);
  turnTo(0);
}

function turnTo(page) {
  const [start, count] = [page * ROWS_PER_PAGE, table.listed.length];
  const lines = table.listed.slice(start, start + ROWS_PER_PAGE).map((row) => {
    const box = make("input", { type: "checkbox", value: row, ariaLabel: `Pick ${rowName(row)}` });
    const cells = columns.map((each) =>
      make("td", { className: each.isText ? "text" : "" }, shortened(cellText(each, row), 60)),
    );
    return make("tr", { onclick: () => togglePicked(row) }, make("td", {}, box), ...cells);
  });
  table.page = page;
  element("rows-body").replaceChildren(...lines);
  element("rows-scroll").scrollTop = 0;
  element("rows-previous").disabled = page === 0;
  element("rows-next").disabled = start + ROWS_PER_PAGE >= count;
  const { total = 0, has } = lists[element("rows-list").selectedIndex];
  const lacking = total - rows.filter(has).length;
  element("rows-count").textContent =
    (count
      ? `${counted(start + 1)} to ${counted(start + lines.length)} of ${counted(count)}.`
      : `No rows${data.isSample ? " in this sample" : ""}.`) +
    (lacking > 0 ? ` Another ${counted(lacking)} are not in this sample.` : "");
  drawSelection();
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

function drawSelection() {
  for (const box of element("rows-body").querySelectorAll("input"))
    box.checked = picked.has(Number(box.value));
  const names = [...picked].sort((a, b) => a - b).map((row) => data.excludeNames[row]);
  const nameless = names.filter((name) => name === null).length;
  const list = [...data.excluded, ...names.filter((name) => name !== null)].join(",");
  const quoted = /^[\w.,-]*$/.test(list) ? list : `'${list.replaceAll("'", `'"'"'`)}'`;
  element("selection").hidden = !picked.size;
  element("selection-flag").value = names.length > nameless ? `--exclude ${quoted}` : "";
  element("selection-note").textContent =
    `${counted(picked.size)} picked. Leave rows out only if they are faulty, and not for being hard to predict.` +
    (nameless
      ? ` The flag lacks ${counted(nameless)} of the test file, whose rows need a name (--id).`
      : "");
}

function startTable() {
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
  element("rows-previous").onclick = () => turnTo(table.page - 1);
  element("rows-next").onclick = () => turnTo(table.page + 1);
  element("rows-pick").onclick = () => {
    for (const row of table.listed) picked.add(row);
    showPicked();
  };
  element("selection-clear").onclick = () => {
    picked.clear();
    showPicked();
  };
  element("selection-flag").onfocus = ({ target }) => target.select();
  listRows();
}
