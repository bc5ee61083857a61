// Which launch's map and which warp's trace are shown. Each picture is labelled with its launch,
// and where none was recorded the page says so.

class Pictures {
  /**
   * @param {(instruction: number) => void} onInstruction
   * @param {(view: View) => void} onOtherWidth called before a cell of its map is chosen
   */
  constructor(onInstruction, onOtherWidth) {
    this.onOtherWidth = onOtherWidth;
    this.timeline = new Timeline(onInstruction, (trace) => this.chooseTrace(trace));
    /** @type {GridMap[]} */
    this.maps = [];
    /** @type {View | null} the launch that is pictured */
    this.shown = null;
    /** @type {Line | null} */
    this.line = null;
    /** @type {{cell?: number, trace?: number}} what the user chose here */
    this.choices = {};
    byId("overlay").addEventListener("change", () => this.redraw());
  }

  /**
   * @param {Kernel} kernel
   * @param {View} view
   * @param {Line | null} line
   */
  show(kernel, view, line) {
    const shown = picturedView(kernel, view, line);
    this.line = line;
    this.choices = {};
    byId("pictures-note").textContent = pictureNote(kernel, view, shown, line);
    byId("pictures").hidden = shown === null;
    byId("timeline-card").hidden = !shown?.samples?.traces.length && !shown?.samples?.map;
    if (shown && shown !== this.shown) {
      this.timeline.show(kernel, shown);
      this.showMaps(kernel, shown);
    }
    this.shown = shown;
    if (!shown) return;
    byId("cell").textContent = "";
    for (const map of this.maps) {
      map.cursor = -1;
      map.light(line);
    }
    this.showLegend();
    this.showFirstTrace(shown);
  }

  /**
   * @param {Kernel} kernel
   * @param {View} shown
   */
  showMaps({ views }, shown) {
    // A shader's two wave widths stand side by side, over one picture.
    const widths = [shown, ...views.filter(({ wave }) => wave !== shown.wave)];
    const png = widths.find(({ samples }) => samples?.picture)?.samples?.picture;
    const picture = png
      ? Object.assign(new Image(), { src: `data:image/png;base64,${png}` })
      : null;
    const focused = this.maps.findIndex(({ canvas }) => canvas === document.activeElement);
    for (const { observer } of this.maps) observer.disconnect();
    this.maps = widths
      .sort((one, other) => one.wave - other.wave)
      .flatMap((view) => {
        if (!view.samples || !(view.samples.map || picture)) return [];
        const choose = (/** @type {number} */ cell) => {
          if (view !== this.shown) this.onOtherWidth(view);
          this.chooseCell(cell);
        };
        return [new GridMap(view, view.samples, picture, choose)];
      });
    byId("maps").replaceChildren(...this.maps.map(({ element }) => element));
    this.maps[focused]?.canvas.focus({ preventScroll: true });
    byId("map-card").hidden = this.maps.length === 0;
    byId("map-title").textContent = picture ? "The picture, wave by wave" : "The grid";
    byId("overlay-label").hidden = !picture;
  }

  showLegend() {
    const { line, maps } = this;
    const overPicture = maps.some(({ picture }) => picture);
    const lit = [make("i", "lit"), line ? `split at ${line.label}` : "brighter: more idle"];
    const entries = [line || overPicture ? lit : ["idle 0", make("i", "ramp"), "100%"]];
    if (!overPicture) entries.push([line ? "● split" : "● diverged"], ["□ traced"]);
    if (maps.some((map) => map.map.idle.some((_, cell) => map.isUnknown(cell)))) {
      entries.push([make("i", "unrecorded"), "not recorded"]);
    }
    byId("map-legend").replaceChildren(...entries.map((entry) => make("span", "", ...entry)));
  }

