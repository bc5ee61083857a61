// The map of a launch's grid, or a shader's picture, showing which warps diverge.

const MAP_HEIGHT = 230;
const PICTURE_HEIGHT = 460;
const LARGEST_CELL = 30;
/** Smaller cells have no room for a mark. */
const MARKED_CELL = 7;

/**
 * @typedef {object} Layout
 * @property {number} width
 * @property {number} height
 * @property {(cell: number) => [x: number, y: number, width: number, height: number]} place
 */

/**
 * Each wave lies on the pixels that it shaded.
 * @param {NonNullable<Samples["pixels"]>} pixels
 * @param {number} wavesPerCell
 * @param {number} room
 * @returns {Layout}
 */
function tileLayout({ size, tile, upward }, wavesPerCell, room) {
  const scale = Math.min(room / size[0], PICTURE_HEIGHT / size[1]);
  const across = Math.ceil(size[0] / tile[0]);
  const [width, height] = size.map((side) => Math.round(side * scale));
  const edge = (/** @type {number} */ axis, /** @type {number} */ at) =>
    Math.round(Math.min(size[axis], at * tile[axis]) * scale);
  return {
    width,
    height,
    place(cell) {
      const [column, row] = [
        (cell * wavesPerCell) % across,
        Math.floor((cell * wavesPerCell) / across),
      ];
      const [left, near, far] = [edge(0, column), edge(1, row), edge(1, row + 1)];
      return [
        left,
        upward ? height - far : near,
        edge(0, column + wavesPerCell) - left,
        far - near,
      ];
    },
  };
}

/**
 * A block's warps sit together, and blocks as in the grid if it has rows.
 * @param {Samples} samples
 * @param {CellMap} map
 * @param {number} room
 * @returns {Layout}
 */
function blockLayout({ grid, warpsPerBlock }, map, room) {
  const perBlock = map.warpsPerCell === 1 ? warpsPerBlock : 1;
  const blocks = Math.ceil(map.idle.length / perBlock);
  const columns = 2 ** Math.ceil(Math.log2(perBlock) / 2);
  const gap = perBlock > 1 ? 0.35 : 0;
  const [wide, high] = [Math.min(columns, perBlock) + gap, Math.ceil(perBlock / columns) + gap];
  const squarest = Math.round(Math.sqrt((blocks * high * room) / (wide * MAP_HEIGHT)));
  const inRows = grid[1] > 1 && grid[0] > 1 && map.warpsPerCell === 1;
  const across = inRows ? grid[0] : clamp(squarest, 1, blocks);
  const down = Math.ceil(blocks / across);
  const side = Math.min(LARGEST_CELL, room / (across * wide), MAP_HEIGHT / (down * high));
  const inner = side >= 4 ? side - 1 : side;
  return {
    width: across * wide * side,
    height: Math.ceil(down * high * side),
    place(cell) {
      const [block, warp] = [Math.floor(cell / perBlock), cell % perBlock];
      const x = (block % across) * wide + (warp % columns);
      const y = Math.floor(block / across) * high + Math.floor(warp / columns);
      return [x * side, y * side, inner, inner];
    },
  };
}

