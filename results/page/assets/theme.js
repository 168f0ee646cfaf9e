// The switch between light and dark. The system's choice holds until it is used.

$("theme").onclick = () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
  try { localStorage.setItem("exp-theme", root.theme); } catch { /* then it lasts for this page */ }
};

try { document.documentElement.dataset.theme = localStorage.getItem("exp-theme") ?? ""; } catch { /* storage is off */ }