  /**
   * The trace that loses most to the chosen line or, with none chosen, the most idle.
   * @param {View} shown
   */
  showFirstTrace(shown) {
    const traces = shown.samples?.traces ?? [];
    const best = picturesOf(shown, this.line)?.trace;
    if (best) return this.timeline.open(...best);
    if (this.line) return this.timeline.close(whyNoTrace(this.line, counterpart(shown, this.line)));
    const most = largest(traces.map(({ idle }) => idle));
    if (traces.length === 0) this.timeline.close(`No ${WARP} of this launch was traced.`);
    else
      this.timeline.open(
        Math.max(
          0,
          traces.findIndex(({ idle }) => idle === most),
        ),
      );
  }

  /** The map of the launch whose traces are offered. */
  map() {
    return this.maps.find(({ view }) => view === this.shown);
  }

  /** @param {number} trace */
  chooseTrace(trace) {
    this.choices = { trace };
    this.timeline.open(trace);
    this.map()?.point(this.timeline.traces[trace].cell ?? -1);
  }

  /** @param {number} cell */
  chooseCell(cell) {
    const [map, { shown }] = [this.map(), this];
    if (!map || !shown) return;
    this.choices = { cell };
    for (const each of this.maps) each.point(each === map ? cell : -1);
    const best = picturesOf(shown, this.line)?.trace;
    const first = this.timeline.traces.findIndex((trace) => trace.cell === cell);
    if (best && this.timeline.traces[best[0]].cell === cell) this.timeline.open(...best);
    else if (first >= 0) this.timeline.open(first);
    else
      this.timeline.close(
        `There is no trace of ${map.nameOf(cell)}. The menu has those that were traced.`,
      );
  }

  /** @param {URLSearchParams} choices */
  restore(choices) {
    const cell = indexIn(choices, "cell", this.map()?.map.idle.length ?? 0);
    const trace = indexIn(choices, "trace", this.shown?.samples?.traces.length ?? 0);
    if (cell !== null) this.chooseCell(cell);
    else if (trace !== null) this.chooseTrace(trace);
  }

  redraw() {
    this.timeline.draw();
    for (const map of this.maps) map.draw();
  }
}

/**
 * A launch shows only its own pictures. A sum borrows those of the launch that wastes most, on the
 * chosen line if there is one.
 * @param {Kernel} kernel
 * @param {View} view
 * @param {Line | null} line
 */
function picturedView({ views }, view, line) {
  if (view.launch !== null) return view.samples ? view : null;
  const rank = (/** @type {View} */ each) => {
    const here = counterpart(each, line);
    const cells = picturesOf(each, line)?.cells.length ?? 0;
    return [Math.sign(cells), here?.wasted ?? 0, cells, each.idle];
  };
  const ranked = views.filter(({ samples }) => samples).map((each) => ({ each, rank: rank(each) }));
  ranked.sort((one, other) => other.rank.map((part, at) => part - one.rank[at]).find(Boolean) ?? 0);
  return ranked[0]?.each ?? null;
}

/**
 * @param {Kernel} kernel
 * @param {View} view
 * @param {View | null} shown
 * @param {Line | null} line
 */
function pictureNote({ views }, view, shown, line) {
  const pictured = views.filter(({ samples }) => samples).map(({ launch }) => launch);
  if (pictured.length === 0) {
    return "There is no trace or map: a real GPU, --counts-only and a launch that faults give counts alone.";
  }
  if (!shown)
    return `${view.label} has no trace or map. These launches do: ${pictured.join(", ")}.`;
  if (shown === view) return "";
  const isMissed = line && line.wasted > 0 && !counterpart(shown, line)?.wasted;
  return isMissed
    ? `No launch in which ${line.label} idles lanes has pictures. These are of launch ${shown.launch}.`
    : `The pictures are of launch ${shown.launch} alone.`;
}

/**
 * @param {Line} line
 * @param {Line | null} here the same in the launch that is pictured
 */
function whyNoTrace({ label }, here) {
  const others = "The menu has the traces.";
  if (here?.fate.startsWith("select")) return `A select leaves no mark in a trace. ${others}`;
  return `No traced ${WARP} splits at ${label}. ${others}`;
}
