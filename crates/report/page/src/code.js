// Source beside machine code, linked both ways and shaded by waste.

/** A driver's listing has no source lines and no counts, so it stands apart. */
class MachineCode {
  constructor() {
    this.listing = new Listing("machine-code", null, () => {});
  }

  /** @param {Kernel} kernel */
  show({ machineCode }) {
    byId("machine-card").hidden = machineCode === null;
    byId("machine-title").textContent = machineCode?.title ?? "";
    byId("machine-resources").textContent = machineCode?.resources ?? "";
    this.listing.fill(machineCode, () => machineCode?.listing ?? []);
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
    /** @type {Map<string, string>} by place */
    this.times = new Map();
    /** @type {Map<number, Access>} */
    this.accesses = new Map();
    this.file = -1;
    /** @type {{source?: string, instruction?: number}} what was chosen here, and not by a line */
    this.choices = {};
    /** @type {Set<number>} */
    this.linkedInstructions = new Set();
    /** @type {Set<string>} */
    this.linkedPlaces = new Set();
    this.mostIdle = 1;
    this.mostWasted = 1;

    this.source = new Listing(
      "source",
      (at) => this.trimSource(at),
      (at) => this.showPlace([this.file, at + 1]),
    );
    this.code = new Listing(
      "code",
      (at) => this.trimCode(at),
      (at) => this.showInstruction(at),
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
    ].sort((one, other) => Number(PAGE.files[one].library) - Number(PAGE.files[other].library));
    this.files.replaceChildren(
      ...files.map((file) => new Option(PAGE.files[file].name, `${file}`)),
    );
    this.files.hidden = files.length === 0;
    const digits = grouped(largest(view.counts.map(([, executed]) => executed))).length;
    document.documentElement.style.setProperty("--digits", `${Math.max(6, digits)}ch`);
    this.link([], []);
    this.code.fill(kernel, () => kernel.instructions.map(([, text]) => text));
    this.openFile(files[0] ?? -1);
    this.showFirst(view);
    this.choices = {};
  }

  /**
   * The user's own code, even in a library's kernel.
   * @param {View} view
   */
  showFirst({ lines, costs, counts }) {
    const line = lines.find(({ place }) => isUsers(place));
    const hottest = costs.hottest.find(({ place }) => isUsers(place));
    const written = counts.find(([index]) => isUsers(this.instructions[index][2][0]));
    if (line) this.showConditional(line);
    else if (hottest) this.showSubject(hottest);
    else if (!written && lines.length > 0) this.showConditional(lines[0]);
    else this.showInstruction((written ?? counts[0])?.[0] ?? 0);
  }

  /** @param {URLSearchParams} choices */
  restore(choices) {
    const [file, line] = (choices.get("source") ?? "").split(".").map((at) => Number.parseInt(at));
    if (PAGE.files[file] && line > 0) this.showPlace([file, line]);
    const instruction = indexIn(choices, "instruction", this.instructions.length);
    if (instruction === null) return;
    if (this.choices.source) this.markCode((this.choices.instruction = instruction));
    else this.showInstruction(instruction);
  }

  /** Moves the keyboard's focus to the source or, without any, to the machine code. */
  reveal() {
    const { box } = this.source.chosen < 0 ? this.code : this.source;
    box.closest("section")?.scrollIntoView({ block: "nearest" });
    box.focus({ preventScroll: true });
  }

  /**
   * @param {number} index -1 for none
   * @param {number} [line]
   */
  openFile(index, line) {
    const file = PAGE.files[index];
    this.file = index;
    this.files.value = `${index}`;
    this.source.fill(file, () => file?.text?.replace(/\r?\n$/, "").split(/\r?\n/) ?? []);
    this.source.box.hidden = this.source.length === 0;
    const place = `${line ? `Line ${line} of ` : ""}${file?.path}`;
    let lack = "No line information: compile with -lineinfo.";
    if (file?.library) lack = `${place}. The text of a library's header is not saved.`;
    else if (file) lack = `${place}. This file could not be read when the code ran.`;
    byId("no-source").textContent = this.source.length === 0 ? lack : "";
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
    if (place && (place[0] !== this.file || this.source.length === 0)) this.openFile(...place);
    this.source.mark(place && place[1] <= this.source.length ? place[1] - 1 : -1);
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
    this.choices = { source: place.join(".") };
  }

  /** @param {number} index */
  showInstruction(index) {
    const places = this.instructions[index]?.[2] ?? [];
    this.link(this.generated.get(String(places[0]))?.instructions ?? [], places);
    this.markSource(places[0]);
    this.markCode(index);
    this.choices = { instruction: index };
  }

  /** @param {Subject} subject */
  showSubject({ place, instruction }) {
    if (!place) return this.showInstruction(instruction);
    this.showPlace(place);
    const time = (/** @type {number} */ index) => this.counts.get(index)?.[4] ?? 0;
    const [hottest] = [...this.linkedInstructions].sort((one, other) => time(other) - time(one));
    this.markCode((this.choices.instruction = hottest ?? instruction));
  }

  /** @param {Line} line */
  showConditional(line) {
    this.link(line.instructions, line.place ? [line.place] : []);
    this.markSource(line.place);
    this.markCode(line.costliest ?? -1);
    this.choices = {};
  }

  /** @param {number} index */
  describe(index) {
    const where = this.instructions[index][2].map(placeName).join(", inlined at ");
    const [, executed, idle, outcomes] = this.counts.get(index) ?? [index, 0, 0, null];
    if (executed === 0) return `${where} Never ran.`;
    const lanes = fixed((this.view?.wave ?? 0) - idle / executed, 1);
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
    if (executed === 0 || !this.view) return make("span", "lanes");
    const bar = meter(1 - idle / (executed * this.view.wave), "working");
    bar.classList.add("lanes");
    bar.title = `${fixed(this.view.wave - idle / executed, 1)} of ${this.view.wave} lanes working`;
    return bar;
  }

  /**
   * @param {number} index
   * @returns {Trimmings}
   */
  trimSource(index) {
    const key = String([this.file, index + 1]);
    const line = this.conditionals.get(key);
    const { executed, idle } = this.generated.get(key) ?? { executed: 0, idle: 0 };
    return {
      gutter: [
        make("span", "quiet", `${index + 1}`),
        make("span", "time", this.times.get(key) ?? ""),
        make("span", "", line?.wasted && this.view ? shareOf(line.wasted, this.view) : ""),
        this.lanesMeter(executed, idle),
      ],
      tags: line ? [fateTag(line)] : [],
      isLinked: this.linkedPlaces.has(key),
      isUnused: executed === 0 && !line,
      heat: Math.sqrt((line?.wasted ?? 0) / this.mostWasted),
    };
  }

  /**
   * @param {number} index
   * @returns {Trimmings}
   */
  trimCode(index) {
    const [, executed, idle, outcomes, time] = this.counts.get(index) ?? [index, 0, 0, null, null];
    const diverged = outcomes?.[2];
    const tags = faultTags(this.accesses.get(index)?.[1] ?? []);
    if (diverged) tags.push(tag(`diverged ${grouped(diverged)}`, true));
    return {
      gutter: [
        make("span", "quiet", hex(this.instructions[index][0])),
        make("span", "time", time ? percent(100 * time) : ""),
        make("span", "", executed > 0 ? grouped(executed) : ""),
        this.lanesMeter(executed, idle),
      ],
      tags,
      isLinked: this.linkedInstructions.has(index),
      isUnused: executed === 0,
      heat: (0.6 * idle) / this.mostIdle,
    };
  }
}
