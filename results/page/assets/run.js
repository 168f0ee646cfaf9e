// A run's data: the figures of its episode table, and each episode's texts on demand.

let run;

function loadRun() {
  run = JSON.parse($("run").textContent);
  run.rows = new Map(run.episodes.map((id, row) => [id, row]));
}

const columnsOf = (kind, dimension) => run.columns.filter((c) => c.kind === kind && (!dimension || c.dimension.name === dimension));
const columnOf = (kind, name, dimension, from) => columnsOf(kind, dimension).find((c) => c.name === name && c.from === from);
const figureOf = (column, row) => column?.figures[column.cells[row]];
const episodeLink = (id) => "#" + new URLSearchParams({ episode: id });

// changeBetween is the report's figure. It has one for only some pairs of many arms, and the others are subtracted here.
function changeBetween(arms, dimension, row) {
  const given = columnOf("change", arms[1], dimension, arms[0]), columns = arms.map((arm) => columnOf("score", arm, dimension));
  const [a, b] = columns.map((column) => figureOf(column, row));
  if (given || !run.ranked || !a || !b) return figureOf(given, row);
  const value = Number((b.value - a.value).toFixed(9)), better = columns[0].dimension.better;
  const way = value === 0 ? "same" : better === "neither" ? "moved" : value > 0 === (better !== "lower") ? "up" : "down";
  return { value, way, text: (value > 0 ? "+" : "") + value.toFixed(2) };
}

// changeOf shows a change by an arrow as well as by colour, and in words where lower is better.
function changeOf(figure) {
  if (!figure) return "";
  const arrow = figure.value > 0 ? "▲" : figure.value < 0 ? "▼" : "";
  const word = figure.value > 0 ? { down: " worse" }[figure.way] : { up: " better" }[figure.way];
  return h(`span.change.${figure.way}`, figure.text, word, h("i", { "aria-hidden": true }, arrow));
}

// exactly keeps the digits of numbers too long for a float, where the browser can.
const exactly = (_, value, context) => (typeof value === "number" && JSON.rawJSON ? JSON.rawJSON(context.source) : value);
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

async function linesOf(id) {
  if (run.texts) {
    const response = await fetch(run.texts + encodeURIComponent(id));
    if (!response.ok) throw new Error(await response.text());
    return response.text();
  }
  for (const script of document.querySelectorAll("script[data-episode]")) {
    const whole = script.nextSibling; // the browser may still be reading the file
    if (whole && decodeURIComponent(script.dataset.episode.replaceAll("+", " ")) === id) return script.textContent;
  }
  if (document.readyState !== "loading") throw new Error("This file does not hold the texts of this episode. exp view has them all.");
  await new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
  return linesOf(id);
}

// textsOf reads an episode's lines. A later trial replaces an earlier one with its key.
async function textsOf(id) {
  const trials = new Map();
  let fields = {};
  for (const line of (await linesOf(id)).split("\n")) {
    if (line[0] === "e") fields = JSON.parse(line.slice(1), exactly);
    if (line[0] !== "t") continue;
    const trial = JSON.parse(line.slice(1));
    trials.set(JSON.stringify([trial.arm, trial.repeat]), trial);
  }
  return { id, fields, trials: [...trials.values()], lang: languageOf(fields) };
}

// languageOf returns a language tag, or "" for unknown.
function languageOf(fields) {
  const value = Object.entries(fields).find(([name]) => /^(language|lang|locale)$/i.test(name.trim()))?.[1];
  const tag = typeof value === "string" ? value.trim().replaceAll("_", "-") : "";
  try {
    return /^[a-z]{2,3}(-|$)/i.test(tag) ? Intl.getCanonicalLocales(tag)[0] : "";
  } catch {
    return "";
  }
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
