// The explorer's plot, with its menus and its legend.
const plot = element("explorer-plot");
const menus = ["x", "y", "colour", "shape"].map((name) => element(`explorer-${name}`));
const SYMBOLS = {
  circle: "●",
  square: "■",
  "triangle-up": "▲",
  diamond: "◆",
  "triangle-down": "▼",
  cross: "✚",
  "triangle-left": "◀",
  x: "✖",
  "triangle-right": "▶",
  star: "★",
  pentagon: "⬟",
};
const SIZE = rows.length > 1000 ? 5 : 8;
const RINGS = {
  outlier: { symbol: "circle-open", size: SIZE + 7, color: "#b00020" },
  wrong: { symbol: "square-open", size: SIZE + 6, color: "#1d2329" },
  leftOut: { symbol: "x-thin-open", size: SIZE + 6, color: "#b00020", line: { width: 2 } },
  picked: { symbol: "circle-open", size: SIZE + 13, color: "#7a00e6", line: { width: 3 } },
};
// How many pixels from a dot still count as on it.
const [MOUSE_REACH, FINGER_REACH] = [12, 24];
const CONFIG = {
  responsive: true,
  displayModeBar: false,
  showTips: false,
  doubleClick: "autosize",
};
const FONT = { family: "system-ui, sans-serif", color: "#1d2329" };
const symbol = (code) => Object.keys(SYMBOLS)[code % Object.keys(SYMBOLS).length];
const ticked = (name) => element(`explorer-${name}`).checked;

function chosen() {
  const [x, y, colour, shape] = menus.map((menu) => menu.selectedIndex);
  const colouring = data.variables[colour];
  const shaping = shape ? shapings[shape - 1] : colouring?.levels && colouring;
  return { x: data.axes[x], y: data.axes[y], colouring, shaping };
}

function dots(among, marker, name) {
  const { x, y } = chosen();
  const [across, up] = [x, y].map(({ values }) => among.map((row) => values[row]));
  return { mode: "markers", x: across, y: up, marker, name, showlegend: name !== undefined };
}

function rowTraces(shown) {
  const { colouring, shaping } = chosen();
  const look = (among, colour) => {
    const symbols = shaping ? among.map((row) => symbol(shaping.codes[row])) : "circle";
    return dots(among, { size: SIZE, opacity: 0.8, symbol: symbols, ...colour });
  };
  if (!colouring) return [look(shown, { color: data.plain })];
  const { title, codes, colours, values } = colouring;
  if (codes) return [look(shown, { color: shown.map((row) => colours[codes[row]]) })];
  const known = shown.filter((row) => values[row] !== null);
  const colorbar = { title: { text: literal(shortened(title, 40)), side: "right" }, thickness: 14 };
  return [
    look(known, { color: known.map((row) => values[row]), colorscale: "Viridis", colorbar }),
    look(
      shown.filter((row) => values[row] === null),
      { color: "#cccccc" },
    ),
  ];
}

// Where 95% of a normal group's rows lie, as ggplot2's stat_ellipse(type = "norm") draws it.
function ellipse(among, color) {
  const { x, y } = dots(among);
  const df = among.length - 1;
  const [meanX, meanY] = [x, y].map((values) => values.reduce((a, b) => a + b) / among.length);
  const covariance = (a, meanA, b, meanB) =>
    a.reduce((sum, v, at) => sum + (v - meanA) * (b[at] - meanB), 0) / df;
  const spread = Math.sqrt(covariance(x, meanX, x, meanX));
  const along = covariance(x, meanX, y, meanY) / spread || 0;
  const off = Math.sqrt(Math.max(covariance(y, meanY, y, meanY) - along ** 2, 0));
  // The root of twice the F quantile with 2 and df degrees of freedom.
  const radius = Math.sqrt(df * (0.05 ** (-2 / df) - 1));
  const turns = Array.from({ length: 73 }, (_, step) => (step * Math.PI) / 36);
  return {
    mode: "lines",
    x: turns.map((turn) => meanX + radius * spread * Math.cos(turn)),
    y: turns.map((turn) => meanY + radius * (along * Math.cos(turn) + off * Math.sin(turn))),
    line: { color, width: 1.5 },
    showlegend: false,
  };
}

