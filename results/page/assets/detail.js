// One episode, in a dialog that the address names: #episode=ID, and perhaps &arm=NAME.

const detail = {
  id: null,
  choice: { contrast: 0, repeat: 1, diff: null, a: null, b: null }, // null until a reader chooses

  start() {
    addEventListener("hashchange", () => this.follow());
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
    const address = new URLSearchParams(location.hash.slice(1)), id = address.get("episode");
    if (id === null) return $("episode").close();
    this.id = id;
    let content;
    try {
      const texts = await textsOf(id);
      if (this.id !== id) return;
      content = this.body(texts);
    } catch (error) {
      content = h("p.note", run.rows.has(id) ? error.message : "This episode is not among those that the run has taken.");
    }
    const row = run.rows.get(id);
    $("episode-name").textContent = id;
    $("episode-tags").replaceChildren(...(row === undefined ? [] : columnsOf("group")).map((c) => h("span.tag", `${c.name} ${figureOf(c, row).text}`)));
    $("episode-body").replaceChildren(content);
    if (!$("episode").open) $("episode").showModal();
    if (!$("episode").contains(document.activeElement)) $("episode-name").focus();
    $("episode-body").scrollTop = 0;
    [...$("episode").querySelectorAll(".output")].find((node) => node.dataset.arm === address.get("arm"))?.scrollIntoView();
  },

  closed() {
    if ($("episode").open) return; // opened again before this event came
    this.id = null;
    if (location.hash.startsWith("#episode=")) history.replaceState(null, "", location.pathname + location.search);
  },

  step(by) {
    const at = table.order.indexOf(run.rows.get(this.id)) + by;
    if (table.order[at] === undefined) return;
    table.turn(Math.floor(at / table.pageSize));
    location.replace(episodeLink(run.episodes[table.order[at]]));
  },

  body(texts) {
    const { id, fields, lang } = texts, repeats = [...new Set(texts.trials.map((t) => t.repeat))].sort((x, y) => x - y);
    if (!repeats.length) throw new Error("The archive has no trial of this episode.");
    const repeat = repeats.includes(this.choice.repeat) ? this.choice.repeat : repeats[0];
    const trialOf = (arm) => texts.trials.find((t) => t.arm === arm && t.repeat === repeat);
    const ranked = run.ranked?.filter(trialOf) ?? [], contrast = ranked.length > 1 ? this.twoOf(ranked) : run.contrasts[this.choice.contrast];
    const pair = contrast && run.rows.has(id) && trialOf(contrast.a) ? [contrast.a, contrast.b] : [];
    const leadsToPair = (arm) => pair.includes(arm.name) || run.arms.some((later) => later.after === arm.name && leadsToPair(later));
    const trials = run.arms.filter((arm) => ranked.length < 2 || arm.phase || leadsToPair(arm)).map((arm) => trialOf(arm.name)).filter(Boolean);
    const armChooser = (key, label) => chooser(key, label, ranked.map((arm) => [run.ranked.indexOf(arm), arm]), run.ranked.indexOf(contrast[key]));
    const chooser = (key, label, pairs, chosen) => pairs.length > 1 && h("label", label,
      offer(h("select", { "data-key": key, onchange: (event) => this.choose(texts, key, Number(event.target.value)) }), pairs, chosen));
    const controls = h("div.controls",
      ranked.length > 1 ? [armChooser("a", "Compare"), armChooser("b", "with")]
        : chooser("contrast", "Compare", run.contrasts.map((c, i) => [i, `${c.a} → ${c.b}`]), this.choice.contrast),
      chooser("repeat", "Repeat", repeats.map((n) => [n, `${n} of ${repeats.length}`]), repeat),
      repeats.length > 1 && pair.length > 0 && h("span.soft", "Changes are means over the repeats."));
    const aside = (t) => run.arms.some((a) => a.name === t.arm && a.phase) && trials.length > 1, calls = traceOf(trials, lang);
    return h("div",
      controls,
      trials.map((t) => (t.arm === pair[0] ? this.sideBySide(texts, pair, pair.map(trialOf)) : !pair.includes(t.arm) && !aside(t) && this.alone(t, lang))),
      h("h3", "Inputs"),
      fold(h("span.soft", Object.keys(fields).join(", ")), () => fieldsOf(Object.entries(fields), lang)),
      trials.filter(aside).map((t) => fold("The judging that selected it, which is no part of the result", () => this.alone(t, lang))),
      calls.length > 0 && [h("h3", "Calls"), h("div.trace", calls)]);
  },

  // twoOf picks two of the arms that saw an episode: the reader's, or else the report's.
  twoOf(arms) {
    const pick = (key, besides) => [run.ranked[this.choice[key]], run.contrasts[0][key], ...arms].find((arm) => arms.includes(arm) && arm !== besides);
    const a = pick("a");
    return { a, b: pick("b", a) };
  },

  choose(texts, key, value) {
    this.choice[key] = value;
    keepingFocus($("episode-body"), () => $("episode-body").replaceChildren(this.body(texts)));
  },

  sideBySide(texts, arms, trials) {
    const { id, lang } = texts, layouts = trials.map(layOut);
    const changeIn = (dimension) => changeBetween(arms, dimension, run.rows.get(id));
    const both = layouts.every((l) => l.text), found = both && diff(layouts[0].text, layouts[1].text, lang);
    // Where little is shared, the words that happen to match are only noise.
    const on = Boolean(found) && (this.choice.diff ?? found.shared >= 0.3);
    const state = !found ? "too long to compare" : layouts[0].text === layouts[1].text ? "the same text" : `${Math.floor(100 * found.shared)}% in common`;
    const onchange = (event) => this.choose(texts, "diff", event.target.checked);
    return [
      h("div.chips", dimensionsOf(trials).filter((name) => name === "overall" || changeIn(name)?.value).map((name) => this.chip(name, changeIn(name), trials))),
      h("div.two", arms.map((arm, i) => outputOf(arm, trials[i], lang, marked(layouts[i], on ? found.ranges[i] : [], ["del", "ins"][i])))),
      both && h("div.controls.legend",
        h("label", h("input", { type: "checkbox", "data-key": "diff", checked: on, disabled: !found, onchange }), `Mark changes (${state})`),
        h("span", h("del", "removed"), " ", h("ins", "added"), " ", h("mark", "quoted by the judge"))),
      reasonsOf(arms, trials, lang, changeIn),
    ];
  },

  // A chip leads to a dimension's reasons, and picks out its quotations.
  chip(name, change, trials) {
    const onclick = () => {
      reveal(trials.flatMap(scoresOf).filter((s) => s.dimension === name));
      const reason = [...$("episode").querySelectorAll(".reason")].find((node) => node.dataset.dimension === name);
      reason.focus({ preventScroll: true });
      reason.scrollIntoView({ block: "nearest" });
    };
    return change && h("button", { type: "button", onclick }, name, " ", changeOf(change));
  },

  alone(trial, lang) {
    return h(trial.output ? "div.two.alone" : "div.alone",
      outputOf(trial.arm, trial, lang, marked(layOut(trial), [])), reasonsOf([trial.arm], [trial], lang));
  },
};
