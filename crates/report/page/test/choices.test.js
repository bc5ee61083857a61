// What the page shows is what it says, and it keeps its place.

import assert from "node:assert/strict";
import { choose, chosen, option, pageTest, text, writePage } from "./browsers.js";

const PROGRAMS = "crates/report/page/test/programs";
const pictures = writePage("pictures", "run", `${PROGRAMS}/pictures.cu`);
const bands = writePage(
  "bands",
  "shader",
  "--size",
  "64x64",
  "--tile",
  "8x4",
  `${PROGRAMS}/bands.glsl`,
);

async function openKernel(page, name) {
  if (await page.isVisible("#unfold")) await page.check("#unfold");
  await page.locator("#kernels").getByText(name).click();
}

async function shown(page) {
  const parts = ["#kernel-name", "#idle", "#maps", "#cell", "#no-trace", "#instruction"];
  const texts = await Promise.all(parts.map((part) => text(page, part)));
  return [
    ...texts,
    await option(page, "view"),
    await option(page, "trace"),
    await chosen(page, "source"),
  ];
}

/** Returns once the page has followed the browser's button. */
const goBack = (page) =>
  page.evaluate(
    () =>
      new Promise((done) => {
        addEventListener("popstate", () => setTimeout(done));
        history.back();
      }),
  );

pageTest("a reload, a link and Back give the same view", pictures, async (page) => {
  await openKernel(page, "growing");
  await page.selectOption("#view", { index: 7 });
  await choose(page, "step >= 6");
  const before = await shown(page);
  await page.locator("#maps canvas").press("ArrowRight");
  await page.locator("#maps canvas").press("ArrowRight");
  const view = await shown(page);
  assert.match(view.join(), /^growing.*warp 1, in block.*aunch 6/);
  const link = await page.evaluate(() => location.href);
  await page.reload();
  assert.deepEqual(await shown(page), view);
  await goBack(page);
  await goBack(page);
  assert.deepEqual(await shown(page), before);
  await page.goto("about:blank");
  await page.goto(link);
  assert.deepEqual(await shown(page), view);
});

pageTest("a link that was edited still opens", pictures, async (page) => {
  const link = await page.evaluate(() => location.href);
  await page.goto("about:blank");
  await page.goto(`${link}#kernel=99&launch=x&line=%&cell=-1&trace=1e9&source=7.1&instruction=`);
  assert.match(await text(page, "#idle"), /^[\d.]+% idle/);
});

pageTest("menus and figures agree after leaving and coming back", bands, async (page) => {
  await page.selectOption("#view", { label: "64 lanes" });
  const idle = await text(page, "#idle");
  assert.match(idle, /^[1-9]/);
  await page.goto("about:blank");
  await page.goBack();
  assert.deepEqual([await option(page, "view"), await text(page, "#idle")], ["64 lanes", idle]);
});

pageTest("the worst line lights its warps, however many others split", pictures, async (page) => {
  await openKernel(page, "crowded");
  await choose(page, "i % 128");
  assert.match(await text(page, "#maps"), /: 8 of 32 warps split at/);
});

pageTest("the tenth of 30 launches opens as itself", pictures, async (page) => {
  await page.locator("#launches-9").click();
  const [, issued] = (await chosen(page, "launches")).match(/^9 growing \S+ \S+ (\S+)/);
  assert.match(await option(page, "view"), /aunch 9$/);
  assert.ok((await text(page, "article")).includes(issued));
  assert.match(
    await text(page, "#pictures-note"),
    /aunch 9 has no trace or map\. These launches do: 0, 1, 2, 3, 6/,
  );
  assert.ok(await page.isHidden("#pictures"));
});

pageTest("a line that splits only in later launches has a picture", pictures, async (page) => {
  await openKernel(page, "growing");
  await choose(page, "step >= 6");
  assert.match(await text(page, "#maps"), /aunch 6: 8 of 8 warps split/);
  await page.locator("#timeline").press("ArrowDown");
  assert.match(await text(page, "#moment"), /next: splits/);
});

pageTest("a warp that was not traced shows no other's trace", pictures, async (page) => {
  await openKernel(page, "twice");
  const told = new Set();
  for (let warp = 0; warp < 12; warp++) {
    await page.locator("#maps canvas").press("ArrowRight");
    const isTraced = (await text(page, "#cell")).endsWith("traced");
    told.add(isTraced);
    assert.equal(await page.isVisible("#timeline"), isTraced);
    if (isTraced) assert.match(await option(page, "trace"), new RegExp(`warp ${warp}[:,]`));
    else assert.match(await text(page, "#no-trace"), new RegExp(`no trace of warp ${warp},`));
  }
  assert.equal(told.size, 2);
});

pageTest("a line with several branches opens on the costliest", pictures, async (page) => {
  await openKernel(page, "twice");
  await choose(page, "threadIdx.x % 2");
  const branches = page.locator("#code .line", { hasText: "diverged" });
  assert.equal(await branches.count(), 2);
  assert.equal(await branches.last().getAttribute("aria-selected"), "true");
});

pageTest("a kernel over an image has a map in the image's shape", pictures, async (page) => {
  await openKernel(page, "disc");
  await choose(page, "200 * 200");
  // The box around the lit cells, and the box around all.
  const [lit, all] = await page.locator("#maps canvas").evaluate((canvas) => {
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const box = (test) => {
      const pixels = [...Array(data.length / 4).keys()].filter((at) => test(data.subarray(4 * at)));
      const sides = [pixels.map((at) => at % width), pixels.map((at) => Math.floor(at / width))];
      return sides.map(
        (side) => side.reduce((a, b) => Math.max(a, b)) - side.reduce((a, b) => Math.min(a, b)),
      );
    };
    return [box(([red, , blue]) => red - blue > 80), box(([, , , alpha]) => alpha > 0)];
  });
  const isNear = (value, expected) => Math.abs(value / expected - 1) < 0.08;
  assert.ok(isNear(all[0] / all[1], 640 / 480), `${all}`);
  assert.ok(isNear(lit[0] / lit[1], 1) && isNear(lit[0] / all[0], 410 / 640), `${lit} in ${all}`);
});