function ellipses(shown) {
  const { colouring, shaping } = chosen();
  const groups = [colouring, shaping].find((variable) => variable?.legend);
  element("explorer-ellipses").disabled = !groups;
  if (!groups || !ticked("ellipses")) return [];
  // Rows that joined the sample for being odd would widen their group.
  const singledOut = new Set(data.singledOut);
  return groups.levels.flatMap((_, code) => {
    const own = shown.filter((row) => groups.codes[row] === code && !singledOut.has(row));
    return own.length > 3
      ? [ellipse(own, groups === colouring ? groups.colours[code] : "#777777")]
      : [];
  });
}

// The levels that have a colour or a shape, each with its look.
function legendEntries() {
  const { colouring, shaping } = chosen();
  return [...new Set([colouring, shaping])]
    .filter((variable) => variable?.legend)
    .map((variable) => ({
      variable,
      entries: [...new Set(variable.codes)]
        .sort((a, b) => a - b)
        .map((code) => ({
          code,
          level: variable.levels[code],
          color: variable === colouring ? variable.colours[code] : "#777777",
          symbol: variable === shaping ? symbol(code) : "circle",
        })),
    }));
}

function drawLegend() {
  const sets = legendEntries().map(({ variable, entries }) => {
    if (!hidden.has(variable)) hidden.set(variable, new Set());
    const own = hidden.get(variable);
    const boxes = entries.map(({ code, level, color, symbol }) => {
      const onchange = () => {
        if (!own.delete(code)) own.add(code);
        drawPlot();
      };
      const sign = make("span", { className: "sign", ariaHidden: "true" }, SYMBOLS[symbol]);
      sign.style.color = color;
      const box = make("input", { type: "checkbox", checked: !own.has(code), onchange });
      return make("label", {}, box, sign, shortened(level, 60));
    });
    return make("fieldset", {}, make("legend", {}, shortened(variable.title, 60)), ...boxes);
  });
  element("explorer-legend").replaceChildren(...sets);
}

const shownMarks = () => marks.filter(({ name }) => ticked(name));

function drawPlot() {
  const { x, y, colouring } = chosen();
  const shown = rows.filter(isShown);
  const choices = [
    { name: "leftOut", title: "To leave out", rows: leftOut },
    { name: "picked", title: "Picked", rows: new Set([picked]) },
  ];
  const rings = [...shownMarks(), ...choices].map((mark) =>
    dots(
      shown.filter((row) => mark.rows.has(row)),
      RINGS[mark.name],
      mark.title,
    ),
  );
  // The zoom lasts for as long as the axis does.
  const axis = ({ name, title }) => ({
    title: { text: literal(title), standoff: 8 },
    type: "linear",
    exponentformat: "e",
    zerolinecolor: "#c5cbd0",
    uirevision: name,
  });
  const layout = {
    xaxis: { ...axis(x), ...keptRange(plot.layout?.xaxis, x) },
    yaxis: { ...axis(y), ...keptRange(plot.layout?.yaxis, y) },
    // The legend is HTML and the margins are fixed, so rowAt knows where the plot lies.
    margin: { l: 58, r: colouring?.values ? 86 : 8, t: 8, b: 44, autoexpand: false },
    showlegend: false,
    hovermode: false,
    font: FONT,
  };
  const traces = [...rowTraces(shown), ...ellipses(shown), ...rings].filter(
    (trace) => trace.x.length,
  );
  Plotly.react(plot, traces, layout, CONFIG);
  const [unhide, count] = [element("explorer-unhide"), rows.length - shown.length];
  showIf(count > 0, unhide, plot);
  unhide.textContent = `Show the ${countedRows(count, "hidden row")}`;
  drawHint();
}

// Where the row lies in the view, from 0 to 1 across and up.
function viewShares(row) {
  const { x, y } = chosen();
  const share = (value, { range: [low, high] }) => (value - low) / (high - low);
  return [share(x.values[row], plot.layout.xaxis), share(y.values[row], plot.layout.yaxis)];
}

const isInView = (row) => viewShares(row).every((share) => share >= 0 && share <= 1);
const isSeen = (row) => row !== undefined && isShown(row) && isInView(row);

