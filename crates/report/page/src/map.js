// The map of a launch's grid, or a shader's picture, showing which warps diverge.

/** Smaller cells have no room for a mark. */
const MARKED_CELL = 7;

class GridMap {
  /**
   * @param {View} view
   * @param {Samples} samples
   * @param {HTMLImageElement | null} picture
   * @param {(cell: number) => void} onChoice
   */
  constructor(view, samples, picture, onChoice) {
    this.view = view;
    this.samples = samples;
    this.map = samples.map ?? { warpsPerCell: 1, tile: null, idle: [], diverged: [] };
    this.picture = picture;
    this.onChoice = onChoice;
    /** @type {Set<number> | null} the cells that split on the chosen conditional */
    this.lit = null;
    /** False if the chosen conditional may have split in other cells too. */
    this.isComplete = true;
    this.cursor = -1;
    this.canvas = make("canvas", "");
    this.caption = make("figcaption", "");
    this.element = make("figure", "", this.caption, this.canvas);

    const { canvas } = this;
    canvas.tabIndex = 0;
    canvas.role = "application";
    canvas.ariaLabel = `Map of ${WARP}s, ${view.label}. Arrow keys move between them.`;
    canvas.setAttribute("aria-describedby", "cell");
    canvas.addEventListener("mousemove", (event) =>
      this.describe(this.cellAt(event.offsetX, event.offsetY)),
    );
    canvas.addEventListener("click", (event) =>
      this.moveTo(this.cellAt(event.offsetX, event.offsetY)),
    );
    onKeys(canvas, {
      ArrowRight: () => this.moveTo(this.cursor + 1),
      ArrowLeft: () => this.moveTo(this.cursor - 1),
      ArrowDown: () => this.moveVertically(1),
      ArrowUp: () => this.moveVertically(-1),
    });
    this.observer = new ResizeObserver(() => this.draw());
    this.observer.observe(canvas);
    picture?.addEventListener("load", () => this.draw());
  }

  /** @param {Line | null} line as it is in any of the kernel's views */
  light(line) {
    const here = counterpart(this.view, line);
    const pictures = picturesOf(this.view, line);
    this.lit = line && new Set(pictures?.cells);
    this.isComplete = pictures?.isComplete ?? true;
    const cost = shareOf(line ? (here?.wasted ?? 0) : this.view.idle, this.view);
    this.caption.replaceChildren(
      make("strong", "", `${this.view.label}: `),
      this.map.idle.length > 0 ? `${this.tally(line)}; ` : "",
      `${cost} idle`,
    );
    this.draw();
  }

  /** @param {Line | null} line */
  tally(line) {
    const { idle, diverged } = this.map;
    const count = this.lit?.size ?? diverged.filter((times) => times > 0).length;
    if (line && count === 0 && !this.isComplete) {
      return `where ${WARP}s split at ${line.label} was not recorded`;
    }
    const ran = idle.filter((share) => share !== null).length;
    const whole = `${grouped(ran)} ${this.unit()}${ran < idle.length ? " that ran" : ""}`;
    const verb = line ? `split at ${line.label}` : "diverge";
    return `${this.isComplete ? "" : "at least "}${grouped(count)} of ${whole} ${verb}`;
  }

  /** What the cells are, in the plural. */
  unit() {
    const { warpsPerCell, tile } = this.map;
    const blocks = this.samples.pixels ? "waves" : `${BLOCK}s`;
    if (tile) return tile[0] * tile[1] === 1 ? blocks : `tiles of ${tile.join("x")} ${blocks}`;
    return warpsPerCell === 1 ? `${WARP}s` : `groups of ${grouped(warpsPerCell)} ${WARP}s`;
  }

