// Shortcuts, confirmations and the filter of names. Every page also works without them.

const TYPING = "input, textarea, select";

function moveInRows(step) {
  const rows = [...document.querySelectorAll("tr[data-row]")];
  const at = rows.indexOf(document.activeElement.closest("tr"));
  rows[Math.max(at + step, 0)]?.querySelector("a").focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches(TYPING)) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = event.key.toLowerCase();
  if (key === "j" || key === "k") return moveInRows(key === "j" ? 1 : -1);
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control || event.repeat) return;
  event.preventDefault();
  if (control.matches(TYPING)) control.focus();
  else control.click();
});

document.addEventListener("submit", (event) => {
  const question = event.target.getAttribute("data-confirm");
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("input", ({ target }) => {
  if (!target.dataset.filter) return;
  const sought = target.value.toLowerCase();
  for (const line of document.getElementById(target.dataset.filter).children) {
    line.hidden = !line.textContent.toLowerCase().includes(sought);
  }
});
