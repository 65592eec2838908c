// Draws the report's explorer from the JSON that explorer.py puts in the page.
"use strict";
(() => {
  const element = (name) => document.getElementById(`explorer-${name}`);
  const data = JSON.parse(element("data").textContent);
  const rows = data.places.map((_, row) => row);
  const outliers = new Set(data.outliers);
  const SYMBOLS = [
    "circle", "square", "triangle-up", "diamond", "triangle-down", "cross",
    "triangle-left", "x", "triangle-right", "star", "pentagon",
  ];
  const SIZE = rows.length > 1000 ? 5 : 8;

  // Plotly reads tags, entities, %{...} and $...$ in its labels. Spelled as entities, they are text.
  const literal = (text) => text.replace(/[&<>%$]/g, (sign) => `&#${sign.charCodeAt(0)};`);

  function shortened(text, width) {
    const letters = [...text];
    if (letters.length <= width) return text;
    const tail = Math.floor(width / 3);
    return [...letters.slice(0, width - tail - 1), "…", ...letters.slice(-tail)].join("");
  }

  const label = (text, width) => literal(shortened(text, width));

  const descriptions = rows.map((row) => {
    const place = data.places[row];
    const lines = [data.names?.[row] ? `<b>${label(data.names[row], 80)}</b> (${place})` : `<b>${place}</b>`];
    for (const { title, levels, codes, values } of data.colourings) {
      const value = levels ? levels[codes[row]] : String(values[row] ?? "missing");
      lines.push(`${label(title, 40)}: ${label(value, 80)}`);
    }
    if (outliers.has(row)) lines.push("Outlier");
    return lines.join("<br>");
  });

  function dots(among, x, y, marker, name) {
    return {
      type: "scatter",
      mode: "markers",
      x: among.map((row) => x.values[row]),
      y: among.map((row) => y.values[row]),
      text: among.map(
        (row) => `${descriptions[row]}<br>${x.name} ${x.values[row]}, ${y.name} ${y.values[row]}`,
      ),
      hoverinfo: "text",
      marker: { size: SIZE, opacity: 0.8, ...marker },
      name,
      showlegend: name !== undefined,
    };
  }

  function byAmount({ title, values }, x, y) {
    const known = rows.filter((row) => values[row] !== null);
    const missing = rows.filter((row) => values[row] === null);
    const scale = {
      color: known.map((row) => values[row]),
      colorscale: "Viridis",
      colorbar: { title: { text: label(title, 40), side: "right" }, thickness: 14, len: 0.8, y: 0.4 },
    };
    return [dots(missing, x, y, { color: "#cccccc" }, "No value"), dots(known, x, y, scale)];
  }

  function byLevel({ levels, codes, colours, legend }, x, y) {
    const symbol = (code) => SYMBOLS[code % SYMBOLS.length];
    if (!legend) {
      // A trace for each of a thousand groups would be slow, and its legend useless.
      return [dots(rows, x, y, { color: codes.map((code) => colours[code]), symbol: codes.map(symbol) })];
    }
    return levels.map((level, code) => {
      const own = rows.filter((row) => codes[row] === code);
      return dots(own, x, y, { color: colours[code], symbol: symbol(code) }, label(level, 30));
    });
  }

  function traces(colouring, x, y) {
    const ring = { symbol: "circle-open", size: SIZE + 7, color: "#b00020", opacity: 1 };
    const rings = { ...dots(data.outliers, x, y, ring, "Outlier"), hoverinfo: "skip" };
    const coloured = colouring
      ? (colouring.levels ? byLevel : byAmount)(colouring, x, y)
      : [dots(rows, x, y, { color: data.plain })];
    return [...coloured, rings].filter((trace) => trace.x.length);
  }

  function draw() {
    const [x, y] = ["x", "y"].map((menu) => data.axes[element(menu).selectedIndex]);
    const colouring = data.colourings[element("colour").selectedIndex];
    const axis = ({ name, title }) => ({
      title: { text: literal(title) },
      type: "linear",
      automargin: true,
      exponentformat: "e",
      zerolinecolor: "#c5cbd0",
      // The zoom outlives a change of colour.
      uirevision: name,
    });
    const layout = {
      xaxis: axis(x),
      yaxis: axis(y),
      legend: { title: { text: colouring?.legend ? label(colouring.title, 30) : "" }, itemsizing: "constant" },
      hovermode: "closest",
      hoverlabel: { bgcolor: "#ffffff", align: "left" },
      margin: { l: 60, r: 10, t: 30, b: 50 },
      font: { family: "system-ui, sans-serif", color: "#1d2329" },
    };
    // The buttons are listed, so that none can send the rows anywhere.
    const modeBarButtons = [["zoom2d", "pan2d", "resetScale2d", "toImage"]];
    const config = { responsive: true, displaylogo: false, showTips: false, modeBarButtons };
    Plotly.react(element("plot"), traces(colouring, x, y), layout, config);
  }

  function fill(menu, names, selected) {
    element(menu).append(...names.map((name) => new Option(shortened(name, 40))));
    element(menu).selectedIndex = selected;
    element(menu).addEventListener("change", draw);
  }

  const axisNames = data.axes.map(({ name }) => name);
  fill("x", axisNames, 0);
  fill("y", axisNames, 1);
  fill("colour", [...data.colourings.map(({ title }) => title), "(none)"], 0);
  document.getElementById("explorer").hidden = false;
  draw();
})();
