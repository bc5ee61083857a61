// One warp's lanes, top to bottom, over the instructions that it issued, left to right.

const PLOT = { left: 24, top: 34, height: 192, bottom: 18 };
/** More issues than this would blur into one another, so a long trace opens zoomed in. */
const FIRST_SPAN = 2000;
const LEAST_SPAN = 16;
/** @type {Record<string, string>} */
const EVENT_MARKS = { splits: "▼", rejoins: "◆", "lanes exit": "✕" };

/**
 * @typedef {object} Stroke
 * @property {number} start instructions issued before it
 * @property {number} first
 * @property {number} length
 * @property {bigint} active
 * @property {bigint} working
 * @property {string | null} event
 */

class Timeline {
  /**
   * @param {(instruction: number) => void} onChoice
   * @param {(trace: number) => void} onTrace called when the user chooses one from the menu
   */
  constructor(onChoice, onTrace) {
    this.onChoice = onChoice;
    this.canvas = typedById("timeline", HTMLCanvasElement);
    this.pan = typedById("pan", HTMLInputElement);
    this.menu = typedById("trace", HTMLSelectElement);
    /** @type {Kernel["instructions"]} */
    this.instructions = [];
    /** @type {Trace[]} */
    this.traces = [];
    /** @type {Stroke[]} */
    this.strokes = [];
    this.wave = 32;
    /** The instructions that the warp issued before its trace starts. */
    this.skipped = 0;
    this.total = 0;
    this.start = 0;
    this.span = 1;
    this.cursor = -1;

    this.menu.addEventListener("change", () => onTrace(this.menu.selectedIndex));
    this.pan.addEventListener("input", () => this.frame(this.pan.valueAsNumber, this.span));
    byId("zoom-in").addEventListener("click", () => this.zoom(0.5));
    byId("zoom-out").addEventListener("click", () => this.zoom(2));
    this.canvas.addEventListener("mousemove", (event) => this.describe(this.timeAt(event.offsetX)));
    this.canvas.addEventListener("mouseleave", () => this.describe(this.cursor));
    this.canvas.addEventListener("click", (event) => this.moveTo(this.timeAt(event.offsetX)));
    onKeys(this.canvas, {
      ArrowRight: () => this.moveTo(this.cursor + 1),
      ArrowLeft: () => this.moveTo(this.cursor - 1),
      ArrowDown: () => this.moveTo(this.events().find((at) => at > this.cursor) ?? this.total),
      ArrowUp: () => this.moveTo(this.events().findLast((at) => at < this.cursor) ?? 0),
      Home: () => this.moveTo(0),
      End: () => this.moveTo(this.total),
      "+": () => this.zoom(0.5),
      "-": () => this.zoom(2),
    });
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  /**
   * Offers a launch's traces.
   * @param {Kernel} kernel
   * @param {View} view
   */
  show(kernel, { wave, samples, label }) {
    this.instructions = kernel.instructions;
    this.wave = wave;
    this.traces = samples?.traces ?? [];
    const options = this.traces.map(({ number, idle, strokes, skipped }) => {
      const slots = wave * strokes.reduce((sum, [, length]) => sum + length, 0);
      const start = skipped > 0 ? `, after ${grouped(skipped)}` : "";
      const share = percent((100 * idle) / slots);
      return new Option(`${label}, ${WARP} ${number}${start}: ${share} idle`);
    });
    this.menu.replaceChildren(...options);
  }

  /**
   * Draws no trace.
   * @param {string} reason
   */
  close(reason) {
    this.menu.selectedIndex = -1;
    this.strokes = [];
    byId("no-trace").textContent = reason;
    byId("timeline-card").classList.add("closed");
  }

  /**
   * @param {number} index
   * @param {number} [stroke] one to bring into sight
   */
  open(index, stroke = 0) {
    const trace = this.traces[index];
    this.menu.selectedIndex = index;
    this.skipped = trace.skipped;
    byId("no-trace").textContent = "";
    byId("timeline-card").classList.remove("closed");
    this.total = 0;
    this.strokes = trace.strokes.map(([first, length, active, working, event]) => {
      const start = this.total;
      this.total += length;
      return { start, first, length, active: BigInt(active), working: BigInt(working), event };
    });
    this.cursor = -1;
    const { start, length } = this.strokes[stroke];
    this.frame(stroke > 0 ? start + length - FIRST_SPAN / 4 : 0, FIRST_SPAN);
    this.describe(-1);
  }

  /**
   * @param {number} start
   * @param {number} span
   */
  frame(start, span) {
    this.span = Math.min(this.total, Math.max(LEAST_SPAN, Math.round(span)));
    this.start = clamp(Math.round(start), 0, this.total - this.span);
    this.pan.max = `${this.total - this.span}`;
    this.pan.value = `${this.start}`;
    this.pan.hidden = this.span === this.total;
    this.draw();
  }

  /** @param {number} factor */
  zoom(factor) {
    const centre = this.cursor < 0 ? this.start : this.cursor;
    this.frame(centre - (centre - this.start) * factor, this.span * factor);
  }

  /** The times at which the active lanes change. */
  events() {
    return this.strokes.filter(({ event }) => event).map(({ start, length }) => start + length - 1);
  }

  /** @param {number} time */
  moveTo(time) {
    this.cursor = clamp(time, 0, this.total - 1);
    this.frame(clamp(this.start, this.cursor + 1 - this.span, this.cursor), this.span);
    this.describe(this.cursor);
    const stroke = this.strokeAt(this.cursor);
    if (stroke) this.onChoice(stroke.first + this.cursor - stroke.start);
  }

  /** @param {number} time */
  strokeAt(time) {
    return this.strokes.find(({ start, length }) => start <= time && time < start + length);
  }

  /** @param {number} x */
  timeAt(x) {
    const share = (x - PLOT.left) / (this.canvas.clientWidth - PLOT.left);
    return this.start + clamp(Math.floor(share * this.span), 0, this.span - 1);
  }

  /** @param {number} time */
  xAt(time) {
    const share = clamp((time - this.start) / this.span, 0, 1);
    return Math.round(PLOT.left + share * (this.canvas.clientWidth - PLOT.left));
  }

  /** @param {number} time */
  describe(time) {
    const stroke = this.strokeAt(time);
    if (!stroke) {
      const isPart = this.skipped > 0 || this.traces[this.menu.selectedIndex]?.truncated;
      const [first, last] = [this.skipped + 1, this.skipped + this.total].map(grouped);
      const extent = isPart ? `Only instructions ${first} to ${last}` : `${last} instructions`;
      byId("moment").textContent =
        `${extent}. Click one to find it in the code; ` +
        "← → step, and ↑ ↓ go to where the lanes change.";
      return;
    }
    const [offset, text, places] = this.instructions[stroke.first + time - stroke.start];
    const working = stroke.working.toString(2).replaceAll("0", "").length;
    const event = stroke.event && time === stroke.start + stroke.length - 1;
    byId("moment").replaceChildren(
      `Instruction ${grouped(this.skipped + time + 1)}, ${places[0] ? placeName(places[0]) : hex(offset)}: `,
      make("code", "", text),
      ` with ${working} of ${this.wave} lanes working${event ? `; next: ${stroke.event}` : ""}`,
    );
  }

  draw() {
    if (this.strokes.length === 0 || this.canvas.clientWidth === 0) return;
    const context = freshContext(this.canvas, PLOT.top + PLOT.height + PLOT.bottom);
    const end = this.start + this.span;
    const shown = this.strokes.filter(
      ({ start, length }) => start + length > this.start && start < end,
    );
    this.drawLanes(context, shown);
    this.drawLines(context, shown);
    this.drawAxes(context);
    context.textAlign = "center";
    context.fillStyle = colour("text");
    let free = 0;
    for (const { start, length, event } of shown) {
      const x = this.xAt(start + length);
      if (!event || !EVENT_MARKS[event] || x < free || start + length > end) continue;
      context.fillText(EVENT_MARKS[event], x, PLOT.top - 3);
      free = x + 10;
    }
    if (this.cursor >= this.start && this.cursor < end) {
      const x = this.xAt(this.cursor);
      context.strokeStyle = colour("text");
      context.lineWidth = 2;
      context.strokeRect(
        x,
        PLOT.top - 1,
        Math.max(2, this.xAt(this.cursor + 1) - x),
        PLOT.height + 1,
      );
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Stroke[]} shown
   */
  drawLanes(context, shown) {
    const pitch = PLOT.height / this.wave;
    const [inactive, off, working] = ["inactive", "wasted", "working"].map(colour);
    for (let lane = 0; lane < this.wave; lane++) {
      const [y, bit] = [PLOT.top + lane * pitch, 1n << BigInt(lane)];
      context.fillStyle = inactive;
      context.fillRect(PLOT.left, y, this.canvas.clientWidth, pitch - 1);
      for (const stroke of shown) {
        if (!(stroke.active & bit)) continue;
        const x = this.xAt(stroke.start);
        const width = Math.max(1, this.xAt(stroke.start + stroke.length) - x);
        // A lane that is predicated off is thinner, for those who cannot tell the colours apart.
        const inset = stroke.working & bit ? 0 : Math.floor(pitch / 3) - 0.5;
        context.fillStyle = inset ? off : working;
        context.fillRect(x, y + inset, width, pitch - 1 - 2 * inset);
      }
    }
  }

  /**
   * Names the source lines above the stretches that are wide enough.
   * @param {CanvasRenderingContext2D} context
   * @param {Stroke[]} shown
   */
  drawLines(context, shown) {
    /** @type {{line: number | undefined, start: number, end: number}[]} */
    const runs = [];
    for (const { start, first, length } of shown) {
      for (let step = 0; step < length; step++) {
        const place = this.instructions[first + step][2].at(-1);
        const line = isUsers(place) ? place?.[1] : undefined;
        const last = runs.at(-1);
        if (last && last.line === line) last.end++;
        else runs.push({ line, start: start + step, end: start + step + 1 });
      }
    }
    context.textAlign = "center";
    for (const { line, start, end } of runs) {
      const [left, right] = [this.xAt(start), this.xAt(end)];
      const fits = (/** @type {string} */ text) =>
        context.measureText(text).width + 6 < right - left;
      const label = line && right - left > 12 && [`line ${line}`, `${line}`].find(fits);
      if (!label) continue;
      context.fillStyle = colour("inactive");
      context.fillRect(left + 1, 0, right - left - 2, 17);
      context.fillStyle = colour("text");
      context.fillText(label, (left + right) / 2, 12.5);
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawAxes(context) {
    const [right, base] = [this.canvas.clientWidth, PLOT.top + PLOT.height + 13];
    context.fillStyle = colour("quiet");
    context.textAlign = "right";
    for (let lane = 0; lane < this.wave; lane += this.wave / 4) {
      context.fillText(`${lane}`, PLOT.left - 5, PLOT.top + (lane * PLOT.height) / this.wave + 7);
    }
    context.fillText(grouped(this.skipped + this.start + this.span), right, base);
    context.textAlign = "center";
    context.fillText("instructions issued →", (PLOT.left + right) / 2, base);
    context.textAlign = "left";
    context.fillText("lane", 0, PLOT.top - 6);
    context.fillText(grouped(this.skipped + this.start), PLOT.left, base);
  }
}
