// A page with data-state asks for itself again, and swaps in its data-refresh parts.
// All else stays as the reader left it: scrolling, filters and the open episode.

const shown = new Map();
let shownSource;

async function refresh() {
  const began = performance.now();
  try {
    if (!document.hidden) await followPage();
  } catch {
    $("live").textContent = "not updating";
  }
  // A large run takes long to read, and the viewer must leave the machine to the run.
  if (document.body.dataset.state) setTimeout(refresh, Math.max(1500, 4 * (performance.now() - began)));
}

async function followPage() {
  const response = await fetch(location.pathname + location.search);
  if (!response.ok) throw new Error(response.statusText);
  const source = await response.text();
  if (source !== shownSource) {
    const page = new DOMParser().parseFromString(source, "text/html"), { state = "", live } = page.body.dataset;
    // New figures can wait for a reader who is copying text. That a run has stopped or gone on cannot.
    if (!getSelection().isCollapsed && live !== undefined && state === document.body.dataset.state) {
      $("live").textContent = "paused";
      return;
    }
    swapIn(page);
    shownSource = source;
    document.body.dataset.state = state;
    document.body.toggleAttribute("data-live", live !== undefined);
  }
  showLive();
}

function showLive() {
  $("live").textContent = document.body.hasAttribute("data-live") ? "● live" : "";
}

// replaceChanged leaves equal children in place, and with them any selection.
function replaceChanged(parent, nodes) {
  const old = [...parent.childNodes];
  nodes.forEach((node, i) => {
    if (!old[i]) parent.append(node);
    else if (!old[i].isEqualNode(node)) old[i].replaceWith(node);
  });
  old.slice(nodes.length).forEach((node) => node.remove());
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
    keepingFocus(old, () => replaceChanged(old, [...part.childNodes]));
    old.querySelectorAll(".scroll").forEach((box, i) => (box.scrollLeft = scrolled[i] ?? 0));
    changed = true;
  }
  if (changed) dispatchEvent(new Event("refreshed"));
  if (anchor && scrollY > 0) scrollBy(0, anchor.getBoundingClientRect().top - before);
}

if (document.body.dataset.state) {
  showLive();
  setTimeout(refresh, 1500);
}
