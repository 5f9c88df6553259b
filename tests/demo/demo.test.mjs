// The demo as `npm run demo` serves it, in Chromium. Building it and filling its tables is slow, so all cases share one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { root } from "../../scripts/tools.mjs";
import { startProcess } from "../packaging/platforms.mjs";
import { launchChromium } from "../support/browser.mjs";
import { cases as large } from "./large.mjs";
import { cases as ownTable } from "./own-table.mjs";
import { cases as samples } from "./samples.mjs";

test("the demo", async (t) => {
  const browser = await launchChromium(t);
  if (!browser) return;
  const env = { ...process.env, PORT: "0" };
  const [url] = (await startProcess(t, process.execPath, ["scripts/demo.mjs"], { cwd: root, env })).match(
    /http\S+/,
  );
  // A case is a function, or `[pageOptions, it]`. Each has a new page, which must throw no error.
  for (const [title, given] of Object.entries({ ...samples, ...ownTable, ...large })) {
    const [options, it] = Array.isArray(given) ? given : [{}, given];
    await t.test(title, async (t) => {
      const page = await browser.newPage(options);
      t.after(() => page.close());
      page.setDefaultTimeout(120_000);
      const errors = [];
      page.on("pageerror", (error) => errors.push(error));
      await page.goto(url);
      await it(page, t);
      assert.deepEqual(errors, []);
    });
  }
});
