// Opens pages that lanescope wrote in headless Chromium and Firefox. $LANESCOPE names the executable.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

const ROOT = fileURLToPath(new URL("../../../..", import.meta.url));
const LANESCOPE = process.env.LANESCOPE ?? join(ROOT, "target/debug/lanescope");
/** Pages and screenshots stay here, to be looked at. */
export const FOLDER = join(ROOT, "target/tmp/pages");
export const RECORDED = "crates/lanescope/tests/recorded";
mkdirSync(FOLDER, { recursive: true });

function onPath(...names) {
  const found = process.env.PATH.split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find(existsSync);
  assert.ok(found, `these tests need ${names[0]} on PATH`);
  return found;
}

const BROWSERS = {
  chromium: await chromium.launch({
    executablePath: onPath("chromium", "google-chrome"),
    args: ["--disable-gpu"],
  }),
  // This channel drives an unpatched Firefox. With Playwright 1.66 it needs a newer one than Debian has.
  firefox: await firefox.launch({
    executablePath: onPath("firefox-esr", "firefox"),
    channel: "moz-firefox",
    // Back then loads the page anew, which is the harder case.
    firefoxUserPrefs: { "browser.sessionhistory.max_total_viewers": 0 },
  }),
};
after(() => Promise.all(Object.values(BROWSERS).map((browser) => browser.close())));

export function lanescope(...words) {
  return execFileSync(LANESCOPE, words, { cwd: ROOT, stdio: "pipe" }).toString();
}

/** Whatever the status, since a run that fails has a page too. */
export function writePage(name, command, ...words) {
  const file = join(FOLDER, `${name}.html`);
  rmSync(file, { force: true });
  const { stderr } = spawnSync(LANESCOPE, [command, "--html", file, ...words], { cwd: ROOT });
  assert.ok(existsSync(file), stderr.toString());
  return file;
}

export function source(name, text) {
  writeFileSync(join(FOLDER, name), text);
  return join(FOLDER, name);
}

/** A test in each browser. It fails on any error in the page, or any request for something else. */
export function pageTest(title, file, use, { only, ...options } = {}) {
  const viewport = { width: 1440, height: 1000 };
  for (const name of only ? [only] : Object.keys(BROWSERS)) {
    test(`${title} (${name})`, async (context) => {
      const page = await BROWSERS[name].newPage({ viewport, ...options });
      context.after(() => page.close());
      const url = pathToFileURL(file).href;
      const troubles = [];
      const isOwn = (asked) => [url, "data:", "about:"].some((start) => asked.startsWith(start));
      page.on("pageerror", (error) => troubles.push(error.message));
      page.on("console", (message) => message.type() === "error" && troubles.push(message.text()));
      page.on("request", (request) => isOwn(request.url()) || troubles.push(request.url()));
      await page.goto(url);
      await use(page);
      await page.screenshot({ path: file.replace(/html$/, `${name}.png`) });
      assert.deepEqual(troubles, []);
    });
  }
}

/** Text without its layout. */
export const squeezed = (text) => text.replace(/\s+/g, " ").trim();
export const text = async (page, selector) => squeezed(await page.innerText(selector));
export const chosen = (page, list) => text(page, `#${list} [aria-selected=true]`);
export const option = (page, id) =>
  page.locator(`#${id}`).evaluate((menu) => menu.selectedOptions[0]?.text);

/** Clicks the conditional whose row holds this text. */
export const choose = (page, hasText) =>
  page.locator("#conditionals tbody tr", { hasText }).first().locator("button").click();
