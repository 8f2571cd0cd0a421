// The list of cases, with one filter for each facet that they have.

const PAGE = 100;
const filters = document.getElementById("filters");
const list = document.getElementById("entries");
const more = document.getElementById("more");
const clear = document.getElementById("clear");
const facets = Object.keys(entries[0]?.facets ?? {});
let matching = [];

for (const facet of facets) {
  const choices = [...new Set(entries.flatMap((entry) => entry.facets[facet]))].filter(Boolean).sort();
  const options = choices.map((choice) => new Option(choice, choice));
  clear.before(element("label", {}, `${facet} `, element("select", { name: facet }, new Option("any", ""), options)));
}

function searchable(entry) {
  const texts = (entry.steps ?? []).map((step) => step.text);
  entry.searchable ??= [entry.name, entry.title, entry.facts, texts].flat().join("\n").toLowerCase();
  return entry.searchable;
}

function applyFilters() {
  const chosen = Object.fromEntries(new FormData(filters));
  const words = chosen.text.toLowerCase().split(/\s+/).filter(Boolean);
  matching = entries.filter(
    (entry) =>
      facets.every((facet) => !chosen[facet] || entry.facets[facet].includes(chosen[facet])) &&
      words.every((word) => searchable(entry).includes(word)),
  );
  list.replaceChildren();
  extendList();
}

function extendList() {
  const added = matching.slice(list.children.length, list.children.length + PAGE).map(listItem);
  list.append(...added);
  more.hidden = list.children.length === matching.length;
  const shown = more.hidden ? "" : ` The first ${list.children.length} are shown.`;
  document.getElementById("matches").textContent = `${matching.length} of ${entries.length} match.${shown}`;
  return added;
}

function listItem(entry) {
  const outcomes = new Map(entry.verdicts.map((verdict) => [verdict.outcome, verdict]));
  const link = element("a", { href: linkTo(entry), className: "opens" }, entry.name);
  return element("li", {}, box("", link, box("note", entry.title)), box("", [...outcomes.values()].map(outcomeBadge)));
}

function setFilters(chosen) {
  filters.reset();
  for (const [facet, choice] of Object.entries(chosen)) filters.elements[facet].value = choice;
  applyFilters();
}

filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
clear.addEventListener("click", () => setFilters({}));
more.addEventListener("click", () => extendList()[0].querySelector("a").focus());
applyFilters();
