// The episode table: filtered, sorted and paged. Only one page of it is ever in the document.

const table = {
  pageSize: 50,
  page: 0,
  sort: null, // {key, sign}; until a reader chooses, the worst come first
  order: [], // the rows that pass the filters

  start() {
    for (const id of ["search", "show", "dimension"]) $(id).oninput = () => this.update(0);
    $("back").onclick = () => this.turn(this.page - 1);
    $("forward").onclick = () => this.turn(this.page + 1);
    this.update();
  },

  update(page = this.page) {
    const names = [...new Set(columnsOf("score").map((c) => c.dimension.name))];
    offer($("dimension"), names.map((name) => [name, name]), $("dimension").value || "overall");
    const filters = this.filters();
    offer($("show"), [...filters.keys()].map((name) => [name, name]));
    const passes = filters.get($("show").value), sought = $("search").value.trim().toLowerCase(), groups = columnsOf("group");
    const matches = (row) => [run.episodes[row], ...groups.map((c) => figureOf(c, row).text)].some((text) => text.toLowerCase().includes(sought));
    this.views = this.columns();
    this.order = [...run.episodes.keys()].filter((row) => passes(row) && (!sought || matches(row))).sort(this.comparer());
    this.turn(page);
  },

  filters() {
    const dimension = $("dimension").value, filters = new Map([["all", () => true]]);
    const add = (name, columns, test) => columns.length && filters.set(name, (row) => columns.some((c) => test(figureOf(c, row))));
    const directed = columnsOf("change", dimension).filter((c) => c.dimension.better !== "neither");
    for (const [name, way] of [["worse", "down"], ["better", "up"], ["tied", "same"]]) add(name, directed, (f) => f?.way === way);
    add("failing", columnsOf("score", dimension).filter((c) => c.figures.some((f) => /^(pass|fail)$/.test(f.text))), (f) => f?.value < 1);
    add("with a problem", columnsOf("problem"), Boolean);
    for (const c of columnsOf("group")) {
      for (const { text } of c.figures.toSorted((x, y) => x.text.localeCompare(y.text))) add(`${c.name} ${text}`, [c], (f) => f.text === text);
    }
    return filters;
  },

  // columns lists what is shown: each with a label, a value to sort by, and a way to draw a cell.
  columns() {
    const dimension = $("dimension").value, changes = columnsOf("change", dimension);
    const view = (c, label, draw = (row) => figureOf(c, row)?.text ?? "") =>
      ({ key: [c.kind, c.from, c.name].join(), label, column: c, style: "r", value: (row) => figureOf(c, row)?.value, draw });
    const id = (row) => run.episodes[row];
    const scores = run.ranked?.map((arm) => columnOf("score", arm, dimension)).filter(Boolean) ?? columnsOf("score", dimension);
    return [
      { key: "id", label: "episode", style: "id", value: id, draw: (row) => h("a", { href: episodeLink(id(row)) }, id(row)) },
      ...columnsOf("group").map((c) => ({ ...view(c, c.name), style: "soft.minor", value: (row) => figureOf(c, row).text })),
      ...scores.map((c) => view(c, c.name, (row) => scoreOf(figureOf(c, row)))),
      ...changes.map((c) => view(c, changes.length > 1 || run.ranked ? `${c.from} → ${c.name}` : "change", (row) => changeOf(figureOf(c, row)))),
      ...(changes.length === 1 ? [{ label: "", style: "track.minor", draw: (row) => movementOf(changes[0], row) }] : []),
      ...(dimension === "overall" ? [{ label: changes.length === 1 ? "fell on" : "", style: "soft.why.minor", draw: (row) => weakSpots(changes, row) }] : []),
      ...(run.ranked ? [] : ["cost", "latency"]).flatMap((kind) => columnsOf(kind).filter((c) => c.figures.some((f) => f.value))
        .map((c) => ({ ...view(c, `${kind} ${c.name}`), style: "r.soft.minor" }))),
      ...columnsOf("problem").map((c) => ({ ...view(c, `problem in ${c.name}`), style: "bad" })),
    ];
  },

  sorting() {
    const chosen = this.views.find((v) => v.key && v.key === this.sort?.key);
    if (chosen) return { view: chosen, sign: this.sort.sign };
    const of = (kind) => this.views.find((v) => v.column?.kind === kind);
    const view = of("change") ?? of("score") ?? this.views[0];
    return { view, sign: view.column?.dimension?.better === "lower" ? -1 : 1 };
  },

  comparer() {
    const { view, sign } = this.sorting(), values = run.episodes.map((_, row) => view.value(row));
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    return (x, y) => {
      const a = values[x], b = values[y];
      if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
      return sign * (typeof a === "string" ? compare(a, b) : a - b);
    };
  },

  turn(page) {
    const total = this.order.length, last = Math.max(0, Math.ceil(total / this.pageSize) - 1);
    this.page = Math.min(Math.max(page, 0), last);
    const from = this.page * this.pageSize, rows = this.order.slice(from, from + this.pageSize);
    const [first, end, all] = [from + 1, from + rows.length, total].map((n) => n.toLocaleString("en"));
    $("range").textContent = total ? `${first}–${end} of ${all}` : "No episodes";
    $("back").disabled = this.page === 0;
    $("forward").disabled = this.page === last;
    keepingFocus($("table"), () => {
      $("table").tHead.replaceChildren(h("tr", this.views.map((view) => this.header(view))));
      $("table").tBodies[0].replaceChildren(...rows.map((row) => this.row(row)));
    });
  },

  header(view) {
    if (!view.key) return h(`th.${view.style}`, { scope: "col" }, view.label);
    const now = this.sorting(), sign = now.view === view ? now.sign : 0;
    const onclick = () => {
      this.sort = { key: view.key, sign: -sign || 1 };
      this.update(0);
    };
    return h(`th.${view.style}`, { scope: "col", "aria-sort": sign ? (sign > 0 ? "ascending" : "descending") : null },
      h("button", { type: "button", "data-key": view.key, onclick }, view.label));
  },

  row(row) {
    const onclick = (event) => {
      if (event.target.closest("a") || !getSelection().isCollapsed) return;
      event.currentTarget.querySelector("a").focus({ preventScroll: true });
      location.hash = episodeLink(run.episodes[row]);
    };
    return h("tr", { onclick }, this.views.map((view) => h(`td.${view.style}`, view.draw(row))));
  },
};

