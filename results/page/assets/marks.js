// Where a score's evidence lies in a text, and marking it there.

const lettersOf = (text) => text.normalize("NFKC").toLowerCase().replace(/[^\p{L}\p{N}\p{M}]/gu, "").replaceAll("ς", "σ");

// locate forgives what the judge's own lookup does: spacing, case, punctuation and ellipses.
function locate(text, quote) {
  const exact = text.indexOf(quote);
  if (exact >= 0) return [[exact, exact + quote.length]];
  let letters = "";
  const places = [];
  for (const match of text.matchAll(/.[\p{M}\uff9e\uff9f]*/gu)) {
    letters += lettersOf(match[0]);
    while (places.length < letters.length) places.push([match.index, match.index + match[0].length]);
  }
  const ranges = [];
  let from = 0;
  for (const part of quote.normalize("NFKC").split("...").map(lettersOf).filter(Boolean)) {
    const at = letters.indexOf(part, from);
    if (at < 0) return [];
    from = at + part.length;
    ranges.push([places[at][0], places[from - 1][1]]);
  }
  return ranges;
}

// spansIn turns a check's ranges of bytes in a text into ranges of the text as it is shown.
function spansIn(text, spans) {
  const bytes = new TextEncoder().encode(text), decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const place = (offset) => decoder.decode(bytes.subarray(0, offset)).normalize().length;
  return spans.map(({ start, end }) => [place(start), place(end)]);
}

// shareQuotes gives a pairwise judge's quotation to the side that it is from. The journal has it with B, whichever that is.
function shareQuotes(trials) {
  const has = (trial, quote) => locate(layOut(trial).text, quote.normalize()).length > 0;
  const relative = (trial) => (trial?.scorings ?? []).filter((s) => run.arms.find((a) => a.name === trial.arm).scorers.some((by) => by.relative && by.name === s.scorer))
    .flatMap((s) => s.scores ?? []);
  for (const contrast of run.contrasts) {
    for (const b of trials.filter((t) => t.arm === contrast.b)) {
      const a = trials.find((t) => t.arm === contrast.a && t.repeat === b.repeat);
      for (const score of relative(b)) {
        const mirror = relative(a).find((s) => s.dimension === score.dimension);
        if (!mirror || !score.quote || !has(a, score.quote)) continue;
        mirror.quote = score.quote;
        if (!has(b, score.quote)) delete score.quote;
      }
    }
  }
}

// marked cuts the text wherever a range begins or ends, since changes and quotations overlap.
function marked({ text, quotes, speakers = [] }, changes, tag) {
  const cuts = [...new Set([0, text.length, ...[...changes, ...quotes, ...speakers].flatMap((r) => [r.start, r.end])])].sort((x, y) => x - y);
  let next = 0;
  return cuts.slice(0, -1).map((start, i) => {
    while (changes[next]?.end <= start) next++;
    let node = text.slice(start, cuts[i + 1]);
    const speaker = speakers.find((s) => s.start <= start && start < s.end);
    if (speaker) return h(speaker.given ? "b.speaker.given" : "b.speaker", node);
    if (changes[next]?.start <= start) node = h(tag, node);
    const scores = quotes.filter((q) => q.start <= start && start < q.end).map((q) => q.score);
    if (!scores.length) return node;
    const fault = quotes.some((q) => q.fault && q.start <= start && start < q.end);
    return Object.assign(h(fault ? "mark.fault" : "mark", { title: scores.map((s) => `${s.dimension}: ${s.reason ?? ""}`).join("\n") }, node), { scores });
  });
}

// reveal brings the quotations of some scores into view.
function reveal(scores) {
  const marks = [...$("episode").querySelectorAll("mark")];
  for (const mark of marks) mark.classList.toggle("chosen", mark.scores?.some((s) => scores.includes(s)) ?? false);
  for (const text of $("episode").querySelectorAll(".output .text")) {
    const first = text.querySelector(".chosen.fault") ?? text.querySelector(".chosen");
    if (first) text.scrollTop = first.offsetTop - text.clientHeight / 3;
  }
}
