// Where the cells of a map lie.

const MAP_HEIGHT = 230;
const PICTURE_HEIGHT = 460;
const LARGEST_CELL = 30;
/** A grid is squeezed until it is no more than this many times as wide as high, or the reverse. */
const LONGEST_ASPECT = 5;

/**
 * @typedef {object} Layout
 * @property {number} width
 * @property {number} height
 * @property {(cell: number) => [x: number, y: number, width: number, height: number]} place
 */

/**
 * @param {Samples} samples
 * @param {CellMap} map
 * @param {number} room
 */
function layoutOf(samples, map, room) {
  const { pixels, grid } = samples;
  if (pixels) return pixelLayout(pixels, map.tile ?? [map.warpsPerCell, 1], room);
  const hasRows = map.tile !== null || (grid[0] > 1 && grid[1] > 1 && map.warpsPerCell === 1);
  return hasRows ? gridLayout(samples, map, room) : flowLayout(samples, map, room);
}

/**
 * Each wave lies on the pixels that it shaded.
 * @param {NonNullable<Samples["pixels"]>} pixels
 * @param {[across: number, down: number]} waves those of one cell
 * @param {number} room
 * @returns {Layout}
 */
function pixelLayout({ size, tile, upward }, waves, room) {
  const scale = Math.min(room / size[0], PICTURE_HEIGHT / size[1]);
  const across = Math.ceil(size[0] / tile[0] / waves[0]);
  const [width, height] = size.map((side) => Math.round(side * scale));
  const edge = (/** @type {number} */ axis, /** @type {number} */ at) =>
    Math.round(Math.min(size[axis], at * tile[axis] * waves[axis]) * scale);
  return {
    width,
    height,
    place(cell) {
      const [column, row] = [cell % across, Math.floor(cell / across)];
      const [left, near, far] = [edge(0, column), edge(1, row), edge(1, row + 1)];
      return [left, upward ? height - far : near, edge(0, column + 1) - left, far - near];
    },
  };
}

/**
 * A grid with rows, in the shape of its threads. A tile sums all layers; otherwise they are stacked.
 * @param {Samples} samples
 * @param {CellMap} map
 * @param {number} room
 * @returns {Layout}
 */
function gridLayout({ grid, block, warpsPerBlock }, { tile }, room) {
  const blocks = [grid[0], tile ? grid[1] : grid[1] * grid[2]];
  const threads = [blocks[0] * block[0], blocks[1] * block[1] * block[2]];
  const aspect = clamp(threads[0] / threads[1], 1 / LONGEST_ASPECT, LONGEST_ASPECT);
  const height = Math.round(Math.min(MAP_HEIGHT, room / aspect));
  const size = [Math.round(height * aspect), height];
  const warpsInRow = Math.max(1, Math.floor(warpsPerBlock / (block[1] * block[2])));
  // In blocks.
  const span = tile ?? [1 / warpsInRow, 1 / Math.ceil(warpsPerBlock / warpsInRow)];
  const across = Math.ceil(blocks[0] / (tile?.[0] ?? 1));
  const edge = (/** @type {number} */ axis, /** @type {number} */ at) =>
    Math.round((Math.min(at, blocks[axis]) * size[axis]) / blocks[axis]);
  return {
    width: size[0],
    height,
    place(cell) {
      const [unit, warp] = tile
        ? [cell, 0]
        : [Math.floor(cell / warpsPerBlock), cell % warpsPerBlock];
      const x = (unit % across) * (tile?.[0] ?? 1) + (warp % warpsInRow) * span[0];
      const y =
        Math.floor(unit / across) * (tile?.[1] ?? 1) + Math.floor(warp / warpsInRow) * span[1];
      const [left, top] = [edge(0, x), edge(1, y)];
      const sides = [edge(0, x + span[0]) - left, edge(1, y + span[1]) - top];
      const gap = Math.min(...sides) > 6 ? 1 : 0;
      return [left, top, Math.max(1, sides[0] - gap), Math.max(1, sides[1] - gap)];
    },
  };
}

/**
 * A row of blocks, wrapped like text. A block's warps sit together.
 * @param {Samples} samples
 * @param {CellMap} map
 * @param {number} room
 * @returns {Layout}
 */
function flowLayout({ warpsPerBlock }, map, room) {
  const perBlock = map.warpsPerCell === 1 ? warpsPerBlock : 1;
  const blocks = Math.ceil(map.idle.length / perBlock);
  const columns = 2 ** Math.ceil(Math.log2(perBlock) / 2);
  const gap = perBlock > 1 ? 0.35 : 0;
  const [wide, high] = [Math.min(columns, perBlock) + gap, Math.ceil(perBlock / columns) + gap];
  const squarest = Math.round(Math.sqrt((blocks * high * room) / (wide * MAP_HEIGHT)));
  const across = clamp(squarest, 1, blocks);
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
