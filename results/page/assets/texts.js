// An episode's texts, which are read from the file or the viewer when it is opened.

// exactly keeps the digits of numbers too long for a float, where the browser can.
const exactly = (_, value, context) => (typeof value === "number" && JSON.rawJSON ? JSON.rawJSON(context.source) : value);
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

async function linesOf(id) {
  if (run.texts) {
    const response = await fetch(run.texts + encodeURIComponent(id));
    if (!response.ok) throw new Error(await response.text());
    return response.text();
  }
  for (const script of document.querySelectorAll("script[data-episode]")) {
    const whole = script.nextSibling; // the browser may still be reading the file
    if (whole && decodeURIComponent(script.dataset.episode.replaceAll("+", " ")) === id) return script.textContent;
  }
  if (document.readyState !== "loading") throw new Error("This file does not hold the texts of this episode. exp view has them all.");
  await new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
  return linesOf(id);
}

// textsOf reads an episode's lines. A later trial replaces an earlier one with its key.
async function textsOf(id) {
  const trials = new Map();
  let fields = {};
  for (const line of (await linesOf(id)).split("\n")) {
    if (line[0] === "e") fields = JSON.parse(line.slice(1), exactly);
    if (line[0] !== "t") continue;
    const trial = JSON.parse(line.slice(1));
    for (const call of trial.calls ?? []) {
      call.prompt ??= call.prompt_parts?.map((part) => part.text ?? textOfPart(part, fields)).join("");
    }
    trials.set(JSON.stringify([trial.arm, trial.repeat]), trial);
  }
  const all = [...trials.values()];
  shareQuotes(all);
  return { id, fields, trials: all, lang: languageOf(fields) };
}

// textOfPart finds a text that a large prompt only refers to.
function textOfPart({ field, ltrim = "", rtrim = "" }, fields) {
  const text = field.reduce((value, key) => value?.[key], fields) ?? `[${field.join(".")}]`;
  return text.slice(ltrim.length, text.length - rtrim.length);
}

// languageOf returns a language tag, or "" for unknown.
function languageOf(fields) {
  const value = Object.entries(fields).find(([name]) => /^(language|lang|locale)$/i.test(name.trim()))?.[1];
  const tag = typeof value === "string" ? value.trim().replaceAll("_", "-") : "";
  try {
    return /^[a-z]{2,3}(-|$)/i.test(tag) ? Intl.getCanonicalLocales(tag)[0] : "";
  } catch {
    return "";
  }
}
