// What the dialog shows of an episode: the chosen arms' outputs in one repeat, their evidence, the inputs and the calls.

const episode = {
  texts: null,
  choice: { contrast: 0, diff: null, a: null, b: null }, // the reader's, which last from one episode to the next
  arm: undefined, // the one that this episode was opened on
  repeat: undefined,

  // open starts on the arm and the repeat that the address names, or else on those that failed.
  open(texts, address) {
    const dimension = address.dimension ?? (columnsOf("score", "overall").length ? "overall" : columnsOf("score")[0]?.dimension.name);
    this.texts = { ...texts, dimension };
    const { row } = texts, columns = columnsOf("score", dimension).filter((c) => !c.spared);
    const having = (outcome) => columns.find((c) => figureOf(c, row)?.outcome === outcome);
    const column = columnOf("score", address.arm, dimension) ?? having("failed") ?? having("undecided");
    this.arm = address.arm ?? column?.name;
    this.repeat = Number(address.repeat) || (figureOf(column, row)?.outcome && tellingRepeat(column, row));
    return this.body();
  },

  // point brings into view what the address names.
  point({ arm, dimension, item }) {
    if (!this.texts) return;
    const named = (selector, key, value) => [...$("episode").querySelectorAll(selector)].filter((node) => value === undefined || node.dataset[key] === value);
    const side = dimension && named(".reason > div", "arm", arm ?? this.arm).find((node) => node.parentNode.dataset.dimension === dimension);
    if (!side) return arm && named(".alone .output", "arm", arm)[0]?.scrollIntoView();
    const items = Number(item) || undefined;
    reveal(this.texts.trials.flatMap(scoresOf).filter((s) => s.dimension === dimension && (!items || s.item === items)));
    side.parentNode.focus({ preventScroll: true });
    side.closest(".alone")?.scrollIntoView();
    (side.querySelector(`[data-item="${items}"]`) ?? side.parentNode).scrollIntoView({ block: "nearest" });
  },

  choose(change) {
    change();
    keepingFocus($("episode-body"), () => $("episode-body").replaceChildren(this.body()));
  },

  body() {
    const { fields, lang, row, dimension } = this.texts, repeats = [...new Set(this.texts.trials.map((t) => t.repeat))].sort((x, y) => x - y);
    if (!repeats.length) throw new Error("The archive has no trial of this episode.");
    const repeated = columnsOf("score", dimension).filter((c) => repeatsOf(c, row).some(Boolean));
    const whole = repeats.find((n) => repeated.every((c) => !repeatsOf(c, row)[n - 1]?.outcome)); // a score in every arm
    const repeat = repeats.includes(this.repeat) ? this.repeat : whole ?? repeats[0];
    const trialOf = (arm) => this.texts.trials.find((t) => t.arm === arm && t.repeat === repeat);
    const ranked = run.ranked?.filter(trialOf) ?? [], contrast = ranked.length > 1 ? this.twoOf(ranked) : this.contrast();
    const pair = contrast && row !== undefined && trialOf(contrast.a) ? [contrast.a, contrast.b] : [];
    const leadsToPair = (arm) => pair.includes(arm.name) || run.arms.some((later) => later.after === arm.name && leadsToPair(later));
    const trials = run.arms.filter((arm) => ranked.length < 2 || arm.phase || leadsToPair(arm)).map((arm) => trialOf(arm.name)).filter(Boolean);
    const aside = (t) => run.arms.some((a) => a.name === t.arm && a.phase) && trials.length > 1, calls = traceOf(trials, lang);
    return h("div",
      h("div.controls", this.choosers(ranked, contrast), repeated.length === 0 && this.repeatChooser(repeats, repeat)),
      repeated.length > 0 && repeatTable(repeated, row, repeat, (n) => this.choose(() => (this.repeat = n))),
      trials.map((t) => (t.arm === pair[0] ? this.sideBySide(pair, pair.map(trialOf)) : !pair.includes(t.arm) && !aside(t) && this.alone(t))),
      h("h3", "Inputs"),
      fold(h("span.soft", Object.keys(fields).join(", ")), () => fieldsOf(Object.entries(fields), lang)),
      trials.filter(aside).map((t) => fold("The judging that selected it, which is no part of the result", () => this.alone(t))),
      calls.length > 0 && [h("h3", "Calls"), h("div.trace", calls)]);
  },

  chooser(key, label, pairs, chosen, change) {
    const onchange = (event) => this.choose(() => change(Number(event.target.value)));
    return pairs.length > 1 && h("label", label, offer(h("select", { "data-key": key, onchange }), pairs, chosen));
  },

  repeatChooser(repeats, repeat) {
    return this.chooser("repeat", "Repeat", repeats.map((n) => [n, `${n} of ${repeats.length}`]), repeat, (n) => (this.repeat = n));
  },

  choosers(ranked, contrast) {
    const place = (arm) => run.ranked.indexOf(arm);
    const chooser = (key, label, pairs, chosen) => this.chooser(key, label, pairs, chosen, (value) => {
      if (key !== "contrast") Object.assign(this.choice, { a: place(contrast.a), b: place(contrast.b) });
      const other = { a: "b", b: "a" }[key];
      if (other && this.choice[other] === value) this.choice[other] = this.choice[key]; // they swap
      this.choice[key] = value;
      this.arm = undefined;
    });
    if (ranked.length < 2) return chooser("contrast", "Compare", run.contrasts.map((c, i) => [i, `${c.a} → ${c.b}`]), run.contrasts.indexOf(contrast));
    return [["a", "Compare"], ["b", "with"]].map(([key, label]) => chooser(key, label, ranked.map((arm) => [place(arm), arm]), place(contrast[key])));
  },

  // contrast is the reader's, unless another has the arm that the episode was opened on.
  contrast() {
    const chosen = run.contrasts[this.choice.contrast];
    return [chosen, ...run.contrasts].find((c) => c && c.b === this.arm) ?? chosen;
  },

  // twoOf picks two of the arms that saw an episode: the one that it was opened on, the reader's, or else the report's.
  twoOf(arms) {
    const pick = (key, besides, first) => [first, run.ranked[this.choice[key]], run.contrasts[0][key], ...arms].find((arm) => arms.includes(arm) && arm !== besides);
    const a = pick("a");
    return { a, b: pick("b", a, this.arm) };
  },

  sideBySide(arms, trials) {
    const { row, lang } = this.texts, layouts = trials.map(layOut);
    const changeIn = (dimension) => changeBetween(arms, dimension, row);
    const both = layouts.every((l) => l.text), found = both && diff(layouts[0].text, layouts[1].text, lang);
    // Where little is shared, the words that happen to match are only noise.
    const on = Boolean(found) && (this.choice.diff ?? found.shared >= 0.3);
    const same = trials[0]?.output === trials[1]?.output ? "the same text" : "the same text, in other Unicode forms";
    const state = !found ? "too long to compare" : layouts[0].text === layouts[1].text ? same : `${Math.floor(100 * found.shared)}% in common`;
    const onchange = (event) => this.choose(() => (this.choice.diff = event.target.checked));
    const chips = dimensionsOf(trials).filter((name) => changeIn(name) && (name === "overall" || changeIn(name).value)).map((name) => this.chip(name, changeIn(name), trials));
    return [
      h("div.chips", chips, run.repeats > 1 && [chips.length > 0 && h("span.soft", "over the scored repeats"), problemsOf(row).filter((p) => arms.includes(p.arm)).map(problemOf)]),
      h("div.two", arms.map((arm, i) => outputOf(arm, trials[i], lang, marked(layouts[i], on ? found.ranges[i] : [], ["del", "ins"][i])))),
      both && h("div.controls.legend",
        h("label", h("input", { type: "checkbox", "data-key": "diff", checked: on, disabled: !found, onchange }), `Mark changes (${state})`),
        h("span", h("del", "removed"), " ", h("ins", "added"), " ", h("mark", "quoted by the judge"))),
      reasonsOf(arms, trials, this.texts, changeIn),
    ];
  },

  // A chip leads to a dimension's reasons, and picks out its quotations.
  chip(name, change, trials) {
    const onclick = () => {
      reveal(trials.flatMap(scoresOf).filter((s) => s.dimension === name));
      const reason = [...$("episode").querySelectorAll(".reason:not(.alone *)")].find((node) => node.dataset.dimension === name);
      reason.focus({ preventScroll: true });
      reason.scrollIntoView({ block: "nearest" });
    };
    return h("button", { type: "button", onclick }, name, " ", changeOf(change));
  },

  alone(trial) {
    return h(trial.output ? "div.two.alone" : "div.alone",
      outputOf(trial.arm, trial, this.texts.lang, marked(layOut(trial), [])), reasonsOf([trial.arm], [trial], this.texts));
  },
};
