// What the page opens with: where the time goes, and what is worth doing. And the key that ends it.

/** @param {(kernel: number | null) => void} onChoice null stands for those that are folded away */
function showTimes(onChoice) {
  const { times } = PAGE.lead;
  byId("times-card").hidden = times === null;
  if (!times) return;
  byId("times-title").textContent = times.title;
  byId("total").textContent = times.total;
  const limits = times.rows.some(({ limit }) => limit);
  const callers = times.rows.some(({ caller }) => caller);
  const rows = times.rows.map(({ kernel, name, share, amount, launches, idle, limit, caller }) => {
    const cells = [
      make("td", "bar", meter(share, "working")),
      ...[amount, percent(100 * share), grouped(launches), idle].map(numberCell),
      make("td", "limit", limit),
      ...(callers ? [make("td", "limit", caller)] : []),
    ];
    return choiceRow(name, cells, () => onChoice(kernel));
  });
  const figures = [times.measure, "share", "launches", "idle"].map(numberHead);
  const causes = [limits ? "limited by" : "", ...(callers ? ["from"] : [])].map((it) => head(it));
  fillTable(byId("times"), [head("kernel"), head(""), ...figures, ...causes], rows);
  byId("unprofiled").hidden = times.unprofiled === null;
  byId("unprofiled").textContent = times.unprofiled;
}

/** @param {(finding: Finding) => void} onChoice */
function showFindings(onChoice) {
  const { title, remark, findings, lesser } = PAGE.lead;
  const card = (/** @type {Finding} */ finding, /** @type {number} */ index) => {
    const [figure, measure] = finding.figure;
    const button = make(
      "button",
      "",
      make(
        "span",
        "rank",
        make("b", "", `${index + 1}. ${finding.label}`),
        make("span", "quiet", make("strong", "", figure), ` ${measure}`),
      ),
      make("code", "clipped", finding.source),
      make("span", "quiet", finding.stake),
      make("span", "", finding.advice),
    );
    button.addEventListener("click", () => onChoice(finding));
    return make("li", "", button);
  };
  byId("findings-title").textContent = title;
  byId("remark").textContent = remark;
  const cards = [...findings, ...lesser].map(card);
  byId("findings").replaceChildren(...cards.slice(0, findings.length));
  byId("lesser").hidden = lesser.length === 0;
  byId("lesser-title").textContent = `${lesser.length} more, for less gain or in library code`;
  byId("lesser-findings").replaceChildren(...cards.slice(findings.length));
}

function showKey() {
  byId("key-card").hidden = PAGE.kernels.length === 0;
  const terms = PAGE.key.flatMap(([term, meaning]) => [
    make("dt", "", term),
    make("dd", "quiet", meaning),
  ]);
  byId("key").replaceChildren(...terms);
}
