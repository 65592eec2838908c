// The picked row: as an image or a spectrum against the mean, or by the columns that set it apart.
const profiles = data.profiles;
const [ROW_COLOUR, MEAN_COLOUR, ODD_COLOUR] = [data.plain, "#777777", "#b00020"];
const features = profiles?.columns.map((column) => profiles.features[column]);
const means = features?.map(([, mean]) => mean);
const fromMean = (values) => values.map((value, at) => (value === null ? null : value - means[at]));

function imageProfile(values, isOdd) {
  const [height, width] = profiles.image;
  const panels = { "This row": values, Mean: means, Difference: fromMean(values) };
  const ends = { zmin: Math.min(...values, ...means), zmax: Math.max(...values, ...means) };
  const layout = {
    grid: { rows: 1, columns: 3, pattern: "independent" },
    margin: { l: 4, r: 4, t: 4, b: 30 },
  };
  const traces = Object.entries(panels).map(([text, pixels], at) => {
    const axis = at ? at + 1 : "";
    layout[`xaxis${axis}`] = {
      title: { text },
      showticklabels: false,
      ticks: "",
      showgrid: false,
      zeroline: false,
      constrain: "domain",
    };
    layout[`yaxis${axis}`] = {
      visible: false,
      autorange: "reversed",
      scaleanchor: `x${axis}`,
      constrain: "domain",
    };
    const z = Array.from({ length: height }, (_, line) =>
      pixels.slice(line * width, (line + 1) * width),
    );
    const colours =
      at < 2
        ? { colorscale: "Greys", reversescale: true, ...ends }
        : { colorscale: "RdBu", zmid: 0 };
    return {
      type: "heatmap",
      z,
      ...colours,
      showscale: false,
      hoverinfo: "z",
      xaxis: `x${axis}`,
      yaxis: `y${axis}`,
    };
  });
  const odd = isOdd.flatMap((is, at) => (is ? [at] : []));
  const rings = {
    mode: "markers",
    x: odd.map((at) => at % width),
    y: odd.map((at) => Math.floor(at / width)),
    marker: { color: "#ffffff", size: 7, line: { color: "#1d2329", width: 1.5 } },
    hoverinfo: "skip",
    xaxis: "x3",
    yaxis: "y3",
  };
  // Else the dots would pad their panel.
  layout.xaxis3.range = [-0.5, width - 0.5];
  Object.assign(layout.yaxis3, { range: [height - 0.5, -0.5], autorange: false });
  return [[...traces, rings], layout];
}

// Spectra differ little beside their size, so the difference has a panel of its own.
function spectrumProfile(values, isOdd) {
  const [axisTitle, axis] = profiles.axis;
  const line = (y, name, color, yaxis) => ({
    mode: "lines",
    x: axis,
    y,
    name,
    line: { color, width: 1.3 },
    yaxis,
  });
  const band = (sign) => ({
    ...line(
      features.map(([, , sd]) => sign * 2 * sd),
      "±2 SD",
      "#dfe3e6",
      "y2",
    ),
    showlegend: sign < 0,
  });
  const odd = fromMean(values).map((value, at) => (isOdd[at] ? value : null));
  const traces = [
    line(means, "Mean", MEAN_COLOUR),
    line(values, "This row", ROW_COLOUR),
    band(1),
    { ...band(-1), fill: "tonexty", fillcolor: "#dfe3e6" },
    { ...line(fromMean(values), "This row", ROW_COLOUR, "y2"), showlegend: false },
    { ...line(odd, "Most odd", ODD_COLOUR, "y2"), mode: "markers" },
  ];
  const layout = {
    xaxis: {
      title: { text: literal(axisTitle) },
      anchor: "y2",
      autorange: axis[0] < axis.at(-1) || "reversed",
    },
    yaxis: { title: { text: "As read" }, domain: [0.52, 1] },
    yaxis2: { title: { text: "Difference" }, domain: [0, 0.46] },
    legend: { orientation: "h", traceorder: "normal", y: 1, yanchor: "bottom" },
  };
  return [traces, layout];
}

