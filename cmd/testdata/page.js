// Reads a run's page as a person would, through its controls, and returns all that it shows.
(async () => {
  const one = (selector) => document.querySelector(selector), all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const text = (node) => node.textContent.trim(), cells = (row) => [...row.cells].map(text);
  const until = async (done) => { while (!done()) await new Promise((resolve) => setTimeout(resolve)); };
  const choose = (select, value) => {
    select.value = value;
    for (const kind of ["input", "change"]) select.dispatchEvent(new Event(kind));
  };
  const values = (select) => [...select.options].map((o) => o.value);
  const everyRow = () => {
    const header = cells(one("#table thead tr")), rows = [];
    for (;; one("#forward").click()) {
      rows.push(...all("#table tbody tr").map((row) => ({ id: row.querySelector("a").title, ...Object.fromEntries(cells(row).map((cell, i) => [header[i], cell])) })));
      if (one("#forward").disabled) return rows;
    }
  };

  const page = { rows: all("#summary tbody tr").map(cells), lines: all("#summary :is(.lead, li, .finding > b)").map(text), tables: {}, episodes: {} };
  page.cases = all(".cases li > a").map((a) => Object.fromEntries(new URLSearchParams(a.hash.slice(1))));
  for (const dimension of values(one("#dimension"))) {
    choose(one("#dimension"), dimension);
    page.tables[dimension] = {};
    for (const show of values(one("#show")).reverse()) {
      choose(one("#show"), show);
      page.tables[dimension][show] = everyRow();
    }
  }

  choose(one("#dimension"), "overall");
  choose(one("#show"), "all");
  one("#table tbody a").click();
  for (const { id } of page.tables.overall.all) {
    await until(() => text(one("#episode-name")) === id);
    page.episodes[id] = {
      repeats: Object.fromEntries(all(".repeats tbody tr").map(cells).map(([arm, , ...each]) => [arm, each])),
      opened: Object.fromEntries(all(".repeats tbody tr").map((row) => [text(row.cells[0]), text(row.querySelector(".shown"))])),
      arms: all(".output").map((output) => output.dataset.arm),
    };
    one("#next").click();
  }
  return JSON.stringify(page);
})()
