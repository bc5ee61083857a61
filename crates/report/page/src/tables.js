// Tables whose rows can be chosen, and the rows of the kernels, the conditionals and the launches.

/**
 * @param {string} label
 * @param {HTMLElement[]} cells
 * @param {() => void} onChoice
 */
function choiceRow(label, cells, onChoice) {
  const row = make("tr", "", make("th", "", make("button", "", label)), ...cells);
  row.addEventListener("click", (event) => isSelecting(event) || onChoice());
  return row;
}

/** Worth saying only where some kernel is a library's. */
const SHOWS_OWNERS = PAGE.kernels.some(({ owner }) => owner !== "user");

/** @param {Kernel} kernel */
function kernelRow({ name, fullName, cost, owner }) {
  const mark = owner === "library" ? tag("library", false) : tag("your code", true);
  const row = make(
    "div",
    "kernel-row",
    make("span", "name", make("span", "clipped", name), SHOWS_OWNERS ? mark : ""),
    meter(cost.share, "working"),
    make("span", "quiet", `${cost.amount} · ${cost.idle} idle`),
  );
  row.title = fullName;
  return row;
}

/**
 * @param {View} view
 * @param {(line: Line) => void} onChoice
 */
function showConditionals(view, onChoice) {
  const rows = view.lines.map((line) => {
    const notes = [
      make("p", "", line.advice),
      make("p", "quiet", line.select ?? ""),
      line.trips.length > 0 ? tripHistogram(line.trips) : "",
    ];
    const cells = [
      make("td", "", fateTag(line)),
      ...[line.splits ?? "–", shareOf(line.wasted, view), line.best ?? ""].map(numberCell),
      make("td", "source", make("code", "clipped", line.source), ...notes),
    ];
    return choiceRow(line.label, cells, () => onChoice(line));
  });
  const best = view.lines.some((line) => line.best) ? "at best" : "";
  const figures = ["split", "idle", best].map(numberHead);
  fillTable(byId("conditionals"), [head("line"), head("became"), ...figures, head("")], rows);
  if (rows.length === 0) {
    byId("conditionals").replaceChildren(make("caption", "quiet", "No conditional ran."));
  }
  byId("remarks").replaceChildren(...view.remarks.map((remark) => make("li", "", remark)));
}

/** @param {number} chosen -1 for none */
function markConditional(chosen) {
  byId("conditionals")
    .querySelectorAll("button")
    .forEach((button, index) => {
      button.ariaPressed = String(index === chosen);
    });
}

/** @param {number} index */
function launchRow(index) {
  const [launch, kernel, , grid, block, executed, diverged, efficiencies] = PAGE.launches[index];
  const shape = [grid.join("x"), block.join("x")];
  const figures = [...shape, grouped(executed), grouped(diverged), ...efficiencies.map(percent)];
  return make(
    "div",
    "launch-row",
    make("span", "quiet", `${launch}`),
    make("span", "clipped", PAGE.kernels[kernel].name),
    ...figures.map((figure) => make("span", "", figure)),
  );
}