// The ranking from which the sentence above takes its columns, as do the notes on outliers.
function barProfile(at, odd) {
  const [columns, parts, differences] = ["columns", "parts", "differences"].map(
    (name) => profiles.ranked[name][at],
  );
  const places = columns.map((_, place) => place);
  const asRead = (column) => {
    const value = profiles.values[at][profiles.columns.indexOf(column)];
    return value === undefined ? profiles.features[column][0] : described(column, value);
  };
  const bars = {
    type: "bar",
    orientation: "h",
    x: parts,
    y: places,
    marker: { color: columns.map((column) => (odd.includes(column) ? ODD_COLOUR : ROW_COLOUR)) },
    text: differences.map((each) => `${each > 0 ? "+" : ""}${rounded(each ?? NaN, 2)}`),
    textposition: "auto",
    textangle: 0,
    hovertext: columns.map((column) => literal(asRead(column))),
    hoverinfo: "text",
  };
  const ticktext = columns.map((column) => literal(shortened(profiles.features[column][0], 24)));
  const layout = {
    xaxis: { title: { text: `Part of its ${distanceName(at)}` }, exponentformat: "e" },
    yaxis: {
      tickvals: places,
      ticktext,
      autorange: "reversed",
      automargin: true,
      ticklen: 4,
      tickcolor: "#fff",
    },
  };
  return [[bars], layout];
}

const distanceName = (at) => (profiles.ranked.of_q[at] ? "Q" : "T²");

function described(column, value) {
  const [name, mean] = profiles.features[column];
  return `${shortened(name, 60)} (${value ?? "missing"}, against a mean of ${rounded(mean)})`;
}

function oddSentence(at, odd) {
  const list = odd.map((column, place) => described(column, profiles.oddValues[at][place]));
  const isOutlier = outliers?.rows.has(picked);
  const lead = isOutlier
    ? "It is odd mostly"
    : `${outliers ? "It is no outlier. " : ""}It stands out most`;
  return `${lead} in the column${odd.length > 1 ? "s" : ""} ${list.join(", ")}.`;
}

// The plot's traces and layout, and what to say under it.
function profilePlot(at, odd) {
  if (profiles.image || profiles.axis) {
    const draw = profiles.image ? imageProfile : spectrumProfile;
    const isOdd = profiles.columns.map((column) => odd.includes(column));
    const cut = ` The plot has ${counted(features.length)} of the ${counted(profiles.width)} columns.`;
    const key =
      "Dots mark the named columns. They add most to the row's T² or Q, and need not differ most.";
    return [
      ...draw(profiles.values[at], isOdd),
      key + (features.length < profiles.width ? cut : ""),
    ];
  }
  if (!profiles.ranked) return [];
  const count = profiles.ranked.columns[at].length;
  const which =
    count < profiles.width
      ? `The ${count} of ${counted(profiles.width)} columns that add most`
      : "What each column adds";
  const way = profiles.ranked.of_q[at] ? "from" : "along";
  const key = `${which} to the row's distance ${way} the components. The number on a bar is the row's difference from the mean as the PCA saw it, after scaling.`;
  return [...barProfile(at, odd), key];
}

function drawProfile() {
  element("profile").hidden = picked === undefined;
  if (picked === undefined) return;
  const at = profiles?.rows.indexOf(picked) ?? -1;
  const odd = profiles?.oddColumns[at]?.filter((column) => column >= 0);
  const [traces, layout, key = ""] = odd ? profilePlot(at, odd) : [];
  const lacking = profiles
    ? `So wide a table keeps the values of only ${countedRows(profiles.rows.length)}, the odd ones first.`
    : "This stored result does not hold the rows' values.";
  element("profile-title").textContent = [rowName(picked), ...flags(picked)].join(" · ");
  element("profile-note").textContent = odd ? oddSentence(at, odd) : lacking;
  element("profile-key").textContent = key;
  element("profile-plot").hidden = !traces;
  const shared = { margin: { l: 58, r: 8, t: 8, b: 44 }, font: FONT };
  if (traces) Plotly.react(element("profile-plot"), traces, { ...shared, ...layout }, CONFIG);
}
