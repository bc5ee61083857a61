// What is chosen, and how the parts of the page follow it.

class Workspace {
  constructor() {
    this.kernel = PAGE.kernels[0];
    this.view = this.kernel.views[0];
    /** @type {LaunchRow | null} the one that was asked for, which `view` may only stand in for */
    this.launch = null;
    /** @type {Line | null} */
    this.line = null;
    /** @type {Element | null} what had the focus before the code took it */
    this.origin = null;
    this.code = new CodePanes();
    this.machineCode = new MachineCode();
    this.pictures = new Pictures(
      (instruction) => this.code.showInstruction(instruction),
      (view) => this.openView(view),
    );

    /** @type {Kernel[]} */
    this.listed = [];
    this.kernels = new List(
      "kernels",
      48,
      (row) => kernelRow(this.listed[row]),
      (row) => this.openKernel(this.listed[row]),
    );
    this.unfold = typedById("unfold", HTMLInputElement);
    this.unfold.addEventListener("change", () => this.listKernels(this.unfold.checked));
    const folded = PAGE.kernels.filter(({ folded }) => folded).length;
    byId("unfold-label").hidden = folded === 0;
    byId("folded").textContent = `${folded} trivial or from libraries`;
    this.listKernels(false);
    this.first = PAGE.kernels[PAGE.lead.findings[0]?.kernel] ?? this.listed[0];

    this.launches = new List("launches", 24, launchRow, (row, isFinal) => {
      this.openLaunch(PAGE.launches[row]);
      if (isFinal) this.revealKernel();
    });
    this.launches.reset(PAGE.launches.length);
    this.menu = typedById("view", HTMLSelectElement);
    this.menu.addEventListener("change", () => {
      this.openView(this.kernel.views[this.menu.selectedIndex]);
    });
    onKeys(byId("panes"), {
      Escape: () => this.origin instanceof HTMLElement && this.origin.focus(),
    });
    byId("kernel-nav").hidden = PAGE.kernels.length < 2;
    byId("launch-card").hidden = PAGE.launches.length < 2;
    byId("code-title").textContent = PAGE.shader ? "SPIR-V" : "SASS";
    // A shader's picture is tall, and belongs beside its code.
    if (PAGE.shader) byId("panes").after(byId("timeline-card"));

    this.address = new Address(
      () => this.choices(),
      (choices) => this.restore(choices),
    );
  }

  /** @returns {Choices} */
  choices() {
    return {
      kernel: PAGE.kernels.indexOf(this.kernel),
      launch: this.kernel.views[0].launch === null ? this.launch?.[0] : null,
      lanes: this.view.wave === this.kernel.views[0].wave ? null : this.view.wave,
      line: this.line?.label,
      ...this.pictures.choices,
      ...this.code.choices,
    };
  }

  /** @param {URLSearchParams} choices */
  restore(choices) {
    const kernel =
      PAGE.kernels[indexIn(choices, "kernel", PAGE.kernels.length) ?? -1] ?? this.first;
    const launch = PAGE.launches.find(([number]) => `${number}` === choices.get("launch"));
    if (launch) this.openLaunch(launch);
    else
      this.openKernel(
        kernel,
        kernel.views.find(({ wave }) => `${wave}` === choices.get("lanes")),
      );
    this.choose(this.view.lines.find(({ label }) => label === choices.get("line")) ?? null);
    this.pictures.restore(choices);
    this.code.restore(choices);
  }

  /** @param {boolean} every one, and not only those that matter */
  listKernels(every) {
    this.unfold.checked = every;
    this.listed = PAGE.kernels.filter(({ folded }) => every || !folded);
    this.kernels.reset(this.listed.length);
    this.kernels.mark(this.listed.indexOf(this.kernel), "nearest");
  }

