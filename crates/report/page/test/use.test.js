// Copying, small screens, library code and two profiles side by side.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { FOLDER, chosen, choose, lanescope, pageTest } from "./browsers.js";
import { source, squeezed, text, writePage } from "./browsers.js";

const ROWS = readFileSync(
  new URL("../../../../examples/tutorial/rows.cu", import.meta.url),
  "utf8",
);
const [before, after] = ["before", "after"].map((name) => join(FOLDER, `${name}.json`));
const rows = writePage("use", "run", "examples/tutorial/rows.cu");
const selection = (page) => page.evaluate(() => getSelection().toString());

pageTest("code can be selected, copied and searched", rows, async (page) => {
  await page.locator("#source").press("Control+a");
  assert.equal(squeezed(await selection(page)), squeezed(ROWS));
  await page.evaluate(() => getSelection().removeAllRanges());
  // Far below the rows in sight.
  const last = ROWS.trim()
    .split("\n")
    .findLast((line) => line.length > 20)
    .trim();
  assert.ok(await page.evaluate((words) => window.find(words, true, false, true), last));
  await page.locator("#code").press("Control+a");
  assert.match(await selection(page), /^LDC R1[^]*\n.*EXIT/);
});

pageTest(
  "on a small laptop, choosing a line brings its code and the focus",
  rows,
  async (page) => {
    await choose(page, "rows.cu:20");
    const { top, bottom } = await page
      .locator("#source [aria-selected=true]")
      .evaluate((line) => line.getBoundingClientRect().toJSON());
    assert.ok(top >= 0 && bottom <= 680, `${top} to ${bottom}`);
    assert.equal(await page.evaluate(() => document.activeElement.id), "source");
    await page.keyboard.press("Escape");
    assert.equal(await page.evaluate(() => document.activeElement.textContent), "rows.cu:20");
  },
  { viewport: { width: 1366, height: 680 } },
);

pageTest(
  "on a phone, the conditionals need no scrolling sideways",
  rows,
  async (page) => {
    await page.locator("#conditionals").scrollIntoViewIfNeeded();
    const overflows = await page.evaluate(() =>
      [document.documentElement, document.getElementById("conditionals").parentElement].map(
        (box) => box.scrollWidth - box.clientWidth,
      ),
    );
    assert.deepEqual(overflows, [0, 0]);
  },
  { viewport: { width: 390, height: 800 } },
);

pageTest("figures are rounded as the terminal rounds them", rows, async (page) => {
  const rounded = await page.evaluate("[0, 0.01, 6.25, 18.75, 99.99, 100].map(percent)");
  assert.deepEqual(rounded, ["0.0%", "<0.1%", "6.2%", "18.8%", "99.9%", "100.0%"]);
});

pageTest(
  "a library's kernel opens on the user's line",
  writePage("library", "run", "crates/report/page/test/programs/library.cu"),
  async (page) => {
    assert.match(await chosen(page, "kernels"), /your code/);
    assert.match(await chosen(page, "source"), /^7 .*steps\+\+/);
    await page.selectOption("#file", { index: 1 });
    assert.match(
      await text(page, "#no-source"),
      /^\/.*\.(h|cuh|hpp)\. The text of a library's header is not saved/,
    );
    await page.check("#unfold");
    assert.match(await text(page, "#kernels"), /library/);
  },
);

const scale = (test) => `__global__ void scale(float* v) {
  float x = v[threadIdx.x];
  if (${test})
    for (int i = 0; i < 500; i++) x = x * x + 0.1f;
  v[threadIdx.x] = x; // <b>bold</b>
}
`;
const launch = ["--block", "64", "--arg", "f32[64]"];
lanescope("kernel", "-o", before, ...launch, source("scale.cu", scale("threadIdx.x % 2")));
lanescope(
  "kernel",
  "-o",
  after,
  ...launch,
  source("scale.cu", `// By warp.\n${scale("threadIdx.x < 32")}`),
);

pageTest(
  "two versions stand side by side, by line",
  writePage("diff", "diff", before, after),
  async (page) => {
    const [left, right] = await Promise.all(
      [0, 1].map((side) => page.locator(".listing").nth(side).locator(".line").allInnerTexts()),
    );
    assert.equal(left.length, right.length);
    const row = left.findIndex((line) => line.includes("% 2"));
    assert.match(squeezed(left[row]), /^3 .* 4\d\.\d% − if/);
    assert.match(squeezed(right[row]), /^4 .* 0\.0% \+ if \(threadIdx\.x < 32/);
    assert.match(left.at(-2), /<b>bold<\/b>/);
    const terminal = squeezed(lanescope("diff", before, after));
    assert.ok(terminal.includes(await text(page, "#total")));
  },
);