function drawHint() {
  const isLost = picked !== undefined && !isSeen(picked);
  const why = isLost ? `, which is ${isShown(picked) ? "outside the zoom" : "hidden"}` : "";
  element("explorer-hint").textContent =
    picked === undefined ? "No row is picked." : `Picked ${shortened(rowName(picked), 60)}${why}.`;
  showIf(isLost, element("explorer-find"), plot);
  showIf(picked !== undefined, element("explorer-unpick"), plot);
}

function findPicked() {
  for (const [{ codes }, own] of hidden) own.delete(codes[picked]);
  drawLegend();
  drawPlot();
  if (!isInView(picked)) moveView(1, shiftsTo(picked));
}

const keptRange = (before, { name }) =>
  before?.uirevision === name && !before.autorange
    ? { range: [...before.range], autorange: false }
    : {};

// Plotly's own hover takes any of the dots that overlap. This takes the nearest, and favours a ring.
function rowAt({ clientX, clientY }, reach) {
  const [{ margin }, box] = [plot.layout, plot.getBoundingClientRect()];
  const ringed = shownMarks();
  let [nearest, least] = [undefined, reach];
  for (const row of rows.filter(isSeen)) {
    const [x, y] = viewShares(row);
    const across = box.left + margin.l + x * (box.width - margin.l - margin.r);
    const up = box.bottom - margin.b - y * (box.height - margin.t - margin.b);
    const favour = ringed.some((mark) => mark.rows.has(row)) ? 2 : 0;
    const distance = Math.hypot(across - clientX, up - clientY) - favour;
    if (distance < least) [nearest, least] = [row, distance];
  }
  return nearest;
}

