// The dialog of one episode, which the address names: #episode=ID, and perhaps &arm=, &dimension=, &repeat= and &item=.

const detail = {
  id: null,
  last: null, // the episode that was shown last, until the focus is back
  stepped: false,

  start() {
    addEventListener("hashchange", () => {
      // Closing goes back over this step, so that none is left behind.
      if (!$("episode").open && location.hash.startsWith("#episode=")) history.replaceState("opened", "");
      this.follow();
    });
    $("episode").onclose = () => this.closed();
    $("episode").addEventListener("click", (event) => event.target === $("episode") && $("episode").close()); // on the backdrop
    $("close").onclick = () => $("episode").close();
    $("previous").onclick = () => this.step(-1);
    $("next").onclick = () => this.step(1);
    $("episode").onkeydown = (event) => {
      const by = { j: 1, k: -1 }[event.key];
      if (by && !event.ctrlKey && !event.metaKey && !event.altKey && !event.target.matches("select")) this.step(by);
    };
    this.follow();
  },

  async follow() {
    const address = Object.fromEntries(new URLSearchParams(location.hash.slice(1))), id = address.episode;
    if (id === undefined) {
      this.id = null;
      return $("episode").open ? $("episode").close() : this.refocus();
    }
    this.id = this.last = id;
    const row = run.rows.get(id);
    let content;
    try {
      const texts = await textsOf(id);
      if (this.id !== id) return;
      content = episode.open({ ...texts, row }, address);
    } catch (error) {
      episode.texts = null;
      content = h("p.note", row === undefined ? "This episode is not among those that the run has taken." : error.message);
    }
    this.name(id, row);
    $("episode-body").replaceChildren(content);
    if (!$("episode").open) $("episode").showModal();
    if (!$("episode").querySelector("header :focus")) $("episode-body").focus(); // so that the keys scroll it
    $("episode-body").scrollTop = 0;
    episode.point(address);
  },

  name(id, row) {
    const groups = row === undefined ? [] : columnsOf("group"), title = run.names[row]?.title;
    $("episode-name").textContent = id;
    $("episode-tags").replaceChildren(...(title ? [h("span.title", { dir: "auto" }, title)] : []), ...groups.map((c) => h("span.tag", `${c.name} ${figureOf(c, row).text}`)));
  },

  closed() {
    if ($("episode").open) return; // opened again before this event came
    this.id = null;
    if (!location.hash.startsWith("#episode=")) return this.refocus();
    if (history.state === "opened") return history.back();
    history.replaceState(null, "", location.pathname + location.search);
    this.refocus();
  },

  // The browser gives the focus back to what opened the dialog, which may be gone, and after a step is the wrong row.
  refocus() {
    if (this.stepped || document.activeElement.matches("body, dialog *")) table.focus(this.last);
    this.last = null;
    this.stepped = false;
  },

  step(by) {
    const at = table.order.indexOf(run.rows.get(this.id)) + by, row = table.order[at];
    if (row === undefined) return;
    table.turn(Math.floor(at / table.pageSize));
    history.replaceState(history.state, "", table.link(row));
    this.stepped = true;
    this.follow();
  },
};
