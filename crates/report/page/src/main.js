// What is chosen, and how the parts of the page follow it.

class Workspace {
  constructor() {
    this.kernel = PAGE.kernels[0];
    this.view = this.kernel.views[0];
    /** @type {Line | null} */
    this.line = null;
    /** @type {GridMap[]} */
    this.maps = [];
    this.code = new CodePanes();
    this.machineCode = new MachineCode();
    this.timeline = new Timeline((instruction) => this.code.showInstruction(instruction));
    /** @type {number[]} the kernels in the list */
    this.listed = [];
    this.kernels = new List(
      "kernels",
      48,
      (row) => kernelRow(PAGE.kernels[this.listed[row]]),
      (row) => this.openKernel(this.listed[row], 0),
    );
    this.unfold = typedById("unfold", HTMLInputElement);
    this.unfold.addEventListener("change", () => this.listKernels(this.unfold.checked));
    const folded = PAGE.kernels.filter(({ folded }) => folded).length;
    byId("unfold-label").hidden = folded === 0;
    byId("folded").textContent = `${folded} trivial or from libraries`;
    this.listKernels(false);
    const launches = new List("launches", 24, launchRow, (index) => {
      const [, kernel, view] = PAGE.launches[index];
      this.openKernel(kernel, view ?? 0);
    });
    launches.reset(PAGE.launches.length);
    this.menu = typedById("view", HTMLSelectElement);
    this.menu.addEventListener("change", () => this.openView(this.menu.selectedIndex));
    byId("overlay").addEventListener("change", () => this.redraw());
    byId("kernel-nav").hidden = PAGE.kernels.length < 2;
    byId("launch-card").hidden = PAGE.launches.length < 2;
    byId("code-title").textContent = PAGE.shader ? "SPIR-V" : "SASS";
    this.openKernel(PAGE.lead.findings[0]?.kernel ?? this.listed[0], 0);
  }

  /** @param {boolean} every one, and not only those that matter */
  listKernels(every) {
    this.unfold.checked = every;
    this.listed = [...PAGE.kernels.keys()].filter((at) => every || !PAGE.kernels[at].folded);
    this.kernels.reset(this.listed.length);
    this.kernels.mark(this.listed.indexOf(PAGE.kernels.indexOf(this.kernel)), "nearest");
  }

