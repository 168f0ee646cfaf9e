"use strict";
const $ = id => document.getElementById(id);
const sheet = JSON.parse($("sheet").textContent);
const { rows } = sheet;

// Progress. Each row is stored by itself, so that two tabs do not undo each other.

// All files on a disk may share one storage, so the prefix stands for this sheet's content.
const prefix = `exp-labels ${[...$("sheet").textContent].reduce((sum, c) => Math.imul(sum, 31) + c.codePointAt(0) | 0, 0)} `;
const unkept = new Map(); // what the browser refused to store
let unsaved = false;

function recall(name) {
  if (unkept.has(name)) return unkept.get(name);
  try { return JSON.parse(localStorage.getItem(prefix + name)); } catch { return null; }
}

function keep(name, value) {
  try {
    localStorage.setItem(prefix + name, JSON.stringify(value));
    unkept.delete(name);
  } catch {
    unkept.set(name, value);
  }
  $("unkept").hidden = unkept.size === 0;
}

const newPerson = () => `person ${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
const answers = row => new Map(recall(row.key)?.answers);
const comment = row => recall(row.key)?.comment ?? "";
const asked = row => sheet.questions.filter(q => row.asks.includes(q.name));
const finished = row => answers(row).size === asked(row).length;
const firstOpen = row => asked(row).findIndex(q => !answers(row).has(q.name));

function record(row, given, text) {
  keep(row.key, { answers: [...given], comment: text });
  unsaved = true;
  $("saved").textContent = "";
  mark();
}

// The page. Texts are only ever set as text.

let at = 0; // the row, or rows.length for the last page
let current = 0; // the question that keys answer
let typed = ""; // the start of a level of several digits

function element(tag, className, ...children) {
  const e = document.createElement(tag);
  e.className = className;
  e.append(...children);
  return e;
}

// Without a language, Japanese may be drawn with Chinese forms of its characters.
function written(tag, className, text) {
  const e = element(tag, className, text);
  e.dir = "auto";
  if (/[\p{Script=Hiragana}\p{Script=Katakana}]/u.test(text)) e.lang = "ja";
  return e;
}

const title = (name, tag = "h2") => written(tag, "", name.replace(/^background: |_pass$/g, "").replaceAll("_", " "));
const block = b => element("section", "", title(b.name), written("div", "text", b.text));

// Background must not push the output out of sight: a word takes little room, and a long text is folded.
const unfolded = new Set();
function background(b) {
  if (b.text.length <= 40) return Object.assign(block(b), { className: "brief" });
  if (b.text.length <= 800) return block(b);
  const details = element("details", "", title(b.name, "summary"), written("div", "text", b.text));
  details.open = unfolded.has(b.name);
  details.ontoggle = () => details.open ? unfolded.add(b.name) : unfolded.delete(b.name);
  return details;
}

const pressed = button => button.getAttribute("aria-pressed") === "true";

function question(q, index) {
  const choices = q.choices.map(choice => {
    const button = element("button", choice.text ? "choice anchored" : "choice", element("b", "", choice.keys));
    if (choice.text) button.append(written("span", "anchor", choice.text));
    button.value = choice.cell;
    button.onclick = event => {
      current = index;
      answer(pressed(button) ? undefined : choice);
      if (event.detail > 0) button.blur(); // so that Enter goes on, and does not undo it
      point(pressed(button) ? index + 1 : index, false);
    };
    return button;
  });
  const group = element("div", "question", title(q.name), written("p", "ask", q.text), element("div", "choices", ...choices));
  group.setAttribute("role", "group");
  group.setAttribute("aria-label", q.name);
  return group;
}

function show(index) {
  at = Math.max(0, Math.min(index, rows.length));
  keep("at", at);
  const row = rows[at];
  $("row").hidden = $("next").disabled = !row;
  $("end").hidden = Boolean(row);
  $("back").disabled = at === 0;
  $("place").textContent = row ? `${at + 1} of ${rows.length}` : "The end";
  if (row) {
    $("background").replaceChildren(...row.background.map(background));
    $("texts").replaceChildren(...row.texts.map(block));
    $("questions").replaceChildren(...asked(row).map(question));
    $("comment").value = comment(row);
    $("reading").focus({ preventScroll: true });
    $("answering").scrollTop = 0;
    point(firstOpen(row), false);
  }
  scrollTo(0, 0);
  mark();
}

// mark brings the page in line with what is stored.
function mark() {
  const done = rows.filter(finished).length;
  Object.assign($("progress"), { max: rows.length, value: done });
  $("done").textContent = `${done} done`;
  if (!rows[at]) {
    $("summary").textContent = `You have labelled ${done} of ${rows.length}. Save the file, and send it to whoever asked you.`;
    $("gap").hidden = done === rows.length;
    $("copy").value = table();
    return;
  }
  const given = answers(rows[at]);
  asked(rows[at]).forEach((q, i) => {
    for (const button of $("questions").children[i].querySelectorAll("button")) {
      button.setAttribute("aria-pressed", button.value === given.get(q.name));
    }
  });
}

function point(index, follow = true) {
  const groups = [...$("questions").children];
  current = Math.max(0, Math.min(index, groups.length - 1));
  typed = "";
  groups.forEach((group, i) => group.setAttribute("aria-current", i === current));
  if (follow) groups[current].scrollIntoView({ block: "nearest" });
}

function answer(choice) {
  const row = rows[at], given = answers(row), { name } = asked(row)[current];
  if (choice) given.set(name, choice.cell);
  else given.delete(name);
  record(row, given, comment(row));
}

// type stays on a question while another digit could still make another level.
function type(key) {
  const { choices } = asked(rows[at])[current];
  const keys = [typed + key, key].find(start => choices.some(c => c.keys.startsWith(start)));
  if (!keys) return false;
  answer(choices.find(c => c.keys === keys));
  if (choices.some(c => c.keys !== keys && c.keys.startsWith(keys))) typed = keys;
  else point(current + 1);
  return true;
}

function goOn() {
  const row = rows[at];
  if (finished(row)) show(at + 1);
  else point(current < asked(row).length - 1 ? current + 1 : firstOpen(row));
}

const turning = { ArrowLeft: () => show(at - 1), ArrowRight: () => show(at + 1) };
const answering = {
  ArrowUp: () => point(current - 1),
  ArrowDown: () => point(current + 1),
  Backspace: () => { answer(undefined); point(current); },
  Enter: goOn,
  c: () => $("comment").focus(),
};

// keyOf goes by a key's place where the layout gives it no Latin letter or digit.
function keyOf(event) {
  if (/^[a-z]{2,}\d*$/i.test(event.key) && event.key !== "Process") return event.key;
  if (/^[a-z\d]$/i.test(event.key)) return event.key.toLowerCase();
  return /^(?:Digit|Key)(.)$/.exec(event.code)?.[1].toLowerCase() ?? event.key;
}

document.onkeydown = event => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = keyOf(event);
  if (event.target.matches("textarea, input")) {
    if (key === "Escape") event.target.blur();
    return;
  }
  if (key === "Enter" && event.target.matches("button, summary")) return;
  const action = turning[key] ?? (rows[at] && answering[key]);
  if (action) action();
  else if (!rows[at] || event.repeat || !type(key)) return;
  event.preventDefault();
};

// The saved file.

function cell(text) {
  const safe = /^[=+\-@\t\r]/.test(text) ? `'${text}` : text; // a spreadsheet would run it
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

