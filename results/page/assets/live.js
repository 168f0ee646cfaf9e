// A page with data-live asks for itself again, and swaps in its data-refresh parts.
// All else stays as the reader left it: scrolling, filters and the open episode.

const shown = new Map();

async function refresh() {
  const began = performance.now();
  let live = true;
  try {
    if (!document.hidden && getSelection().isCollapsed) live = swapIn(await fetchPage());
    $("live").textContent = live ? "● live" : "";
  } catch {
    $("live").textContent = "not updating";
  }
  // A large run takes long to read, and the viewer must leave the machine to the run.
  if (live) setTimeout(refresh, Math.max(1500, 4 * (performance.now() - began)));
}

async function fetchPage() {
  const response = await fetch(location.pathname + location.search);
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function swapIn(page) {
  // The summary grows as results come. A reader who is below it stays where they were.
  const anchor = [...document.querySelectorAll("main > section:not([data-refresh])")].findLast((s) => s.getBoundingClientRect().top < innerHeight / 2);
  const before = anchor?.getBoundingClientRect().top;
  let changed = false;
  for (const part of page.querySelectorAll("[data-refresh]")) {
    if (shown.get(part.id) === part.innerHTML) continue;
    shown.set(part.id, part.innerHTML);
    const old = $(part.id), scrolled = [...old.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
    keepingFocus(old, () => old.replaceChildren(...part.childNodes));
    old.querySelectorAll(".scroll").forEach((box, i) => (box.scrollLeft = scrolled[i] ?? 0));
    changed = true;
  }
  if (changed) dispatchEvent(new Event("refreshed"));
  if (anchor && scrollY > 0) scrollBy(0, anchor.getBoundingClientRect().top - before);
  return page.body.hasAttribute("data-live");
}

if (document.body.hasAttribute("data-live")) {
  $("live").textContent = "● live";
  setTimeout(refresh, 1500);
}
