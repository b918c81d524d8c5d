// Draws a page's charts and its opening figure, and fits charts and tables to a narrow screen.
const NARROW = 520; // pixels
const SMALLEST_TEXT = 7.5; // pixels
const FINGER = 30; // pixels from a tap to the mark that it means
const PROSE = 40; // letters; a table with a longer cell is not one of numbers

async function drawChart(element) {
  let spec = JSON.parse(element.dataset.chart);
  if (document.documentElement.clientWidth < NARROW) {
    spec = { ...JSON.parse(element.dataset.narrow), datasets: spec.datasets };
  }
  const { view } = await vegaEmbed(element, spec, { renderer: "svg", actions: false });
  keepReadable(element.querySelector("svg.marks"));
  element.addEventListener("click", (event) => showNearestTooltip(element, view, event));
}

// A chart shrinks to the screen until its text is at its smallest, and scrolls from there on.
function keepReadable(svg) {
  const sizes = [...svg.querySelectorAll("text")].map((text) => parseFloat(text.getAttribute("font-size")));
  svg.style.minWidth = `${Math.ceil((svg.getAttribute("width") * SMALLEST_TEXT) / Math.min(...sizes))}px`;
}

// A finger cannot hover, and seldom lands on a small mark.
function showNearestTooltip(element, view, event) {
  let [nearest, least] = [null, FINGER];
  for (const mark of element.querySelectorAll(".role-mark > *")) {
    if (!mark.__data__?.tooltip) continue;
    const { left, right, top, bottom } = mark.getBoundingClientRect();
    const [x, y] = [event.clientX, event.clientY];
    const distance = Math.hypot(Math.max(left - x, x - right, 0), Math.max(top - y, y - bottom, 0));
    if (distance < least) [nearest, least] = [mark.__data__, distance];
  }
  view.tooltip()(null, event, nearest, nearest?.tooltip);
}

// A table of prose that would not fit shows each row as a list. One of numbers scrolls.
function fitTable(frame) {
  frame.classList.remove("gp-stacked");
  if (document.documentElement.clientWidth >= NARROW || frame.scrollWidth <= frame.clientWidth) return;
  const cells = [...frame.querySelectorAll("td")];
  if (cells.every((cell) => cell.textContent.length <= PROSE)) return;
  const names = [...frame.querySelectorAll("thead th")].map((cell) => cell.textContent);
  for (const cell of cells) cell.dataset.column = names[cell.cellIndex] ?? "";
  frame.classList.add("gp-stacked");
}

function animateOpening(figure) {
  const { strengths, sentences } = JSON.parse(figure.dataset.stored);
  const [sentence, slider] = [figure.querySelector("select"), figure.querySelector("input")];
  function show() {
    const probabilities = sentences[sentence.selectedIndex][slider.value];
    figure.querySelectorAll(".gp-next").forEach((row, n) => {
      row.querySelector("i").style.width = `${80 * probabilities[n]}%`;
      row.querySelector("output").textContent = `${(100 * probabilities[n]).toFixed(1)}%`;
    });
    const strength = strengths[slider.value];
    slider.previousElementSibling.textContent = strength ? `strength ${strength}` : "no edit";
  }
  figure.addEventListener("input", show);
  show();
}

const fitTables = () => document.querySelectorAll(".gp-table, .pst-scrollable-table-container").forEach(fitTable);
addEventListener("resize", fitTables);
addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("[data-chart]").forEach(drawChart);
  document.querySelectorAll(".gp-opening").forEach(animateOpening);
  fitTables();
});
