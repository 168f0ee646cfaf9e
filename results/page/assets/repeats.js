// An episode's repeats, each with its own score or failure.

// repeatTable has a row for each arm's column of scores. A heading chooses the repeat whose texts are shown.
function repeatTable(columns, row, shown, choose) {
  const numbers = columns[0].repeats.map((_, i) => i + 1), style = (n) => (n === shown ? "r.shown" : "r");
  const button = (n) => h("button", { type: "button", "data-key": `repeat ${n}`, "aria-pressed": String(n === shown), onclick: () => choose(n) }, `repeat ${n}`);
  return h("div.card.scroll", h("table.repeats",
    h("thead", h("tr", h("th", { scope: "col" }, columns[0].dimension.name), h("th.r", { scope: "col" }, columns[0].words ? "in all" : "mean"), numbers.map((n) => h(`th.${style(n)}`, { scope: "col" }, button(n))))),
    h("tbody", columns.map((c) => h("tr", h("th", { scope: "row" }, c.name), h("td.r", scoreOf(figureOf(c, row))),
      repeatsOf(c, row).map((figure, i) => h(`td.${style(i + 1)}`, scoreOf(figure))))))));
}

// repeatLine is one row of that table, for a dimension's reasons.
function repeatLine(column, row, shown) {
  const figures = repeatsOf(column, row);
  return figures.some(Boolean) && h("p.each.soft", "repeats: ", figures.map((figure, i) => [i > 0 && ", ", h(i + 1 === shown ? "u" : "span", scoreOf(figure))]));
}

// tellingRepeat is the first that shows why the column's figure is what it is, if one does.
function tellingRepeat(column, row) {
  const having = (outcome) => repeatsOf(column, row).findIndex((figure) => figure?.outcome === outcome) + 1;
  return having("failed") || (figureOf(column, row)?.outcome === "undecided" && having("undecided")) || undefined;
}
