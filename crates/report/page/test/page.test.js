// What each part of the page shows.

import assert from "node:assert/strict";
import { join } from "node:path";
import { FOLDER, RECORDED, chosen, lanescope, pageTest } from "./browsers.js";
import { source, squeezed, text, writePage } from "./browsers.js";

/** For each lane of the timeline, whether it is working at this share of the way across. */
function workingLanes(page, across) {
  return page.locator("#timeline").evaluate((canvas, across) => {
    const context = canvas.getContext("2d");
    const isBlue = (lane) => {
      const [red, , blue] = context.getImageData(canvas.width * across, 36 + 6 * lane, 1, 1).data;
      return blue - red > 100 ? 1 : 0;
    };
    return Array.from({ length: 32 }, (_, lane) => isBlue(lane)).join("");
  }, across);
}

const together = writePage("together", "run", "examples/tutorial/together.cu");
const divergence = writePage("divergence", "run", "examples/divergence.cu");
const rowsProfile = join(FOLDER, "rows.json");
const rows = writePage("rows", "run", "-o", rowsProfile, "examples/tutorial/rows.cu");

pageTest("the page leads as the terminal does, in the same words", rows, async (page) => {
  const terminal = squeezed(lanescope("report", rowsProfile));
  const words = "#times-title, #total, #findings-title, #findings button > :not(:first-child)";
  const parts = await page.locator(words).allInnerTexts();
  assert.ok(parts.length >= 6);
  for (const part of parts) assert.ok(terminal.includes(squeezed(part)), part);
  assert.match(await page.innerText("#total"), /^an estimated .* 44\.8% of lane slots idle/);
  assert.match(await page.innerText("#idle"), /^44\.8% idle/);
  assert.match(await page.innerText("#findings"), /^1\. rows\.cu:20\s+[\d.]+% [^]*more lanes/);
  assert.match(await page.innerText("#key"), /idle\s.*predicated off[^]*at best/);
});

pageTest("a loop shows its trips, and each rewrite its gain or loss", rows, async (page) => {
  assert.match(await page.innerText("#conditionals"), /44\.8%\s+[\d.]+×/);
  const shares = (await page.innerText(".histogram")).match(/[\d.]+(?=%)/g);
  assert.ok(Math.abs(shares.reduce((sum, share) => sum + Number(share), 0) - 100) <= 2);
  const tried = await page.innerText("#what-ifs");
  assert.match(tried, /more lanes for an item advised/);
  assert.match(tried, /a sort through an index( slower)?\s+0\.\d\d×/);
  await page.locator("#what-ifs").getByText("a layout that coalesces").click();
  assert.match(await chosen(page, "code"), /LDG.*uncoalesced/);
  assert.match(await page.innerText("#instruction"), /Sectors: [\d,]+, where [\d,]+ would do/);
  await page.locator("#source").press("Home");
  await page.locator("#hottest button").first().click();
  assert.match(await chosen(page, "source"), /^21\s+\d\d\.\d%[^]*sum \+=/);
  assert.match(await chosen(page, "code"), /LDG/);
});

const costs = `
    __device__ __noinline__ float far(float x) {
      for (int i = 0; i < 40; i++) x = x * x + 0.1f;
      return x;
    }
    __global__ void heavy(float* v, int rounds) {
      __shared__ float tile[32][32];
      float mine[64] = {};
      for (int i = 0; i < rounds; i++) {
        mine[(i + threadIdx.x) % 64] += i;
        tile[threadIdx.x][i % 32] = i;
        v[threadIdx.x] = far(v[threadIdx.x]);
      }
      __syncwarp();
      v[threadIdx.x] = tile[0][threadIdx.x] + mine[rounds % 64];
    }
    __global__ void slight(float* v) { v[0] = 1; }
    int main() {
      float* v;
      cudaMalloc(&v, 128);
      slight<<<1, 32>>>(v);
      heavy<<<1, 32>>>(v, 10000);
    }`;

pageTest(
  "calls, local memory and bank conflicts are named, and trivial kernels fold away",
  writePage("costs", "run", source("costs.cu", costs)),
  async (page) => {
    const line = (text) => page.locator("#hottest tr", { hasText: text }).first().innerText();
    assert.match(await line("instructions"), /in calls\s+in local memory/);
    assert.match(await line("mine[(i"), /spill or local array/);
    assert.match(await line("tile[threadIdx.x]"), /bank conflicts 32×/);
    assert.equal((await line("far(v")).match(/%/g).length, 3);
    assert.doesNotMatch(await page.innerText("#kernels"), /slight/);
    await page.locator("#times").getByText("slight").click();
    assert.match(await chosen(page, "kernels"), /^slight/);
    await page.uncheck("#unfold");
    assert.equal(await page.locator("#kernels [role=option]").count(), 1);
  },
);

