// Numbers, written as the terminal writes them.

const WHOLE = new Intl.NumberFormat("en-US");
const DECIMALS = [1, 2].map(
  (places) =>
    new Intl.NumberFormat("en-US", {
      minimumFractionDigits: places,
      maximumFractionDigits: places,
      roundingMode: "halfEven",
      useGrouping: false,
    }),
);

/** @param {number | null} count */
function grouped(count) {
  return count === null ? "?" : WHOLE.format(count);
}

/**
 * Rounds the exact binary value, and a tie to even, as Rust does. `toFixed` rounds a tie up.
 * @param {number} value
 * @param {1 | 2} places
 */
function fixed(value, places) {
  return DECIMALS[places - 1].format(/** @type {`${number}`} */ (value.toFixed(40)));
}

/**
 * One decimal, which never rounds a part to nothing or to the whole.
 * @param {number | null} value
 */
function percent(value) {
  if (value === null) return "n/a";
  if (value > 0 && value < 0.05) return "<0.1%";
  return `${fixed(value < 100 ? Math.min(value, 99.9) : value, 1)}%`;
}

/** @param {number} offset */
function hex(offset) {
  return `0x${offset.toString(16).padStart(4, "0")}`;
}
