// An output as it is shown: its items, its quotations and its changed words.

const scoresOf = (trial) => (trial?.scorings ?? []).flatMap((s) => s.scores ?? []);

// wordOf returns the figure of a recorded score that has a word, such as "fail".
const wordOf = (trial, score) => columnOf("score", trial.arm, score.dimension)?.words?.find((f) => f.value === score.value);

// layOut returns a trial's text and where the evidence of each score lies in it. Accents are
// composed, so that texts which look the same are the same.
function layOut(trial) {
  const output = trial?.output ?? "", scores = scoresOf(trial), items = scores.some((s) => s.item) && listIn(output);
  const { text, parts, speakers = [], starts = [] } = items ? paragraphsOf(items)
    : trial?.transcript ? dialogueOf(trial) : { text: output.normalize(), parts: [{ start: 0, source: output }] };
  const quotes = scores.flatMap((score) => {
    const part = parts[score.item ?? 0], fault = wordOf(trial, score)?.outcome === "failed";
    const from = (start, ranges) => ranges.map((range) => ({ start: start + range[0], end: start + range[1], score, fault }));
    if (score.transcript_spans && starts.length) {
      return score.transcript_spans.flatMap((span) => from(starts[span.message], spansIn(trial.transcript[span.message].content, [span])));
    }
    if (score.spans && part) {
      const spans = spansIn(part.source, score.spans), again = (span) => locate(text.slice(part.start, part.end), part.source.normalize().slice(...span));
      return from(part.start, part.reshaped ? spans.flatMap(again) : spans);
    }
    const { start = 0, end } = (score.item && part) || {};
    return score.quote && !score.quote_not_found ? from(start, locate(text.slice(start, end), score.quote.normalize())) : [];
  });
  return { text, quotes, speakers };
}

// paragraphsOf numbers the items of a list. Each part says where an item lies, and what its scorer read.
function paragraphsOf(items) {
  let text = "";
  const parts = [undefined];
  for (const [i, source] of items.entries()) {
    const value = JSON.parse(source, exactly), reshaped = typeof value !== "string";
    text += `${i + 1}. `;
    const start = text.length;
    text += `${asText(value).normalize()}\n\n`;
    parts.push({ start, end: text.length, source: reshaped ? source : value, reshaped });
  }
  return { text: text.trimEnd(), parts };
}

// dialogueOf returns a transcript as one text, where each speaker is named in it, where each message starts, and where the output is.
function dialogueOf({ transcript, output }) {
  let text = "";
  const speakers = [], parts = [], starts = [], tools = new Map(), last = transcript.findLast((m) => m.role === "assistant");
  const say = (speaker, words, given) => {
    speakers.push({ start: text.length, end: text.length + speaker.length, given });
    text += `${speaker}\n`;
    if (words === output && ["assistant", "output"].includes(speaker)) parts[0] = { start: text.length, source: output };
    text += `${String(words).normalize()}\n\n`;
  };
  for (const m of transcript) {
    starts.push(text.length + `${m.role}\n`.length);
    if (m.role === "tool") say(`${tools.get(m.tool_call_id) ?? "a tool"} returns`, m.content, m.given);
    else if (m.content || !m.tool_calls) say(m.role, m.content, m.given);
    for (const call of Array.isArray(m.tool_calls) ? m.tool_calls : []) {
      tools.set(call.id, `tool ${call.function?.name}`);
      say(`${m.role} calls ${call.function?.name}`, call.function?.arguments ?? "", m.given);
    }
  }
  if (output && output !== last?.content && !last?.tool_calls) say("output", output);
  return { text: text.trimEnd(), speakers, parts, starts };
}

// listIn returns the JSON of each item as it was written, if the text is a list.
function listIn(text) {
  try {
    if (!Array.isArray(JSON.parse(text))) return false;
  } catch {
    return false;
  }
  const items = [];
  let depth = 0, start = text.indexOf("[") + 1;
  for (const { 0: token, index } of text.matchAll(/"(?:\\.|[^"\\])*"|[[\]{},]/g)) {
    if ("[{".includes(token)) depth++;
    if ("]}".includes(token)) depth--;
    if (depth > 1 || (depth === 1 && token !== ",")) continue;
    items.push(text.slice(start, index).trim());
    start = index + 1;
  }
  return items.filter(Boolean);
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
