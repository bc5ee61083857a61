// The Branch Statistics chart, and the chart of what became of the lane slots.

/** @type {Record<string, string>} */
const OUTCOME_KINDS = { diverged: "wasted", unknown: "unknown" };

/**
 * @param {string} label
 * @param {HTMLElement} bar
 * @param {number} count
 * @param {string} aside
 */
function barRow(label, bar, count, aside) {
  const figures = [make("td", "number", grouped(count)), make("td", "number quiet", aside)];
  return make("tr", "", make("th", "", label), make("td", "", bar), ...figures);
}

/** @param {View} view */
function showBranchStatistics(view) {
  const total = Math.max(
    1,
    view.outcomes.reduce((sum, [, count]) => sum + count, 0),
  );
  const rows = view.outcomes.map(([label, count]) => {
    const each = view.warps ? `${fixed(count / view.warps, 2)} per ${WARP}` : "";
    return barRow(label, meter(count / total, OUTCOME_KINDS[label] ?? "working"), count, each);
  });
  byId("branches").replaceChildren(...rows);
  const [branch, flow] = [view.branchEfficiency, view.flowEfficiency].map(percent);
  byId("efficiencies").textContent = `Branch efficiency ${branch}, control-flow efficiency ${flow}`;
}

/** @param {View} view */
function showSlots(view) {
  const slots = Math.max(1, view.executed * view.wave);
  /** @type {[string, number][]} */
  const parts = [["working", view.executed * view.wave - view.idle], ...view.waste];
  const rows = parts.flatMap(([label, count], index) => {
    const bar = meter(count / slots, index === 0 ? "working" : "wasted");
    const name = index > 0 && view.estimated ? `${label} (estimate)` : label;
    return count > 0 ? [barRow(name, bar, count, shareOf(count, view))] : [];
  });
  byId("slots").replaceChildren(...rows);
  const figure = make("strong", "", shareOf(view.idle, view));
  byId("idle").replaceChildren(figure, ` idle. ${view.cost}.`);
}