pageTest(
  "a page says so when nothing is worth doing",
  writePage("shared", "run", "examples/tutorial/rows.cu", "shared"),
  async (page) => {
    assert.match(await page.innerText("#findings-title"), /^Nothing is worth doing/);
    assert.equal(await page.locator("#findings li").count(), 0);
  },
);

pageTest(
  "a measured profile gives the GPU's own time",
  writePage("measured", "report", `${RECORDED}/textbook.ncu-repz`),
  async (page) => {
    assert.match(await page.innerText("#total"), /by the GPU's own clock/);
    assert.match(await text(page, "#pictures-note"), /^There is no trace or map: a real GPU/);
    assert.match(await page.innerText("#key"), /a GPU's counters do not tell/);
  },
);

pageTest(
  "a profile of format 1 ranks by instructions, and estimates no time",
  writePage("format-1", "report", `${RECORDED}/format-1.json`),
  async (page) => {
    assert.equal(await page.innerText("#times-title"), "Where the instructions go");
    assert.match(await page.innerText("#findings"), /^1\. \S+\s+[\d.]+%[^]*idles/);
    assert.doesNotMatch(await page.innerText("main"), /µs|NaN|undefined|null/);
    assert.ok(await page.isHidden("#what-ifs-card"));
  },
);

pageTest("the chart and the findings give the counts", divergence, async (page) => {
  assert.match(await page.locator("#findings li").first().innerText(), /i % 2[^]*by_thread/);
  assert.match(await page.innerText("#branches"), /diverged\s+128\s+1\.00 per warp/);
  assert.match(await page.innerText("#maps"), /128 of 128 warps diverge/);
  await page.locator("#kernels").getByText("by_warp").click();
  assert.match(await page.innerText("#branches"), /diverged\s+0\s/);
  assert.match(await page.innerText("#maps"), /\b0 of 128 warps diverge/);
});

pageTest("a warp is seen to split, run each side and rejoin", together, async (page) => {
  const lanes = await Promise.all([0.05, 0.3, 0.8, 0.995].map((at) => workingLanes(page, at)));
  assert.equal(lanes[0], "1".repeat(32));
  assert.deepEqual([lanes[1], lanes[2]].sort(), ["01".repeat(16), "10".repeat(16)]);
  assert.equal(lanes[3], "1".repeat(32));
});

pageTest("source and SASS are linked both ways", together, async (page) => {
  await page.locator("#source").getByText("x * 0.75f").click();
  assert.match(await page.locator("#code .linked").nth(2).innerText(), /FFMA.*0\.30/);
  await page.locator("#code").press("Home");
  await page.locator("#code").getByText("SR_TID.X").click();
  assert.match(await chosen(page, "source"), /int i = threadIdx\.x/);
});

pageTest("the keyboard reaches and works every part", divergence, async (page) => {
  const reached = new Set();
  for (let presses = 0; presses < 50; presses++) {
    await page.keyboard.press("Tab");
    reached.add(await page.evaluate(() => document.activeElement.closest("[id]")?.id));
  }
  const parts =
    "theme times findings kernels conditionals what-ifs hottest timeline maps source code launches";
  for (const part of parts.split(" ")) assert.ok(reached.has(part), part);
  await page.locator("#timeline").press("ArrowDown");
  assert.match(await page.innerText("#moment"), /BRA.*next: splits/);
  assert.match(await chosen(page, "code"), /BRA/);
  await page.locator("#maps canvas").press("ArrowRight");
  assert.match(await page.innerText("#cell"), /^warp 0, in block \(0, 0, 0\)/);
  await page.locator("#kernels").press("ArrowDown");
  assert.notEqual(await page.innerText("#kernel-name"), "by_thread");
});

const ground = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
const [DARK, LIGHT] = ["rgb(15, 18, 24)", "rgb(244, 245, 247)"];

pageTest(
  "the theme follows the system",
  divergence,
  async (page) => assert.equal(await ground(page), DARK),
  { only: "chromium", colorScheme: "dark" },
);

pageTest("the theme can be switched", divergence, async (page) => {
  assert.equal(await ground(page), LIGHT);
  await page.click("#theme");
  assert.equal(await ground(page), DARK);
});

const markup = "</script><!--<img src=x onerror=alert(1)>";
const kernel = `__global__ void k(int* v) {\n  if (threadIdx.x % 2) v[0] = 1; // ${markup}\n}\n`;
const launch = ["--grid", "1", "--block", "32", "--arg", "i32[1]"];
const file = writePage("markup", "kernel", ...launch, source("markup.cu", kernel));

pageTest("a user's text stays text", file, async (page) => {
  assert.ok((await page.innerText("#source")).includes(markup));
  assert.equal(await page.locator("img").count(), 0);
});

const large = `
    __global__ void lengthy(float* v) {
      float x = v[0];
    #pragma unroll
      for (int i = 0; i < 5000; i++) x = x * x + 0.1f;
      v[0] = x;
    }
    __global__ void brief(float* v) { if (threadIdx.x % 2) v[0] = 1; }
    int main() {
      float* v;
      cudaMalloc(&v, 4);
      lengthy<<<1, 8>>>(v);
      for (int i = 1; i < 10000; i++) brief<<<1, 1 + i % 64>>>(v);
    }`;

pageTest(
  "5,000 instructions and 10,000 launches make a small page",
  writePage("large", "run", source("large.cu", large)),
  async (page) => {
    assert.ok(await page.isVisible("#timeline"));
    await page.check("#unfold");
    await page.locator("#kernels").getByText("lengthy").click();
    await page.locator("#code").press("End");
    assert.match(await chosen(page, "code"), /^0x13[89a-f]/);
    await page.locator("#launches").press("End");
    assert.match(await chosen(page, "launches"), /^9999\s+brief/);
    assert.ok((await page.locator("#launches *").count()) < 1000);
  },
);

const words = ["--size", "64x64", "--tile", "8x4", "crates/report/page/test/programs/bands.glsl"];

pageTest(
  "choosing a shader's conditional lights its waves, at 32 and 64 lanes",
  writePage("shader", "shader", ...words),
  async (page) => {
    const corners = () =>
      page
        .locator("#maps canvas")
        .evaluateAll((all) =>
          all.map((canvas) => canvas.getContext("2d").getImageData(9, 9, 1, 1).data[0]),
        );
    assert.match(await text(page, "#findings-title"), /0\.0%.* 32 lanes.* [1-9][\d.]+%.* 64/);
    for (const part of ["#times-card", "#costs"]) assert.ok(await page.isHidden(part), part);
    await page.locator("#conditionals button").first().click();
    const captions = await page.locator("#maps figcaption").allInnerTexts();
    assert.match(captions[0], /^32 lanes: 0 of 128 waves split/);
    assert.match(captions[1], /^64 lanes: 64 of 64 waves split/);
    const [unlit, lit] = await corners();
    assert.ok(lit > unlit + 100, `red ${unlit} and ${lit}`);
  },
);

const listing = ["--arch", "sm_21", "--grid", "2", "--arg", "i32[64]", "--arg", "i32[64]"];

pageTest(
  "a listing has a page without source",
  writePage("listing", "kernel", ...listing, "examples/tutorial/fermi.sass"),
  async (page) => {
    assert.match(await text(page, "#no-source"), /^No line information/);
    await page.locator("#conditionals button").first().click();
    assert.equal(await page.evaluate(() => document.activeElement.id), "code");
    assert.match(await chosen(page, "code"), /P1/);
    assert.match(await text(page, "#maps"), /1 of 2 warps split/);
  },
);

pageTest(
  "a run that was cut short says so, and errors differ from warnings",
  writePage("faults", "run", "crates/report/page/test/programs/faults.cu"),
  async (page) => {
    assert.match(await text(page, "#ending"), /cut short/);
    assert.match(await text(page, "#notices .warning"), /^warning: .*race/);
    assert.match(await text(page, "#notices .fault"), /^error: .*faults\.cu/);
    const look = (kind) =>
      page.locator(`#notices .${kind}`).evaluate((it) => getComputedStyle(it).borderLeftColor);
    assert.notEqual(await look("fault"), await look("warning"));
  },
);

const endless = ["--time-limit", "2", "crates/report/page/test/programs/endless.cu"];

pageTest(
  "a launch that a time limit ended is marked as an estimate",
  writePage("endless", "run", ...endless),
  async (page) => {
    assert.match(await text(page, "#ending"), /time limit/);
    assert.match(await text(page, "article"), /estimate|Only what/i);
    assert.doesNotMatch(await text(page, "main"), /NaN|undefined|null/);
  },
);
