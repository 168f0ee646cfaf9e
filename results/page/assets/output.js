// An output as it is shown: its items, its quotations and its changed words.

const scoresOf = (trial) => (trial?.scorings ?? []).flatMap((s) => s.scores ?? []);

// layOut returns a trial's text and where each quotation lies in it. A list
// that was scored item by item gets a numbered paragraph for each.
function layOut(trial) {
  let text = trial?.output ?? "";
  const scores = scoresOf(trial), starts = [], items = scores.some((s) => s.item) && listIn(text);
  let speakers = [];
  if (trial?.transcript && !items) ({ text, speakers } = dialogueOf(trial));
  if (items) {
    text = "";
    items.forEach((item, i) => {
      starts[i + 1] = text.length;
      text += `${i + 1}. ${asText(item)}\n\n`;
    });
    text = text.trimEnd();
  }
  const quotes = scores.filter((s) => s.quote && !s.quote_not_found).flatMap((score) => {
    const from = starts[score.item] ?? 0;
    return locate(text.slice(from, starts[score.item + 1]), score.quote).map(([start, end]) => ({ start: from + start, end: from + end, score }));
  });
  return { text, quotes, speakers };
}

// dialogueOf returns a transcript as one text, and where each speaker is named in it.
function dialogueOf({ transcript, output }) {
  let text = "";
  const speakers = [], tools = new Map(), last = transcript.findLast((m) => m.role === "assistant");
  const say = (speaker, words, given) => {
    speakers.push({ start: text.length, end: text.length + speaker.length, given });
    text += `${speaker}\n${words}\n\n`;
  };
  for (const m of transcript) {
    if (m.role === "tool") say(`${tools.get(m.tool_call_id) ?? "a tool"} returns`, m.content, m.given);
    else if (m.content || !m.tool_calls) say(m.role, m.content, m.given);
    for (const call of Array.isArray(m.tool_calls) ? m.tool_calls : []) {
      tools.set(call.id, `tool ${call.function?.name}`);
      say(`${m.role} calls ${call.function?.name}`, call.function?.arguments ?? "", m.given);
    }
  }
  if (output && output !== last?.content && !last?.tool_calls) say("output", output);
  return { text: text.trimEnd(), speakers };
}

function listIn(text) {
  try {
    const list = JSON.parse(text, exactly);
    return Array.isArray(list) && list;
  } catch {
    return false;
  }
}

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
    return Object.assign(h("mark", { title: scores.map((s) => `${s.dimension}: ${s.reason ?? ""}`).join("\n") }, node), { scores });
  });
}

// outputOf draws one arm's text under its name, or says why there is none.
function outputOf(arm, trial, lang, content) {
  const label = run.arms.find((a) => a.name === arm)?.label;
  const problems = [trial?.failure && `Failed: ${trial.failure}`, trial?.unfinished && `Unfinished: ${trial.unfinished}`,
    ...(trial?.scorings ?? []).map((s) => s.error && `Unscored by ${s.scorer}: ${s.error}`), !trial && "No trial yet."];
  return h("section.card.output", { "data-arm": arm },
    h("h3", arm, " ", label && h("span.soft", label)),
    problems.filter(Boolean).map((text) => h("p.problem", text)),
    (trial?.output || trial?.transcript) && h("div.text", { lang, dir: "auto", tabindex: 0, role: "region", "aria-label": `Output of ${arm}` }, content));
}

// reveal brings the quotations of some scores into view.
function reveal(scores) {
  const marks = [...$("episode").querySelectorAll("mark")];
  for (const mark of marks) mark.classList.toggle("chosen", mark.scores?.some((s) => scores.includes(s)) ?? false);
  for (const text of $("episode").querySelectorAll(".output .text")) {
    const first = text.querySelector(".chosen");
    if (first) text.scrollTop = first.offsetTop - text.clientHeight / 3;
  }
}
