// Why an output got its scores, and the calls behind it.

// Whole numbers are shown as the journal has them. Means and changes come spelled from the run's data.
const recorded = (n) => n.toLocaleString("en", { maximumSignificantDigits: 6 });

// spelled gives a fraction as the table does. An item's score may have no figure there.
function spelled(trial, { dimension, value }) {
  if (Number.isInteger(value)) return recorded(value);
  const figure = columnOf("score", trial.arm, dimension)?.figures.find((f) => !f.outcome && Math.abs(f.value - value) < 1e-6);
  return figure?.text ?? (Math.abs(value) < 0.005 ? value.toPrecision(2) : value.toFixed(2));
}

function dimensionsOf(trials) {
  const names = trials.flatMap((t) => scoresOf(t).map((s) => s.dimension));
  return [...new Set(names)].sort((x, y) => (y === "overall") - (x === "overall"));
}

// evidenceOf lists a trial's scores on one dimension: one, or one for each item.
function evidenceOf(trial, dimension, lang) {
  return scoresOf(trial).filter((s) => s.dimension === dimension).map((score) => {
    const onclick = () => {
      reveal([score]);
      $("episode").querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
    };
    const quote = score.quote ? h("q", { lang, dir: "auto" }, score.quote) : (score.spans ?? score.transcript_spans) && "Show in the text";
    return h("div.evidence", { "data-item": score.item },
      h("b", scoreOf(wordOf(trial, score) ?? { text: spelled(trial, score) })),
      h("div", score.item && h("span.soft", `item ${score.item} `), h("span", { dir: "auto" }, score.reason),
        quote && (score.quote_not_found ? h("p.quote", quote, " ", h("span.bad", "not found in the text"))
          : h("button.quote", { type: "button", title: "Show in the text", onclick }, quote))));
  });
}

// reasonsOf has a column for each trial. The dimension that was asked for comes first, then failed checks, then those that fell.
function reasonsOf(arms, trials, { row, lang, dimension }, changeIn = () => undefined) {
  const fails = (name) => trials.some((t) => scoresOf(t).some((s) => s.dimension === name && wordOf(t, s)?.outcome === "failed"));
  const rank = (name) => (name === dimension ? -3 : name === "overall" ? -2 : fails(name) ? -1 : { down: 0, up: 1 }[changeIn(name)?.way] ?? 2);
  const names = dimensionsOf(trials).sort((x, y) => rank(x) - rank(y));
  // A change is of all repeats, and is not to be read as that of the scores below it.
  const change = (name) => changeIn(name) && [changeOf(changeIn(name)), run.repeats > 1 && h("span.soft", " over the repeats")];
  return names.length > 0 && h("div.card.reasons", names.map((name) =>
    h("div.reason", { "data-dimension": name, tabindex: -1 },
      h("h4", name, " ", change(name)),
      trials.map((trial, i) => h("div", { "data-arm": arms[i] },
        arms.length > 1 && h("span.side", arms[i]), repeatLine(columnOf("score", arms[i], name), row, trial?.repeat), evidenceOf(trial, name, lang))))));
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
    h(output && !call.reply ? "div.echo" : "div", fieldsOf(Object.entries(parts).filter(([, value]) => value), lang)),
    !call.prompt && h("p.note", "A scorer's prompt is not kept with each call. It follows from the output and the rubric under Setup."),
  ]);
}

function fieldsOf(entries, lang) {
  return h("dl.facts", entries.map(([name, value]) => [h("dt", name), h("dd.text", { lang, dir: "auto" }, asText(value))]));
}
