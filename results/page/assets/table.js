// The episode table: filtered, sorted and paged. Only one page of it is ever in the document.

const table = {
  pageSize: 50,
  page: 0,
  sort: null, // {key, sign}; until a reader chooses, the worst come first
  filter: undefined, // the one of the run's that is chosen under Show
  order: [], // the rows that it and the search leave

  start() {
    for (const id of ["search", "show", "dimension"]) $(id).oninput = () => this.update(0);
    $("back").onclick = () => this.turn(this.page - 1);
    $("forward").onclick = () => this.turn(this.page + 1);
    // A count in the report leads to its episodes.
    $("summary").addEventListener("click", (event) => {
      const { dimension, show } = event.target.closest("a[data-show]")?.dataset ?? {};
      if (!show) return;
      $("dimension").value = dimension;
      $("search").value = "";
      this.update(0, show);
    });
    this.update();
  },

  update(page = this.page, show = $("show").value) {
    const names = [...new Set(columnsOf("score").map((c) => c.dimension.name))];
    offer($("dimension"), names.map((name) => [name, name]), $("dimension").value || "overall");
    const filters = run.filters.filter((f) => !f.dimension || f.dimension === $("dimension").value);
    offer($("show"), ["all", ...filters.map((f) => f.name)].map((name) => [name, name]), show);
    this.filter = filters[$("show").selectedIndex - 1];
    const sought = $("search").value.trim().toLowerCase(), groups = columnsOf("group");
    const texts = (row) => [run.episodes[row], ...Object.values(nameOf(row)), ...groups.map((c) => figureOf(c, row).text)];
    const matches = (row) => !sought || texts(row).some((text) => text.toLowerCase().includes(sought));
    this.views = this.columns();
    this.order = (this.filter?.rows ?? [...run.episodes.keys()]).filter(matches).sort(this.comparer());
    this.turn(page);
  },

  // link opens a row on what the reader has chosen to see.
  link(row) {
    const address = new URLSearchParams({ episode: run.episodes[row] });
    if (this.filter?.arm) address.set("arm", this.filter.arm);
    if ($("dimension").value !== "overall" && $("dimension").length > 1) address.set("dimension", $("dimension").value);
    return `#${address}`;
  },

  // columns lists what is shown: each with a label, a value to sort by, and a way to draw a cell.
  columns() {
    const dimension = $("dimension").value, changes = columnsOf("change", dimension);
    const view = (c, label, draw = (row) => figureOf(c, row)?.text ?? "") =>
      ({ key: [c.kind, c.from, c.name].join(), label, column: c, style: "r", value: (row) => figureOf(c, row)?.value, draw });
    const name = (row) => [h("a", { href: this.link(row), title: run.episodes[row], "data-key": `row ${run.episodes[row]}` }, nameOf(row).id),
      nameOf(row).title && h("small.soft", { dir: "auto" }, nameOf(row).title)];
    const gravest = (row) => problemsOf(row).map((f) => -f.value)[0];
    const scores = run.ranked?.map((arm) => columnOf("score", arm, dimension)).filter(Boolean) ?? columnsOf("score", dimension);
    // What matters most comes first, since a wide table scrolls.
    return [
      { key: "id", label: "episode", style: "id", value: (row) => run.episodes[row], draw: name },
      columnsOf("problem").length > 0 && { key: "problem", label: "problem", style: "trouble", value: gravest, draw: problemList },
      scores.map((c) => view(c, c.name, (row) => scoreOf(figureOf(c, row)))),
      changes.map((c) => view(c, changes.length > 1 || run.ranked ? `${c.from} → ${c.name}` : "change", (row) => changeOf(figureOf(c, row)))),
      changes.length === 1 && !scores[0]?.words?.[0].outcome && { label: "", style: "track.minor", draw: (row) => movementOf(changes[0], row) },
      dimension === "overall" && { label: "", style: "soft.why.minor", draw: (row) => weakSpots(changes, row) },
      columnsOf("group").map((c) => ({ ...view(c, c.name), style: "soft.group.minor", value: (row) => figureOf(c, row).text })),
      (run.ranked ? [] : ["cost", "latency"]).flatMap((kind) => columnsOf(kind).filter((c) => c.figures.some((f) => f.value))
        .map((c) => ({ ...view(c, `${kind} ${c.name}`), style: "r.soft.minor" }))),
    ].flat().filter(Boolean);
  },

  sorting() {
    const chosen = this.views.find((v) => v.key && v.key === this.sort?.key);
    if (chosen) return { view: chosen, sign: this.sort.sign };
    const of = (kind, arm) => this.views.find((v) => v.column?.kind === kind && (!arm || v.column.name === arm));
    const arm = this.filter?.arm, view = of("change", arm) ?? of("score", arm) ?? this.views[0];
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

  focus(id) {
    [...$("table").querySelectorAll("a")].find((a) => a.title === id)?.focus();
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
      location.hash = this.link(row);
    };
    return h("tr", { onclick }, this.views.map((view) => h(`td.${view.style}`, view.draw(row))));
  },
};