// The made-up part stays, so that two saves are known for one person's, and two namesakes are not.
const person = () => [recall("name")?.trim(), recall("person")].filter(Boolean).join(" / ");

function table() {
  const names = sheet.questions.map(q => q.name);
  const lines = rows.map(row => {
    const given = answers(row);
    return [row.key, person(), comment(row), ...names.map(name => given.get(name) ?? "")];
  });
  return [[...sheet.columns, ...names], ...lines].map(line => line.map(cell).join(",") + "\r\n").join("");
}

function save() {
  const link = document.createElement("a");
  link.download = `${sheet.name}-${recall("name")?.trim() || recall("person")}.csv`.replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "-");
  link.href = URL.createObjectURL(new Blob(["\ufeff", table()], { type: "text/csv" }));
  link.click();
  unsaved = false;
  $("saved").textContent = `Look for ${link.download} among your downloads.`;
}

function reset() {
  if (!confirm("Clear every answer on this page? Save the file first if you still need them.")) return;
  for (const row of rows) keep(row.key, null);
  keep("name", $("name").value = "");
  keep("person", newPerson());
  $("saved").textContent = "";
  show(0);
}

$("back").onclick = turning.ArrowLeft;
$("next").onclick = turning.ArrowRight;
$("gap").onclick = () => show(rows.findIndex(row => !finished(row)));
$("save").onclick = $("finish").onclick = event => { save(); event.target.blur(); };
$("reset").onclick = reset;
$("comment").oninput = () => record(rows[at], answers(rows[at]), $("comment").value);
$("name").oninput = () => { keep("name", $("name").value); mark(); };
addEventListener("storage", mark);
addEventListener("beforeunload", event => { if (unsaved && unkept.size > 0) event.preventDefault(); });

keep("person", recall("person") ?? newPerson());
$("name").value = recall("name") ?? "";
$("description").textContent = sheet.description;
$("preview").hidden = true;
$("app").hidden = false;
show(recall("at") ?? 0);
