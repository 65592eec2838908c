// Starts the explorer, and lets the figures' links work in a report that has left its folder.
const DPI = 300;
// A PNG chunk (pHYs) that says 11,811 pixels to the metre, with its checksum.
const DPI_CHUNK = Uint8Array.from(
  "000000097048597300002e2300002e230178a53f76".match(/../g),
  (pair) => parseInt(pair, 16),
);
const PNG_HEADER_BYTES = 33;

async function savePng(event) {
  event.preventDefault();
  const image = event.target.closest("figure").querySelector("img");
  // A browser lays an SVG out at 96 pixels to the inch.
  const [width, height] = [image.naturalWidth, image.naturalHeight].map((size) =>
    Math.round((size * DPI) / 96),
  );
  const canvas = make("canvas", { width, height });
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  const plain = await new Promise((done) => canvas.toBlob(done));
  const png = new Blob(
    [plain.slice(0, PNG_HEADER_BYTES), DPI_CHUNK, plain.slice(PNG_HEADER_BYTES)],
    { type: "image/png" },
  );
  make("a", { href: URL.createObjectURL(png), download: event.target.download }).click();
}

for (const figure of document.querySelectorAll("figure")) {
  figure.querySelector("a.svg").href = figure.querySelector("img").src;
  figure.querySelector("a.png").onclick = savePng;
}
for (const box of document.querySelectorAll(".table .scroll")) {
  const choice = box.querySelector(".chosen");
  if (choice) scrollInside(box, choice);
}
// For browsers that lack the style sheet's way to print what is folded.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  const setOpen = (open) => folded.forEach((each) => (each.open = open));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
});

// A browser leaves a tall control where it is if any of it shows, though the menu covers its top.
addEventListener("keyup", ({ key, target }) => {
  if (key === "Tab" && target.closest("section")) target.scrollIntoView({ block: "nearest" });
});

element("explorer").hidden = false;
startPlot();
startList();
keepTouchesFrom(element("profile-plot"));
recall();
drawLegend();
listRows();
pick(picked);
if (picked !== undefined) revealRow(picked);
// Only a plot that is drawn has Plotly's events.
plot.on("plotly_relayout", drawHint);
// A link within the page starts a new entry of the history, with no state.
addEventListener("hashchange", remember);
