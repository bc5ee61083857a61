// The findings, and the rows of the kernels, the conditionals and the launches.

/** @param {(kernel: number, line: Line) => void} onChoice */
function showFindings(onChoice) {
  const sums = PAGE.kernels.map(({ views }) => views[0]);
  const idle = sums.reduce((sum, view) => sum + view.idle, 0);
  const slots = sums.reduce((sum, view) => sum + view.executed * view.wave, 0);
  byId("lesson").textContent =
    sums.length === 0
      ? "No kernel launch was profiled."
      : `A ${WARP} gives each instruction to ${sums[0].wave} threads (lanes) at once. Where they ` +
        `disagree at a conditional, some sit idle. ${percent((100 * idle) / Math.max(1, slots))} ` +
        "of all lane slots were idle.";
  const items = PAGE.findings.map(([kernel, index]) => {
    const [view, line] = [sums[kernel], sums[kernel].lines[index]];
    const share = make("strong", "", shareOf(line.wasted, view));
    const button = make(
      "button",
      "",
      make("span", "clipped", share, ` idle in ${PAGE.kernels[kernel].name}`),
      make("span", "", make("b", "", `${line.label} `), fateTag(line)),
      make("code", "clipped", line.source),
      make("span", "quiet", line.advice),
    );
    button.addEventListener("click", () => onChoice(kernel, line));
    return make("li", "", button);
  });
  byId("findings").replaceChildren(...items);
}

/** @param {number} index */
function kernelRow(index) {
  const { name, fullName, views } = PAGE.kernels[index];
  const [view] = views;
  const row = make(
    "div",
    "kernel-row",
    make("span", "clipped", name),
    meter(view.idle / Math.max(1, view.executed * view.wave), "wasted"),
    make("span", "quiet", `${shareOf(view.idle, view)} idle`),
  );
  row.title = fullName;
  return row;
}

/**
 * @param {View} view
 * @param {(line: Line) => void} onChoice
 */
function showConditionals(view, onChoice) {
  const head = ["line", "became", "split", "idle", ""].map((name, column) =>
    make("th", column > 1 ? "number" : "", name),
  );
  const body = make("tbody", "");
  for (const line of view.lines) {
    const notes = [make("p", "", line.advice), make("p", "quiet", line.select ?? "")];
    const row = make(
      "tr",
      "",
      make("th", "", make("button", "", line.label)),
      make("td", "", fateTag(line)),
      make("td", "number", line.splits ?? "–"),
      make("td", "number", shareOf(line.wasted, view)),
      make("td", "", make("code", "clipped", line.source), ...notes),
    );
    row.addEventListener("click", () => onChoice(line));
    body.append(row);
  }
  const none = make("caption", "quiet", "No conditional ran.");
  const parts = view.lines.length > 0 ? [make("thead", "", make("tr", "", ...head)), body] : [none];
  byId("conditionals").replaceChildren(...parts);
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