class GridMap {
  /**
   * @param {View} view
   * @param {Samples} samples
   * @param {HTMLImageElement | null} picture
   * @param {(warp: number) => void} onChoice called with a traced warp
   */
  constructor(view, samples, picture, onChoice) {
    this.view = view;
    this.samples = samples;
    this.map = samples.map ?? { warpsPerCell: 1, idle: [], diverged: [], splits: [] };
    this.picture = picture;
    this.onChoice = onChoice;
    /** @type {Set<number> | null} the cells that split on the chosen conditional */
    this.lit = null;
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

  /** @param {Line | null} line */
  light(line) {
    const instructions = new Set(line?.instructions);
    const splits = this.map.splits.filter(({ instruction }) => instructions.has(instruction));
    this.lit = line && new Set(splits.flatMap(({ cells }) => cells));
    const count = this.lit?.size ?? this.map.diverged.filter((times) => times > 0).length;
    const { warpsPerCell, idle } = this.map;
    const unit = warpsPerCell === 1 ? `${WARP}s` : `groups of ${grouped(warpsPerCell)} ${WARP}s`;
    const tally = `${grouped(count)} of ${grouped(idle.length)} ${unit}`;
    const same = this.view.lines.find((own) => own.label === line?.label);
    const cost = shareOf(line ? (same?.wasted ?? 0) : this.view.idle, this.view);
    this.caption.replaceChildren(
      make("strong", "", `${this.view.label}: `),
      idle.length > 0 ? `${tally} ${line ? `split at ${line.label}` : "diverge"}; ` : "",
      `${cost} idle`,
    );
    this.draw();
  }

  layout() {
    const { pixels } = this.samples;
    const room = this.canvas.clientWidth;
    return pixels
      ? tileLayout(pixels, this.map.warpsPerCell, room)
      : blockLayout(this.samples, this.map, room);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  cellAt(x, y) {
    const { place } = this.layout();
    return this.map.idle.findIndex((_, cell) => {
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
  tracedIn(cell) {
    return this.samples.traces.find(
      ({ number }) => Math.floor(number / this.map.warpsPerCell) === cell,
    );
  }

  /** @param {number} cell */
  moveTo(cell) {
    if (cell < 0 || cell >= this.map.idle.length) return;
    this.cursor = cell;
    this.draw();
    const trace = this.tracedIn(cell);
    if (trace) this.onChoice(trace.number);
    this.describe(cell);
  }

  /** @param {number} cell */
  describe(cell) {
    if (cell < 0) return;
    const { warpsPerCell, idle, diverged } = this.map;
    const { grid, warpsPerBlock, pixels } = this.samples;
    const first = cell * warpsPerCell;
    const block = Math.floor(first / warpsPerBlock);
    const [x, y, z] = [
      block % grid[0],
      Math.floor(block / grid[0]) % grid[1],
      Math.floor(block / grid[0] / grid[1]),
    ];
    const where = pixels
      ? `at pixel (${x * pixels.tile[0]}, ${y * pixels.tile[1]})`
      : `in ${PAGE.shader ? "workgroup" : "block"} (${x}, ${y}, ${z})`;
    const which =
      warpsPerCell === 1 ? `${WARP} ${first}` : `${warpsPerCell} ${WARP}s from ${first}`;
    byId("cell").textContent =
      `${which}, ${where}: ${percent(idle[cell] / 10)} idle, diverged ${grouped(diverged[cell])}×` +
      (this.tracedIn(cell) ? "; traced" : "");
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
    for (const { number } of drawn ? [] : this.samples.traces) {
      outline(Math.floor(number / this.map.warpsPerCell), 1.5);
    }
    if (this.cursor >= 0) outline(this.cursor, 3);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Layout} layout
   */
  drawCells(context, { place }) {
    const [cold, warm, hot, card, text] = ["cold", "wasted", "hot", "card", "text"].map(colour);
    this.map.idle.forEach((thousandths, cell) => {
      const box = place(cell);
      const heat = this.lit ? Number(this.lit.has(cell)) : thousandths / 500;
      context.fillStyle = heat > 1 ? warm : cold;
      context.fillRect(...box);
      context.globalAlpha = heat > 1 ? heat - 1 : heat;
      context.fillStyle = heat > 1 ? hot : warm;
      context.fillRect(...box);
      context.globalAlpha = 1;
      const [x, y, side] = box;
      if (side >= MARKED_CELL && (this.lit ? heat : this.map.diverged[cell]) > 0) {
        context.beginPath();
        context.arc(x + side / 2, y + side / 2, Math.min(3.5, side / 5), 0, 2 * Math.PI);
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
        : Math.min(1, thousandths / 750);
      context.fillRect(...place(cell));
    });
    context.globalAlpha = 1;
  }
}
