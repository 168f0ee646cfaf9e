// Paper cannot be clicked, so what is folded in the report or the open episode prints unfolded.

addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll(":is(#summary, dialog[open]) details:not([open])");
  for (const details of folded) {
    details.open = true;
    details.dispatchEvent(new Event("toggle")); // the browser's own would come too late
  }
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});
