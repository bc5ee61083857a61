// Source beside machine code, linked both ways and shaded by waste.

const CODE_ROW_HEIGHT = 20;

/** A driver's listing has no source lines and no counts, so it stands apart. */
class MachineCode {
  constructor() {
    /** @type {string[]} */
    this.listing = [];
    const row = (/** @type {number} */ at) =>
      make("div", "machine-row", make("span", "text", this.listing[at].replace("\t", "    ")));
    this.list = new List("machine-code", CODE_ROW_HEIGHT, row, () => {});
  }

  /** @param {Kernel} kernel */
  show({ machineCode }) {
    byId("machine-card").hidden = machineCode === null;
    byId("machine-title").textContent = machineCode?.title ?? "";
    byId("machine-resources").textContent = machineCode?.resources ?? "";
    this.listing = machineCode?.listing ?? [];
    this.list.reset(this.listing.length);
  }
}

class CodePanes {
  constructor() {
    /** @type {Kernel["instructions"]} */
    this.instructions = [];
    /** @type {View | null} */
    this.view = null;
    /** @type {Map<number, CountRow>} */
    this.counts = new Map();
    /** @type {Map<string, {instructions: number[], executed: number, idle: number}>} by place */
    this.generated = new Map();
    /** @type {Map<string, Line>} by place */
    this.conditionals = new Map();
    /** @type {Map<string, number>} by place */
    this.times = new Map();
    /** @type {Map<number, Access>} */
    this.accesses = new Map();
    this.file = -1;
    /** @type {string[]} */
    this.text = [];
    /** @type {Set<number>} */
    this.linkedInstructions = new Set();
    /** @type {Set<string>} */
    this.linkedPlaces = new Set();
    this.mostIdle = 1;
    this.mostWasted = 1;

    this.source = new List(
      "source",
      CODE_ROW_HEIGHT,
      (at) => this.sourceRow(at),
      (at) => {
        if (this.file >= 0) this.showPlace([this.file, at + 1]);
      },
    );
    this.code = new List(
      "code",
      CODE_ROW_HEIGHT,
      (at) => this.codeRow(at),
      (at) => {
        this.showInstruction(at);
      },
    );
    this.files = typedById("file", HTMLSelectElement);
    this.files.addEventListener("change", () => this.openFile(Number(this.files.value)));
  }

  /**
   * @param {Kernel} kernel
   * @param {View} view
   */
  show(kernel, view) {
    this.instructions = kernel.instructions;
    this.view = view;
    this.counts = new Map(view.counts.map((row) => [row[0], row]));
    this.conditionals = new Map(view.lines.map((line) => [String(line.place), line]));
    this.times = new Map(view.costs.lineTimes.map(([place, time]) => [String(place), time]));
    this.accesses = new Map(view.costs.accesses.map((access) => [access[0], access]));
    const isTimed = view.counts.some(([, , , , time]) => time !== null);
    document.body.classList.toggle("untimed", !isTimed);
    this.mostIdle = largest(view.counts.map(([, , idle]) => idle));
    this.mostWasted = largest(view.lines.map((line) => line.wasted));
    this.generated = new Map();
    kernel.instructions.forEach(([, , places], index) => {
      const [, executed, idle] = this.counts.get(index) ?? [index, 0, 0];
      for (const key of new Set(places.map(String))) {
        const sum = this.generated.get(key) ?? { instructions: [], executed: 0, idle: 0 };
        sum.instructions.push(index);
        sum.executed += executed;
        sum.idle += idle;
        this.generated.set(key, sum);
      }
    });

    const files = [
      ...new Set(kernel.instructions.flatMap(([, , all]) => all.map(([file]) => file))),
    ];
    this.files.replaceChildren(
      ...files.map((file) => new Option(PAGE.files[file].name, `${file}`)),
    );
    this.files.hidden = files.length === 0;
    const digits = grouped(largest(view.counts.map(([, executed]) => executed))).length;
    document.documentElement.style.setProperty("--digits", `${Math.max(6, digits)}ch`);
    this.link([], []);
    this.code.reset(kernel.instructions.length);
    this.openFile(files[0] ?? -1);
    if (view.lines.length > 0) this.showConditional(view.lines[0]);
    else this.showInstruction(view.counts[0]?.[0] ?? 0);
  }

  /** @param {number} file -1 for none */
  openFile(file) {
    this.file = file;
    this.files.value = `${file}`;
    const text = file < 0 ? null : PAGE.files[file].text;
    const lack =
      file < 0 ? "No line information: compile with -lineinfo." : "This file was not saved.";
    this.text = text?.replace(/\r?\n$/, "").split(/\r?\n/) ?? [lack];
    this.source.reset(this.text.length);
  }