function scoreOf(figure) {
  const style = { pass: "good", fail: "bad.strong" }[figure?.text];
  return style ? h(`span.${style}`, figure.text) : figure?.text ?? "–";
}

// movementOf draws an arrow from one arm's score to the other's, on the whole scale.
function movementOf(change, row) {
  const { name, min, max } = change.dimension, figure = figureOf(change, row);
  if (!figure || max <= min) return "";
  const [a, b] = [change.from, change.name].map((arm) => (figureOf(columnOf("score", arm, name), row).value - min) / (max - min));
  const arrow = h(`span.arrow.${figure.way}.${b > a ? "right" : b < a ? "left" : ""}`);
  Object.assign(arrow.style, { left: `${100 * Math.min(a, b)}%`, width: `${100 * Math.abs(b - a)}%` });
  return h("span.rail", { "aria-hidden": true }, arrow);
}

// weakSpots names the dimensions that fell or, where nothing is compared, the checks that failed.
function weakSpots(changes, row) {
  const parts = (kind) => columnsOf(kind).filter((c) => c.dimension.name !== "overall");
  const weak = changes.length === 1 ? parts("change").filter((c) => figureOf(c, row)?.way === "down")
    : parts("score").filter((c) => figureOf(c, row)?.text === "fail");
  const names = [...new Set(weak.map((c) => c.dimension.name))].join(", ");
  return h("span", { title: names }, names && changes.length !== 1 ? `fails ${names}` : names);
}