  /**
   * @param {Kernel} kernel
   * @param {View} [view]
   */
  openKernel(kernel, view = kernel.views[0]) {
    if (kernel !== this.kernel) this.line = null;
    const { name, fullName, views } = (this.kernel = kernel);
    if (!this.listed.includes(kernel)) this.listKernels(true);
    this.kernels.mark(this.listed.indexOf(kernel), "nearest");
    byId("kernel-name").textContent = name;
    byId("full-name").textContent = /[…#]/.test(name) ? fullName : "";
    this.menu.replaceChildren(...views.map(({ label }) => new Option(label)));
    this.menu.hidden = views.length < 2;
    this.machineCode.show(kernel);
    this.openView(view);
  }

  /** @param {LaunchRow} launch */
  openLaunch(launch) {
    const [number, index, view] = launch;
    this.openKernel(PAGE.kernels[index], PAGE.kernels[index].views[view ?? 0]);
    this.markLaunch(launch);
    if (this.view.launch === number) return;
    byId("stand-in").textContent =
      view === null
        ? `Launch ${number} has no figures of its own on this page, so all launches are shown. ` +
          `For those, write a page with: lanescope report --launch ${number}`
        : `Launch ${number} counted the same as launch ${this.view.launch}, which is shown.`;
  }

  /** @param {LaunchRow | null} launch */
  markLaunch(launch) {
    this.launch = launch;
    this.launches.mark(launch ? PAGE.launches.indexOf(launch) : -1, "nearest");
  }

  /** @param {View} view */
  openView(view) {
    this.view = view;
    this.menu.selectedIndex = this.kernel.views.indexOf(view);
    this.markLaunch(PAGE.launches.find(([number]) => number === view.launch) ?? null);
    byId("stand-in").textContent = "";
    byId("shape").textContent = view.shape;
    byId("time").textContent = view.time;
    showBranchStatistics(view);
    showSlots(view);
    showConditionals(view, (line) => {
      this.choose(line === this.line ? null : line);
      if (this.line) this.revealCode();
    });
    showWhatIfs(view, (row) => this.turnTo(row));
    showHottest(view, (row) => {
      this.code.showSubject(row);
      this.revealCode();
    });
    this.code.show(this.kernel, view);
    this.choose(counterpart(view, this.line));
  }

  /**
   * Chooses a conditional, or else an instruction such as an access.
   * @param {{line: number | null, instruction: number | null}} subject
   */
  turnTo({ line, instruction }) {
    this.choose(line === null ? null : this.view.lines[line]);
    if (line === null && instruction !== null) this.code.showInstruction(instruction);
    if (line === null && instruction === null) this.revealKernel();
    else this.revealCode();
  }

  /** @param {Line | null} line */
  choose(line) {
    this.line = line;
    markConditional(line ? this.view.lines.indexOf(line) : -1);
    if (line) this.code.showConditional(line);
    this.pictures.show(this.kernel, this.view, line);
  }

  // Both make their entry in the history first, so that Back returns to where the page was.
  revealCode() {
    this.address.remember();
    this.origin = document.activeElement;
    this.code.reveal();
  }

  revealKernel() {
    this.address.remember();
    byId("kernel-name").scrollIntoView();
    byId("kernel-name").focus({ preventScroll: true });
  }
}

function start() {
  document.title = `${PAGE.title} · lanescope`;
  document.body.classList.toggle("shader", PAGE.shader);
  byId("title").textContent = PAGE.title;
  byId("provenance").textContent = PAGE.provenance;
  byId("ending").textContent = PAGE.ending;
  byId("ending").hidden = PAGE.ending === null;
  const notices = PAGE.notices.map(([kind, message]) =>
    notice(kind, kind === "fault" ? "error" : kind, message),
  );
  byId("notices").replaceChildren(...notices);
  byId("workspace").hidden = PAGE.kernels.length === 0;
  /** @type {Workspace | null} */
  let workspace = null;
  offerThemes(() => workspace?.pictures.redraw());
  showTimes((kernel) => {
    if (kernel === null) workspace?.listKernels(true);
    else workspace?.openKernel(PAGE.kernels[kernel]);
    workspace?.revealKernel();
  });
  showFindings((finding) => {
    const kernel = PAGE.kernels[finding.kernel];
    workspace?.openKernel(kernel, kernel.views[finding.view]);
    workspace?.turnTo(finding);
  });
  showKey();
  if (PAGE.kernels.length === 0) return;
  workspace = new Workspace();
  // A link opens on what it was made of. After a reload, the browser knows the place better.
  const [visit] = performance.getEntriesByType("navigation");
  if (location.hash && visit instanceof PerformanceNavigationTiming && visit.type === "navigate") {
    workspace.revealKernel();
  }
}

start();
