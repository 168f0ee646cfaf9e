// Why an output got its scores, and the calls behind it.

// A record's numbers are shown as the journal has them. Means and changes come spelled from the run's data.
const recorded = (n) => n.toLocaleString("en", { maximumSignificantDigits: 6 });

function dimensionsOf(trials) {
  const names = trials.flatMap((t) => scoresOf(t).map((s) => s.dimension));
  return [...new Set(names)].sort((x, y) => (y === "overall") - (x === "overall"));
}

// evidenceOf lists a trial's scores on one dimension: one, or one for each item.
function evidenceOf(trial, dimension, lang) {
  const known = trial && columnOf("score", trial.arm, dimension)?.figures;
  return scoresOf(trial).filter((s) => s.dimension === dimension).map((score) => {
    const onclick = () => {
      reveal([score]);
      $("episode").querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
    };
    const quote = h("q", { lang, dir: "auto" }, score.quote);
    return h("div.evidence",
      h("b", scoreOf(known?.find((f) => Math.abs(f.value - score.value) < 1e-9) ?? { text: recorded(score.value) })),
      h("div", score.item && h("span.soft", `item ${score.item} `), h("span", { dir: "auto" }, score.reason),
        score.quote && (score.quote_not_found ? h("p.quote", quote, " ", h("span.bad", "not found in the text"))
          : h("button.quote", { type: "button", title: "Show in the text", onclick }, quote))));
  });
}

// reasonsOf has a column for each trial. With changes, the dimensions that fell come first.
function reasonsOf(arms, trials, lang, changeIn = () => undefined) {
  const rank = (name) => (name === "overall" ? -1 : { down: 0, up: 1 }[changeIn(name)?.way] ?? 2);
  const names = dimensionsOf(trials).sort((x, y) => rank(x) - rank(y));
  return names.length > 0 && h("div.card.reasons", names.map((name) =>
    h("div.reason", { "data-dimension": name, tabindex: -1 },
      h("h4", name, " ", changeOf(changeIn(name))),
      trials.map((trial, i) => h("div", arms.length > 1 && h("span.side", arms[i]), evidenceOf(trial, name, lang))))));
}

function traceOf(trials, lang) {
  return trials.flatMap((trial) => [
    ...(trial.calls ?? []).map((call, i, all) => callOf(trial.arm, call.step, call, lang, i === all.length - 1 && trial.output)),
    ...(trial.scorings ?? []).flatMap((s) => (s.calls ?? []).map((call) => callOf(trial.arm, `scoring ${s.scorer}`, call, lang))),
  ]);
}

function callOf(arm, step, call, lang, output) {
  const t = call.tokens, sum = (...kinds) => recorded(kinds.reduce((n, kind) => n + (t[kind] ?? 0), 0));
  const summary = h("span.call",
    h("span", h("b", arm), ` ${step ?? ""} `, call.rejected && h("span.bad", "rejected")),
    h("span.soft", `${call.role} · ${call.model}`),
    h("span.r.soft", `${sum("input", "cached_input", "cache_write")} in, ${sum("output", "reasoning")} out`),
    h("span.r.soft", `${recorded(Math.round(call.ms))} ms`),
    h("span.r.soft", call.cost_usd == null ? "cost unknown" : `$${recorded(call.cost_usd)}`, call.cached && " cached"));
  const parts = { Rejected: call.rejected, "Served by": call.served, Settings: call.settings, System: call.system, Prompt: call.prompt, Reply: call.reply || output };
  return fold(summary, () => [
    fieldsOf(Object.entries(parts).filter(([, value]) => value), lang),
    !call.prompt && h("p.note", "A scorer's prompt is not kept with each call. It follows from the output and the rubric under Setup."),
  ]);
}

function fieldsOf(entries, lang) {
  return h("dl.facts", entries.map(([name, value]) => [h("dt", name), h("dd.text", { lang, dir: "auto" }, asText(value))]));
}