  layout() {
    return layoutOf(this.samples, this.map, this.canvas.clientWidth);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  cellAt(x, y) {
    const { place } = this.layout();
    // Of two cells that touch, the later one owns the edge.
    return this.map.idle.findLastIndex((_, cell) => {
      const [left, top, width, height] = place(cell);
      return x >= left && x < left + width + 1 && y >= top && y < top + height + 1;
    });
  }

  /** @param {1 | -1} direction */
  moveVertically(direction) {
    const [x, y, width, height] = this.layout().place(Math.max(0, this.cursor));
    // The longer step crosses the gap between blocks.
    const cells = [1, 1.6].map((step) =>
      this.cellAt(x + width / 2, y + height / 2 + direction * step * height),
    );
    this.moveTo(
      this.cursor < 0 ? 0 : (cells.find((cell) => cell >= 0 && cell !== this.cursor) ?? -1),
    );
  }

  /** @param {number} cell */
  moveTo(cell) {
    if (cell >= 0 && cell < this.map.idle.length) this.onChoice(cell);
  }

  /** @param {number} cell -1 for none */
  point(cell) {
    this.cursor = cell;
    this.draw();
    this.describe(cell);
  }

  /** @param {number} cell */
  nameOf(cell) {
    const { warpsPerCell, tile } = this.map;
    const { grid, warpsPerBlock, pixels } = this.samples;
    const first = cell * warpsPerCell;
    const block = Math.floor(first / warpsPerBlock);
    const across = tile ? Math.ceil(grid[0] / tile[0]) : grid[0];
    const [x, y, ...z] = tile
      ? [(cell % across) * tile[0], Math.floor(cell / across) * tile[1]]
      : [
          block % across,
          Math.floor(block / across) % grid[1],
          Math.floor(block / across / grid[1]),
        ];
    const place = pixels
      ? `pixel (${x * pixels.tile[0]}, ${y * pixels.tile[1]})`
      : `${BLOCK} (${[x, y, ...z].join(", ")})`;
    if (tile) {
      const layers = grid[2] > 1 ? `, through ${grid[2]} layers` : "";
      return `${tile[0] * tile[1] === 1 ? "" : "the tile from "}${place}${layers}`;
    }
    const which =
      warpsPerCell === 1 ? `${WARP} ${first}` : `${warpsPerCell} ${WARP}s from ${first}`;
    return `${which}, ${pixels ? "at" : "in"} ${place}`;
  }

  /** @param {number} cell */
  describe(cell) {
    if (cell < 0) return;
    const [idle, diverged] = [this.map.idle[cell], grouped(this.map.diverged[cell])];
    const isTraced = this.samples.traces.some((trace) => trace.cell === cell);
    const figures =
      idle === null
        ? "the run ended before it ran"
        : `${percent(idle / 10)} idle, diverged ${diverged}×${isTraced ? "; traced" : ""}`;
    byId("cell").textContent = `${this.nameOf(cell)}: ${figures}`;
  }

  /**
   * Whether nothing is known of what the map would show there.
   * @param {number} cell
   */
  isUnknown(cell) {
    return this.map.idle[cell] === null || (!this.isComplete && !this.lit?.has(cell));
  }

  draw() {
    if (this.canvas.clientWidth === 0) return;
    const layout = this.layout();
    const context = freshContext(this.canvas, layout.height);
    const drawn = this.picture?.complete && this.picture.naturalWidth > 0;
    if (this.picture && drawn) {
      context.imageSmoothingEnabled = layout.width < 2 * this.picture.naturalWidth;
      context.drawImage(this.picture, 0, 0, layout.width, layout.height);
    }
    if (!drawn) this.drawCells(context, layout);
    else if (typedById("overlay", HTMLInputElement).checked) this.drawOverlay(context, layout);
    context.strokeStyle = drawn ? "#fff" : colour("text");
    const outline = (/** @type {number} */ cell, /** @type {number} */ weight) => {
      const [x, y, width, height] = layout.place(cell);
      context.lineWidth = weight;
      context.strokeRect(x + weight / 2, y + weight / 2, width - weight, height - weight);
    };
    context.fillStyle = hatching(context);
    for (const cell of this.map.idle.keys()) {
      if (this.isUnknown(cell)) context.fillRect(...layout.place(cell));
    }
    for (const { cell } of drawn ? [] : this.samples.traces) outline(cell ?? 0, 1.5);
    if (this.cursor >= 0) outline(this.cursor, 3);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Layout} layout
   */
  drawCells(context, { place }) {
    const [cold, warm, hot, card, text] = ["cold", "wasted", "hot", "card", "text"].map(colour);
    // Cells differ by a pixel, and marks on only some would seem to mean something.
    const hasRoom = Math.min(...place(0).slice(2)) >= MARKED_CELL;
    this.map.idle.forEach((thousandths, cell) => {
      const box = place(cell);
      const heat = this.lit ? Number(this.lit.has(cell)) : (thousandths ?? 0) / 500;
      context.fillStyle = heat > 1 ? warm : cold;
      context.fillRect(...box);
      context.globalAlpha = heat > 1 ? heat - 1 : heat;
      context.fillStyle = heat > 1 ? hot : warm;
      context.fillRect(...box);
      context.globalAlpha = 1;
      const [x, y, width, height] = box;
      const side = Math.min(width, height);
      if (hasRoom && (this.lit ? heat : this.map.diverged[cell]) > 0) {
        context.beginPath();
        context.arc(x + width / 2, y + height / 2, Math.min(3.5, side / 5), 0, 2 * Math.PI);
        [context.fillStyle, context.strokeStyle] = [text, card];
        context.lineWidth = side / 8;
        context.stroke();
        context.fill();
      }
    });
  }

  /**
   * Dims the picture, and lights the waves that split or, with nothing chosen, that idle.
   * @param {CanvasRenderingContext2D} context
   * @param {Layout} layout
   */
  drawOverlay(context, { width, height, place }) {
    if (this.map.idle.length === 0) return;
    context.fillStyle = "rgb(0 0 0 / 55%)";
    context.fillRect(0, 0, width, height);
    context.fillStyle = "#ffb340";
    this.map.idle.forEach((thousandths, cell) => {
      context.globalAlpha = this.lit
        ? 0.8 * Number(this.lit.has(cell))
        : Math.min(1, (thousandths ?? 0) / 750);
      context.fillRect(...place(cell));
    });
    context.globalAlpha = 1;
  }
}

/**
 * Grey stripes, for what was not recorded.
 * @param {CanvasRenderingContext2D} context
 */
function hatching(context) {
  const swatch = Object.assign(make("canvas", ""), { width: 6, height: 6 });
  const brush = swatch.getContext("2d") ?? context;
  brush.fillStyle = colour("card");
  brush.fillRect(0, 0, 6, 6);
  brush.fillStyle = colour("quiet");
  for (let step = 0; step < 6; step++) brush.fillRect(step, 5 - step, 1, 1);
  return context.createPattern(swatch, "repeat") ?? colour("quiet");
}
