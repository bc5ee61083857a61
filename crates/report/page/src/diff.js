// The page of two profiles: each kernel's figures, its conditionals, and its source side by side.

/** @type {DiffPage} */
const DIFF = JSON.parse(byId("data").textContent ?? "");
const SIDES = ["before", "after"];
/** So many of the kernels that differ start unfolded. */
const OPEN_KERNELS = 10;

/** @param {LineFacts | null} facts */
function factsText(facts) {
  if (!facts) return "–";
  return `${facts.fate}${facts.splits ? `; split ${facts.splits}` : ""}; idle ${facts.idle}`;
}

/** @param {DiffKernel} kernel */
function figureTable({ figures }) {
  const table = make("table", "choices figures");
  const rows = figures.map(([name, before, after]) =>
    make("tr", before === after ? "quiet" : "", head(name), ...[before, after].map(numberCell)),
  );
  fillTable(table, [head(""), ...SIDES.map(numberHead)], rows);
  return rows.length > 0 ? table : "";
}

/** @param {DiffKernel} kernel */
function conditionalTable({ lines }) {
  const table = make("table", "choices");
  const rows = lines.map(({ place, source, label, facts }) =>
    make(
      "tr",
      "",
      make("th", "", place, " ", label ? tag(label, true) : ""),
      ...facts.map((side) => make("td", "limit", factsText(side))),
      make("td", "source", make("code", "clipped", source)),
    ),
  );
  fillTable(table, ["conditional", ...SIDES, ""].map(head), rows);
  return rows.length > 0 ? make("div", "scroll", table) : "";
}

/**
 * @param {SourceLine | null} line
 * @param {string} mark
 * @param {number} hottest
 */
function sourceLine(line, mark, hottest) {
  if (!line) return make("div", "line absent");
  const { number, text, time, instructions, conditional, faults, heat } = line;
  const gutter = make(
    "span",
    "gutter",
    make("span", "quiet", `${number}`),
    ...[time, instructions, conditional?.idle, mark].map((cell) => make("span", "", cell ?? "")),
  );
  const tags = [...(conditional ? [tag(conditional.fate, false)] : []), ...faultTags(faults)];
  const row = make("div", mark ? "line edited" : "line", gutter, text || make("br", ""), ...tags);
  row.style.setProperty("--heat", `${Math.sqrt(heat / hottest)}`);
  return row;
}

/**
 * Each side is one block of text, so that it can be selected without the other.
 * @param {FilePair} file
 */
function sideBySide({ names, rows }) {
  const lines = rows.flatMap(([before, after]) => [before, after]);
  const hottest = lines.reduce((most, line) => Math.max(most, line?.heat ?? 0), Number.MIN_VALUE);
  const digits = largest(lines.map((line) => line?.instructions?.length ?? 0));
  const panes = ["−", "+"].map((mark, side) => {
    const heads = ["line", "time", "issued", "idle", ""].map((name) => make("span", "", name));
    return { mark, side, last: 0, text: make("div", "", make("div", "gutter columns", ...heads)) };
  });
  for (const [before, after, isEdited] of rows) {
    const pair = [before, after];
    const skips = panes.some(({ side, last }) => last > 0 && (pair[side]?.number ?? 0) > last + 1);
    for (const pane of panes) {
      if (skips) pane.text.append(make("div", "line gap"));
      pane.text.append(sourceLine(pair[pane.side], isEdited ? pane.mark : "", hottest));
      pane.last = pair[pane.side]?.number ?? (skips ? 0 : pane.last);
    }
  }
  const cards = panes.map(({ side, text }) => {
    const listing = Object.assign(make("div", "listing", text), { tabIndex: 0 });
    const title = make("h3", "", `${SIDES[side]}: ${names[side] ?? "no such file"}`);
    return make("section", "code", title, listing);
  });
  const pair = make("div", "sides", ...cards);
  pair.style.setProperty("--digits", `${Math.max(6, digits)}ch`);
  return pair;
}

/**
 * @param {DiffKernel} kernel
 * @param {number} index
 */
function kernelCard(kernel, index) {
  const { name, verdict, differs, remarks, files } = kernel;
  const card = make(
    "details",
    "card",
    make("summary", "", make("b", "", name), " ", tag(verdict, differs)),
  );
  const fill = () => {
    if (!card.open || card.children.length > 1) return;
    const noSource = "There is no source to show: it is a library's, or has no line information.";
    const notes = [...remarks, ...(files.length === 0 ? [noSource] : [])];
    card.append(
      make("div", "overview", figureTable(kernel), conditionalTable(kernel)),
      ...notes.map((note) => make("p", "quiet", note)),
      ...files.map(sideBySide),
    );
  };
  card.addEventListener("toggle", fill);
  card.open = index < (differs ? OPEN_KERNELS : 1);
  fill();
  return card;
}

function startDiff() {
  const titles = [...new Set(DIFF.sides.map(({ title }) => title))].join(" → ");
  document.title = `${titles} · lanescope diff`;
  byId("title").textContent = titles;
  byId("tally").textContent = DIFF.tally;
  byId("total").textContent = DIFF.total;
  DIFF.sides.forEach(({ title, provenance, ending }, side) => {
    const facts = make("dd", "quiet", make("code", "", title), ` ${provenance}`);
    byId("sides").append(make("dt", "", SIDES[side]), facts);
    if (ending) byId("notices").append(notice("warning", SIDES[side], ending));
  });
  byId("changes").replaceChildren(...DIFF.kernels.map(kernelCard));
  offerThemes(() => {});
}

startDiff();
