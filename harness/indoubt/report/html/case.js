// One case, in a dialog. The address decides which is open, so a link can name it and Back closes it.

const dialog = document.getElementById("case");
const linkTo = (entry) => `#${encodeURIComponent(entry.id).replaceAll("%2F", "/").replaceAll("%40", "@")}`;

function linkedEntry() {
  try {
    const id = decodeURIComponent(location.hash.slice(1));
    return entries.find((entry) => entry.id === id);
  } catch {
    return undefined; // a stray % in the address
  }
}

function caseTable({ title, columns, rows, note }) {
  const cells = (tag, texts) => element("tr", {}, texts.map((text) => element(tag, {}, text)));
  const head = columns.length ? element("thead", {}, cells("th", columns)) : null;
  const table = element("table", {}, head, element("tbody", {}, rows.map((texts) => cells("td", texts))));
  return [element("h3", {}, title), box("scroll", table), note && element("p", { className: "note" }, note)];
}

function verdictLine(verdict) {
  const intent = verdict.intent && element("b", {}, `${verdict.intent}: `);
  return element("p", { className: `verdict ${verdict.tone}` }, outcomeBadge(verdict), " ", intent, verdict.text);
}

function followAddress() {
  const entry = linkedEntry();
  if (!entry) return dialog.close();
  const title = element("h2", { id: "case-title" }, entry.title || entry.name);
  const close = element("button", { type: "button", onclick: () => dialog.close() }, "Close");
  const isCut = entry.steps?.some((step) => typeof step === "number");
  dialog.replaceChildren(
    element("header", {}, box("", title, entry.title && element("code", {}, entry.name)), close),
    box(
      "story",
      entry.verdicts.map(verdictLine),
      entry.facts && element("ul", { className: "facts" }, entry.facts.map((fact) => element("li", {}, fact))),
      entry.steps && diagram(entry.steps),
      isCut && element("p", { className: "note" }, "Steps far from the trouble were cut. The recording has them all."),
    ),
    box("tables", (entry.tables ?? []).flatMap(caseTable)),
  );
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  close.focus();
}

dialog.addEventListener("close", () => {
  if (!dialog.open && linkedEntry()) history.pushState(null, "", location.href.split("#")[0]);
});
// Following such a link natively would take the focus off it, and closing the dialog could not give it back.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a.opens");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  followAddress();
});
addEventListener("hashchange", followAddress);
followAddress();
