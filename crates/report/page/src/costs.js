// One kernel's hottest lines, and the rewrites that were tried on it.

/**
 * @param {View} view
 * @param {(row: WhatIf) => void} onChoice
 */
function showWhatIfs({ costs: { whatIfs } }, onChoice) {
  const rows = whatIfs.map((row) => {
    const verdict = row.verdict ? tag(row.verdict, row.verdict === "advised") : "";
    const cells = [make("td", "wide", row.rewrite, " ", verdict), ...row.gains.map(numberCell)];
    return choiceRow(row.label, cells, () => onChoice(row));
  });
  const figures = ["as launched", "full size"].map(numberHead);
  fillTable(byId("what-ifs"), [head("line"), head("rewrite"), ...figures], rows);
  byId("what-ifs-card").hidden = rows.length === 0;
}

/**
 * @param {View} view
 * @param {(row: HotLine) => void} onChoice
 */
function showHottest({ costs: { hottest, remarks } }, onChoice) {
  const shares = hottest.map(({ time, instructions }) => [time, ...instructions]);
  const names = ["time", "instructions", "in calls", "in local memory"];
  /** @type {(_: unknown, column: number) => boolean} */
  const isFilled = (_, column) => shares.some((row) => row[column] !== null);
  const rows = hottest.map((row, index) => {
    const figures = shares[index].filter(isFilled).map((share) => numberCell(share ?? ""));
    const source = make(
      "td",
      "source",
      make("code", "clipped", row.source),
      ...faultTags(row.faults),
    );
    return choiceRow(row.label, [...figures, source], () => onChoice(row));
  });
  fillTable(
    byId("hottest"),
    [head("line"), ...names.filter(isFilled).map(numberHead), head("")],
    rows,
  );
  byId("memory-remarks").replaceChildren(...remarks.map((remark) => make("li", "", remark)));
  byId("hottest-card").hidden = rows.length === 0;
}

/**
 * How often the threads went round an uneven loop.
 * @param {Line["trips"]} bins
 */
function tripHistogram(bins) {
  const tallest = Math.max(...bins.map(([, share]) => share));
  const columns = bins.map(([range, share, text]) => {
    const bar = make("i", "working");
    bar.style.height = `max(1px, ${(32 * share) / tallest}px)`;
    return make("span", "", make("span", "", text), bar, make("span", "", range));
  });
  const axes = make(
    "span",
    "axes",
    make("span", "", "of threads"),
    make("span", "", "trips in all"),
  );
  return make("div", "histogram quiet", axes, ...columns);
}