function showTip(event) {
  if (event.pointerType === "touch") return;
  const [row, tip, { x, y }] = [rowAt(event, MOUSE_REACH), element("explorer-tip"), chosen()];
  tip.hidden = row === undefined;
  if (tip.hidden) return;
  const facts = data.variables
    .slice(0, 8)
    .map((each) => `${each.title}: ${cell(each, row) ?? "missing"}`);
  const lines = [
    rowName(row),
    ...facts,
    `${x.name} ${x.values[row]}, ${y.name} ${y.values[row]}`,
    ...flags(row),
  ];
  tip.replaceChildren(...lines.map((line) => make("div", {}, shortened(line, 90))));
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight)}px`;
}

// Plotly would take a finger's every move for a zoom. Unseen by it, a swipe scrolls the page.
function keepTouchesFrom(chart) {
  const options = { capture: true, passive: true };
  chart.addEventListener("touchstart", (event) => event.stopPropagation(), options);
}

// Not on "click": Plotly swallows the browser's, and sends its own that does not say what pressed.
function pickOnPress() {
  let down;
  const note = (event) => (down = event.button === 0 && plot.contains(event.target) && event);
  addEventListener("pointerdown", note);
  addEventListener("pointerup", (up) => {
    const reach = up.pointerType === "touch" ? FINGER_REACH : MOUSE_REACH;
    const moved = down
      ? Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY)
      : Infinity;
    const row = moved < reach / 2 ? rowAt(down, reach) : undefined;
    if (row === undefined) return;
    pick(row);
    revealRow(row);
  });
}

// Scales each range about its middle, and shifts it by a share of its length.
function moveView(factor, shifts = [0, 0]) {
  const [x, y] = [plot.layout.xaxis, plot.layout.yaxis].map(({ range: [low, high] }, at) => {
    const middle = (low + high) / 2 + shifts[at] * (high - low);
    return [middle - (factor * (high - low)) / 2, middle + (factor * (high - low)) / 2];
  });
  Plotly.relayout(plot, { "xaxis.range": x, "yaxis.range": y });
}

const shiftsTo = (row) => viewShares(row).map((share) => share - 0.5);
// Towards the picked row, since a finger has no other way to choose where.
const zoomIn = () => moveView(1 / 1.6, isSeen(picked) ? shiftsTo(picked) : [0, 0]);
const resetView = () => Plotly.relayout(plot, { "xaxis.autorange": true, "yaxis.autorange": true });
const KEYS = {
  "+": zoomIn,
  "=": zoomIn,
  "-": () => moveView(1.6),
  0: resetView,
  ArrowLeft: () => moveView(1, [-0.2, 0]),
  ArrowRight: () => moveView(1, [0.2, 0]),
  ArrowUp: () => moveView(1, [0, 0.2]),
  ArrowDown: () => moveView(1, [0, -0.2]),
};

// A sentence for each reason why the view lacks some rows.
function absences() {
  const levels = [...hidden]
    .filter(([, own]) => own.size)
    .map(([{ title, levels }, own]) => {
      const names = levels.filter((_, code) => own.has(code)).map((name) => shortened(name, 40));
      return `${shortened(title, 40)} is ${names.join(" or ")}`;
    });
  const shown = rows.filter(isShown);
  const outside = shown.filter((row) => !isInView(row)).length;
  return [
    rows.length < data.total && `A sample: ${counted(rows.length)} of ${countedRows(data.total)}.`,
    levels.length &&
      `Hidden: ${countedRows(rows.length - shown.length)} whose ${levels.join(", or whose ")}.`,
    outside && `Outside the zoom: ${countedRows(outside)}.`,
  ].filter(Boolean);
}

// A saved view must explain itself, so it gets Plotly's legend, and says what it lacks.
function saveView() {
  const keys = legendEntries().flatMap(({ variable, entries }, group) =>
    entries
      .filter(({ code }) => !hidden.get(variable).has(code))
      .map(({ level, color, symbol }) => ({
        mode: "markers",
        x: [null],
        y: [null],
        marker: { color, symbol, size: 8 },
        name: literal(shortened(level, 40)),
        legendgroup: `variable ${group}`,
        legendgrouptitle: { text: literal(shortened(variable.title, 40)) },
      })),
  );
  const legend = chosen().colouring?.values ? { x: 1.2 } : {};
  // Plotly wraps no text.
  const lines = absences().flatMap((sentence) => sentence.match(/\S.{0,89}(?=\s|$)/gu));
  const note = {
    text: lines.map(literal).join("<br>"),
    showarrow: false,
    align: "left",
    ...{ xref: "paper", x: 0, xanchor: "left" },
    ...{ yref: "paper", y: 0, yanchor: "top", yshift: -54 },
  };
  const room = 17 * lines.length;
  const layout = {
    ...plot.layout,
    showlegend: true,
    legend,
    annotations: lines.length ? [note] : [],
    margin: { l: 64, r: 10, t: 16, b: 58 + room },
  };
  const options = { format: "svg", filename: "explorer", width: 800, height: 560 + room };
  Plotly.downloadImage({ data: [...keys, ...plot.data], layout }, options);
}

function startPlot() {
  const redraw = () => {
    drawLegend();
    drawPlot();
    remember();
  };
  const [axes, titles] = [
    data.axes.map(({ name }) => name),
    data.variables.map(({ title }) => title),
  ];
  [axes, axes, [...titles, "(none)"], ["(as the colour)", ...titles]].forEach((names, at) => {
    fillMenu(menus[at], names, redraw);
  });
  menus[1].selectedIndex = 1;

  for (const { name, title } of marks) {
    const box = make("input", {
      type: "checkbox",
      id: `explorer-${name}`,
      checked: true,
      onchange: drawPlot,
    });
    const sign = make("span", { className: `sign ${name}`, ariaHidden: "true" });
    element("explorer-marks").append(make("label", {}, box, sign, title));
  }
  element("explorer-ellipses").onchange = drawPlot;
  element("explorer-save").onclick = saveView;
  element("explorer-unhide").onclick = () => {
    hidden.clear();
    redraw();
  };
  element("explorer-find").onclick = findPicked;
  element("explorer-unpick").onclick = () => pick(undefined);
  for (const button of document.querySelectorAll("[data-key]"))
    button.onclick = KEYS[button.dataset.key];
  plot.onkeydown = (event) => {
    if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    KEYS[event.key]();
  };
  plot.onpointermove = showTip;
  plot.onpointerleave = () => (element("explorer-tip").hidden = true);
  keepTouchesFrom(plot);
  pickOnPress();
}
