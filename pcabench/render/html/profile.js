// The last picked row against the mean: as an image, a spectrum, or in standard deviations.
const profiles = data.profiles;
const [ROW_COLOUR, MEAN_COLOUR, ODD_COLOUR] = [data.plain, "#777777", "#b00020"];
const features = profiles?.columns.map((column) => profiles.features[column]);
const means = features?.map(([, mean]) => mean);
const fromMean = (values) => values.map((value, at) => (value === null ? null : value - means[at]));

function imageProfile(values) {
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
  return [traces, layout];
}

// Spectra differ little beside their size, so the difference has a panel of its own.
function spectrumProfile(values, isOdd) {
  const { axis, axisTitle } = profiles;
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

function barProfile(values, isOdd) {
  const names = features.map(([name]) => literal(shortened(name, 24)));
  const ticks =
    names.length <= 40
      ? { tickvals: names.map((_, at) => at), ticktext: names }
      : { showticklabels: false, title: { text: "Columns" } };
  const bars = {
    type: "bar",
    y: fromMean(values).map((distance, at) =>
      distance === null ? null : distance / (features[at][2] || Infinity),
    ),
    marker: { color: isOdd.map((odd) => (odd ? ODD_COLOUR : ROW_COLOUR)) },
    hovertext: names.map((name, at) => `${name}: ${values[at]} (mean ${rounded(means[at])})`),
    hoverinfo: "text",
  };
  return [
    [bars],
    { xaxis: { ...ticks, automargin: true }, yaxis: { title: { text: "SDs from the mean" } } },
  ];
}

function drawProfile(row) {
  const at = profiles?.rows.indexOf(row) ?? -1;
  element("profile-plot").hidden = at < 0;
  element("profile-title").textContent =
    row === undefined ? "No row is picked" : [rowName(row), ...flags(row)].join(" · ");
  if (at < 0) {
    const lacking = profiles
      ? `So wide a table keeps the values of only ${counted(profiles.rows.length)} rows, the odd ones first.`
      : "This stored result does not hold the rows' values.";
    element("profile-note").textContent =
      row === undefined
        ? "Pick one in the plot or the table, to see it against the mean."
        : lacking;
    return;
  }
  const odd = profiles.oddColumns[at].filter((column) => column >= 0);
  const described = odd.map((column, place) => {
    const [name, mean] = profiles.features[column];
    return `${shortened(name, 60)} (${profiles.oddValues[at][place] ?? "missing"}, against a mean of ${rounded(mean)})`;
  });
  const lead = outliers?.rows.has(row)
    ? "It is odd mostly in"
    : "It is no outlier. It stands out most in";
  const cut =
    features.length < profiles.width
      ? ` The plot has ${counted(features.length)} of the ${counted(profiles.width)} columns.`
      : "";
  element("profile-note").textContent =
    `${outliers ? lead : "It stands out most in"} the column${odd.length > 1 ? "s" : ""} ${described.join(", ")}.${cut}`;
  const draw = profiles.image ? imageProfile : profiles.axis ? spectrumProfile : barProfile;
  const [traces, layout] = draw(
    profiles.values[at],
    profiles.columns.map((column) => odd.includes(column)),
  );
  const shared = { margin: { l: 58, r: 8, t: 8, b: 44 }, font: FONT };
  Plotly.react(
    element("profile-plot"),
    traces,
    { ...shared, ...layout },
    { responsive: true, displayModeBar: false, showTips: false },
  );
}
