// Building elements. Text only ever becomes a text node, so no output can become markup.

const $ = (id) => document.getElementById(id);

// h("td.r.soft", {title: "…"}, child, …) makes an element. Empty children and attributes are left out.
function h(name, ...parts) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const part of parts.flat(Infinity)) {
    if (part instanceof Node || typeof part === "string") {
      node.append(part);
      continue;
    }
    for (const [key, value] of Object.entries(part || {})) {
      if (typeof value === "function") node[key] = value;
      else if (value != null && value !== false) node.setAttribute(key, value);
    }
  }
  return node;
}

// offer fills a select with [value, label] pairs, and keeps the choice if it is still among them.
function offer(select, pairs, chosen = select.value) {
  const values = JSON.stringify(pairs);
  if (select.dataset.values !== values) select.replaceChildren(...pairs.map(([value, label]) => h("option", { value }, label)));
  select.dataset.values = values;
  select.value = chosen;
  if (select.selectedIndex < 0) select.selectedIndex = 0;
  return select;
}

// keepingFocus redraws, and gives the focus back to the element that took the focused one's place.
function keepingFocus(region, redraw) {
  const name = (node) => node.dataset.key ?? node.getAttribute("href");
  const focused = region.contains(document.activeElement) && name(document.activeElement);
  redraw();
  if (focused) [...region.querySelectorAll("a, [data-key]")].find((node) => name(node) === focused)?.focus({ preventScroll: true });
}

function fold(summary, content) {
  const details = h("details", h("summary", summary));
  details.addEventListener("toggle", () => details.append(h("div.folded", content())), { once: true });
  return details;
}