  /**
   * @param {number[]} instructions
   * @param {Place[]} places
   */
  link(instructions, places) {
    this.linkedInstructions = new Set(instructions);
    this.linkedPlaces = new Set(places.map(String));
  }

  /** @param {Place | null | undefined} place */
  markSource(place) {
    if (place && place[0] !== this.file) this.openFile(place[0]);
    this.source.mark(place && place[1] <= this.text.length ? place[1] - 1 : -1);
  }

  /** @param {number} index -1 for none */
  markCode(index) {
    this.code.mark(index);
    byId("instruction").textContent = this.instructions[index] ? this.describe(index) : "";
  }

  /** @param {Place} place */
  showPlace(place) {
    const instructions = this.generated.get(String(place))?.instructions ?? [];
    this.link(instructions, [place]);
    this.markSource(place);
    this.markCode(instructions[0] ?? -1);
  }

  /** @param {number} index */
  showInstruction(index) {
    const places = this.instructions[index]?.[2] ?? [];
    this.link(this.generated.get(String(places[0]))?.instructions ?? [], places);
    this.markSource(places[0]);
    this.markCode(index);
  }

  /** @param {Subject} subject */
  showSubject({ place, instruction }) {
    if (!place) return this.showInstruction(instruction);
    this.showPlace(place);
    const time = (/** @type {number} */ index) => this.counts.get(index)?.[4] ?? 0;
    const [hottest] = [...this.linkedInstructions].sort((one, other) => time(other) - time(one));
    this.markCode(hottest ?? instruction);
  }

  /** @param {Line} line */
  showConditional(line) {
    this.link(line.instructions, line.place ? [line.place] : []);
    this.markSource(line.place);
    const branch = line.instructions.find((index) => this.counts.get(index)?.[3]?.[2]);
    this.markCode(branch ?? line.instructions[0] ?? -1);
  }

  /** @param {number} index */
  describe(index) {
    const where = this.instructions[index][2].map(placeName).join(", inlined at ");
    const [, executed, idle, outcomes] = this.counts.get(index) ?? [index, 0, 0, null];
    if (executed === 0) return `${where} Never ran.`;
    const lanes = ((this.view?.wave ?? 0) - idle / executed).toFixed(1);
    const [taken, notTaken, diverged] = outcomes?.map(grouped) ?? [];
    const flow = outcomes ? ` Taken ${taken}, not taken ${notTaken}, diverged ${diverged}.` : "";
    const issued = `Issued ${grouped(executed)}×, to ${lanes} working lanes.`;
    return `${where && `${where}.`} ${issued}${flow} ${this.accesses.get(index)?.[2] ?? ""}`;
  }

  /**
   * @param {number} executed
   * @param {number} idle
   */
  lanesMeter(executed, idle) {
    if (executed === 0 || !this.view) return make("span", "");
    const bar = meter(1 - idle / (executed * this.view.wave), "working");
    bar.title = `${(this.view.wave - idle / executed).toFixed(1)} of ${this.view.wave} lanes working`;
    return bar;
  }

  /** @param {number} index */
  sourceRow(index) {
    const key = String([this.file, index + 1]);
    const line = this.conditionals.get(key);
    const { executed, idle } = this.generated.get(key) ?? { executed: 0, idle: 0 };
    const row = make(
      "div",
      "source-row",
      make("span", "quiet", `${index + 1}`),
      make("span", "time", shareText(this.times.get(key))),
      make("span", "", line?.wasted && this.view ? shareOf(line.wasted, this.view) : ""),
      this.lanesMeter(executed, idle),
      make("span", "text", this.text[index], line ? fateTag(line) : ""),
    );
    row.classList.toggle("linked", this.linkedPlaces.has(key));
    row.classList.toggle("unused", executed === 0 && !line);
    row.style.setProperty("--heat", `${Math.sqrt((line?.wasted ?? 0) / this.mostWasted)}`);
    return row;
  }

  /** @param {number} index */
  codeRow(index) {
    const [offset, text] = this.instructions[index];
    const [, executed, idle, outcomes, time] = this.counts.get(index) ?? [index, 0, 0, null, null];
    const diverged = outcomes?.[2];
    const tags = faultTags(this.accesses.get(index)?.[1] ?? []);
    if (diverged) tags.push(tag(`diverged ${grouped(diverged)}`, true));
    const row = make(
      "div",
      "code-row",
      make("span", "quiet", hex(offset)),
      make("span", "time", shareText(time)),
      make("span", "", executed > 0 ? grouped(executed) : ""),
      this.lanesMeter(executed, idle),
      make("span", "text", text, ...tags),
    );
    row.classList.toggle("linked", this.linkedInstructions.has(index));
    row.classList.toggle("unused", executed === 0);
    row.style.setProperty("--heat", `${(0.6 * idle) / this.mostIdle}`);
    return row;
  }
}
