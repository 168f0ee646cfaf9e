// Drawing the figures of the run's data, which come spelled and with their outcomes.

function scoreOf(figure) {
  if (!figure) return "–";
  const style = { passed: "good", failed: "bad.strong", undecided: "warn" }[figure.outcome];
  return [style ? h(`span.${style}`, figure.text) : figure.text, figure.note && h("small.soft", ` ${figure.note}`)];
}

// changeOf shows a change by an arrow as well as by colour, and in words where lower is better.
function changeOf(figure) {
  if (!figure) return "";
  const arrow = figure.value > 0 ? "▲" : figure.value < 0 ? "▼" : "";
  const word = figure.value > 0 ? { down: " worse" }[figure.way] : { up: " better" }[figure.way];
  return h(`span.change.${figure.way}`, figure.text, word, h("i", { "aria-hidden": true }, arrow));
}

function problemOf(problem) {
  const style = problem.outcome === "failed" ? "bad" : "warn";
  return h(`div.${style}`, run.arms.length > 1 ? `${problem.arm} ${problem.text}` : problem.text);
}

function problemList(row) {
  const all = problemsOf(row), most = 4;
  return [all.slice(0, most).map(problemOf), all.length > most && h("div.soft", `and ${all.length - most} more`)];
}

// movementOf draws an arrow from one arm's score to the other's, on the whole scale.
function movementOf(change, row) {
  const { name, min, max } = change.dimension, figure = figureOf(change, row);
  const ends = [change.from, change.name].map((arm) => figureOf(columnOf("score", arm, name), row));
  if (!figure || max <= min || ends.some((f) => f.outcome)) return "";
  const [a, b] = ends.map((f) => (f.value - min) / (max - min));
  const arrow = h(`span.arrow.${figure.way}.${b > a ? "right" : b < a ? "left" : ""}`);
  Object.assign(arrow.style, { left: `${100 * Math.min(a, b)}%`, width: `${100 * Math.abs(b - a)}%` });
  return h("span.rail", { "aria-hidden": true }, arrow);
}

// weakSpots names the checks that failed or else, in a single comparison, the dimensions that fell.
function weakSpots(changes, row) {
  const named = (kind, test) => [...new Set(columnsOf(kind).filter((c) => c.dimension.name !== "overall" && test(figureOf(c, row), c)).map((c) => c.dimension.name))].join(", ");
  const failed = named("score", (f, c) => f?.outcome === "failed" && !c.spared && !changes.some((change) => change.from === c.name));
  const fell = changes.length === 1 && named("change", (f) => f?.way === "down");
  const text = [failed && `fails ${failed}`, fell && fell !== failed && `fell on ${fell}`].filter(Boolean).join("; ");
  return h("span", { title: text }, text);
}
