// A run's data: the figures, outcomes and filters of its episode table.

let run;

function loadRun() {
  run = JSON.parse($("run").textContent);
  run.rows = new Map(run.episodes.map((id, row) => [id, row]));
}

const columnsOf = (kind, dimension) => run.columns.filter((c) => c.kind === kind && (!dimension || c.dimension.name === dimension));
const columnOf = (kind, name, dimension, from) => columnsOf(kind, dimension).find((c) => c.name === name && c.from === from);
const figureOf = (column, row) => column?.figures[column.cells[row]];
const repeatsOf = (column, row) => column?.repeats?.map((cells) => column.figures[cells[row]]) ?? [];
const nameOf = (row) => run.names[row] ?? { id: run.episodes[row] };
const problemsOf = (row) => columnsOf("problem").filter((c) => figureOf(c, row)).map((c) => ({ ...figureOf(c, row), arm: c.name }))
  .sort((x, y) => y.value - x.value); // the gravest first

// changeBetween is the report's figure. It has one for only some pairs of many arms, and the others are subtracted here.
function changeBetween(arms, dimension, row) {
  const given = columnOf("change", arms[1], dimension, arms[0]), columns = arms.map((arm) => columnOf("score", arm, dimension));
  const [a, b] = columns.map((column) => figureOf(column, row));
  if (given || !run.ranked || [a, b].some((f) => !f || f.outcome === "undecided")) return figureOf(given, row);
  const value = Number((b.value - a.value).toFixed(9)), better = columns[0].dimension.better;
  const way = value === 0 ? "same" : better === "neither" ? "moved" : value > 0 === (better !== "lower") ? "up" : "down";
  return { value, way, text: (value > 0 ? "+" : "") + value.toFixed(2) };
}

// This runs once all the script's files have.
queueMicrotask(() => {
  if (!$("run")) return;
  loadRun();
  table.start();
  detail.start();
  addEventListener("refreshed", () => {
    loadRun();
    table.update();
  });
});
