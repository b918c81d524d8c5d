// Draws a page's charts and its opening figure, and fits charts and tables to a narrow screen.
const NARROW = 520; // pixels

function drawChart(element) {
  let spec = JSON.parse(element.dataset.chart);
  if (document.documentElement.clientWidth < NARROW) {
    spec = { ...JSON.parse(element.dataset.narrow), datasets: spec.datasets };
  }
  vegaEmbed(element, spec, { renderer: "svg", actions: false });
}

// A table that would not fit shows each row as a list, under its columns' names.
function fitTable(frame) {
  frame.classList.remove("gp-stacked");
  if (document.documentElement.clientWidth >= NARROW || frame.scrollWidth <= frame.clientWidth) return;
  const names = [...frame.querySelectorAll("thead th")].map((cell) => cell.textContent);
  for (const cell of frame.querySelectorAll("td")) cell.dataset.column = names[cell.cellIndex] ?? "";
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
