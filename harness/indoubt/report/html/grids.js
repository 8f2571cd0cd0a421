// A grid is one stop for Tab. The arrow keys move between its cells, and a cell filters the list.

const SIDEWAYS = { ArrowLeft: -1, ArrowRight: 1 };
const UPRIGHT = { ArrowUp: -1, ArrowDown: 1 };

for (const grid of document.querySelectorAll("table.grid")) {
  const buttons = [...grid.querySelectorAll("button")];
  const makeStop = (stop) => buttons.forEach((button) => (button.tabIndex = button === stop ? 0 : -1));
  makeStop(buttons[0]);
  grid.addEventListener("focusin", (event) => makeStop(event.target));
  grid.addEventListener("keydown", (event) => {
    const move = SIDEWAYS[event.key] ?? UPRIGHT[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    // Sideways runs on into the next row, so that a cell alone in its row and column can be reached.
    const column = event.target.parentElement.cellIndex;
    const line = buttons.filter((button) => event.key in SIDEWAYS || button.parentElement.cellIndex === column);
    line[line.indexOf(event.target) + move]?.focus();
  });
  grid.addEventListener("click", (event) => {
    if (!buttons.includes(event.target)) return;
    setFilters(event.target.dataset);
    document.getElementById("list-title").focus();
    document.getElementById("list").scrollIntoView();
  });
}