  /**
   * @param {number} index
   * @param {number} view
   */
  openKernel(index, view) {
    this.kernel = PAGE.kernels[index];
    this.line = null;
    const { name, fullName, views } = this.kernel;
    if (!this.listed.includes(index)) this.listKernels(true);
    this.kernels.mark(this.listed.indexOf(index), "nearest");
    byId("kernel-name").textContent = name;
    byId("full-name").textContent = /[…#]/.test(name) ? fullName : "";
    this.menu.replaceChildren(...views.map(({ label }) => new Option(label)));
    this.menu.hidden = views.length < 2;
    this.machineCode.show(this.kernel);
    this.openView(view);
  }

  /** @param {number} index */
  openView(index) {
    const view = (this.view = this.kernel.views[index]);
    this.menu.selectedIndex = index;
    byId("shape").textContent = view.shape;
    byId("time").textContent = view.time;
    showBranchStatistics(view);
    showSlots(view);
    showConditionals(view, (line) => this.choose(line === this.line ? null : line));
    showWhatIfs(view, (row) => this.turnTo(row));
    showHottest(view, (row) => {
      this.code.showSubject(row);
      byId("source").scrollIntoView({ block: "nearest" });
    });
    this.code.show(this.kernel, view);
    this.showPictures(index === 0 && !view.samples ? this.mostWastefulSample() : view);
    this.choose(view.lines.find(({ label }) => label === this.line?.label) ?? null);
  }

  /** A sum of launches has no pictures of its own, so it borrows one launch's. */
  mostWastefulSample() {
    const sampled = this.kernel.views.filter(({ samples }) => samples);
    return sampled.sort((one, other) => other.idle - one.idle)[0] ?? this.view;
  }

  /** @param {View} shown */
  showPictures(shown) {
    byId("no-samples").hidden = shown.samples !== null;
    byId("pictures").hidden = shown.samples === null;
    this.timeline.show(this.kernel, shown.wave, shown.samples);
    const png = this.kernel.views.find((view) => view.samples?.picture)?.samples?.picture;
    const picture = png
      ? Object.assign(new Image(), { src: `data:image/png;base64,${png}` })
      : null;
    const focused = this.maps.findIndex(({ canvas }) => canvas === document.activeElement);
    for (const { observer } of this.maps) observer.disconnect();
    // A shader's two wave widths stand side by side.
    const views = PAGE.shader ? this.kernel.views.toSorted((a, b) => a.wave - b.wave) : [shown];
    this.maps = views.flatMap((view) => {
      if (!view.samples || !(view.samples.map || picture)) return [];
      const openTrace = (/** @type {number} */ warp) => {
        if (view !== shown) this.openView(this.kernel.views.indexOf(view));
        this.timeline.open(warp);
      };
      return [new GridMap(view, view.samples, picture, openTrace)];
    });
    byId("maps").replaceChildren(...this.maps.map(({ element }) => element));
    this.maps[focused]?.canvas.focus();
    byId("map-card").hidden = this.maps.length === 0;
    byId("map-title").textContent = picture
      ? "The picture, wave by wave"
      : `The grid, ${WARP} by ${WARP}`;
    byId("overlay-label").hidden = !picture;
    byId("cell").textContent = "";
  }

  /**
   * Chooses a conditional, or else an instruction such as an access.
   * @param {{line: number | null, instruction: number | null}} subject
   */
  turnTo({ line, instruction }) {
    this.choose(line === null ? null : this.view.lines[line]);
    if (line === null && instruction !== null) this.code.showInstruction(instruction);
  }

  /** @param {Line | null} line */
  choose(line) {
    this.line = line;
    markConditional(line ? this.view.lines.indexOf(line) : -1);
    if (line) this.code.showConditional(line);
    for (const map of this.maps) map.light(line);
    const overPicture = this.maps.some(({ picture }) => picture);
    const lit = make(
      "span",
      "",
      make("i", "lit"),
      line ? `split at ${line.label}` : "brighter: more idle",
    );
    const shade = line || overPicture ? lit : make("span", "", "idle 0", make("i", "ramp"), "100%");
    const marks = overPicture ? [] : [line ? "● split" : "● diverged", "□ traced"];
    byId("map-legend").replaceChildren(shade, ...marks.map((mark) => make("span", "", mark)));
  }

  redraw() {
    this.timeline.draw();
    for (const map of this.maps) map.draw();
  }
}

/** @param {() => void} onChange */
function offerThemes(onChange) {
  const { dataset } = document.documentElement;
  const apply = (/** @type {boolean} */ dark) => {
    dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light theme" : "Dark theme";
    onChange();
  };
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.addEventListener("change", () => apply(preference.matches));
  byId("theme").addEventListener("click", () => apply(dataset.theme !== "dark"));
  apply(preference.matches);
}

function start() {
  document.title = `${PAGE.title} · lanescope`;
  document.body.classList.toggle("shader", PAGE.shader);
  byId("title").textContent = PAGE.title;
  byId("provenance").textContent = PAGE.provenance;
  byId("ending").textContent = PAGE.ending;
  byId("ending").hidden = PAGE.ending === null;
  byId("notices").replaceChildren(...PAGE.notices.map((notice) => make("pre", "card", notice)));
  byId("workspace").hidden = PAGE.kernels.length === 0;
  const workspace = PAGE.kernels.length > 0 ? new Workspace() : null;
  offerThemes(() => workspace?.redraw());
  showTimes((kernel) => {
    if (kernel === null) workspace?.listKernels(true);
    else workspace?.openKernel(kernel, 0);
    byId("workspace").scrollIntoView();
  });
  showFindings((finding) => {
    workspace?.openKernel(finding.kernel, 0);
    workspace?.turnTo(finding);
    byId("workspace").scrollIntoView();
  });
  showKey();
}

start();
