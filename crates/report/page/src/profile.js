// The profile, and the names of things in it.

/** @type {Page} */
const PAGE = JSON.parse(byId("data").textContent ?? "");
const WARP = PAGE.shader ? "wave" : "warp";
const BLOCK = PAGE.shader ? "workgroup" : "block";

/** @param {Line} line */
function fateTag(line) {
  return tag(line.fate, line.worthwhile);
}

/**
 * @param {number} slots
 * @param {View} view
 */
function shareOf(slots, view) {
  return percent((100 * slots) / Math.max(1, view.executed * view.wave));
}

/** @param {Place} place */
function placeName([file, line]) {
  return `${PAGE.files[file].name}:${line}`;
}

/** @param {Place | null | undefined} place */
function isUsers(place) {
  return Boolean(place && !PAGE.files[place[0]].library);
}

/**
 * The same line in another launch, if it ran there.
 * @param {View} view
 * @param {Line | null} line
 */
function counterpart(view, line) {
  const isSame = (/** @type {Line} */ { label, place }) =>
    label === line?.label && place?.[0] === line.place?.[0];
  return view.lines.find(isSame) ?? null;
}

/**
 * What a launch's map and traces hold of a line, which may be another view's.
 * @param {View} view
 * @param {Line | null} line
 */
function picturesOf(view, line) {
  const here = counterpart(view, line);
  return here && view.samples?.lines[view.lines.indexOf(here)];
}
