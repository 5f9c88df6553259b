// The page over its sample tables.
import assert from "node:assert/strict";
import { parse } from "csv-parse/sync";
import { sampleOrders } from "../../scripts/samples.mjs";
import { cells, count, downloaded, fill, press, runCode, scanWith, shows } from "./support.mjs";

const orders = sampleOrders(10_000);
const laneIn = (page, state) => page.locator(`.lane[data-state="${state}"]`).first().waitFor();

/** Whether any lane has been painted in the colour that the legend gives for `state`. */
const isPainted = (page, state) =>
  page.evaluate((state) => {
    const swatch = getComputedStyle(document.querySelector(`.legend [data-state="${state}"]`), "::before");
    const color = swatch.backgroundColor.match(/\d+/g).join();
    return [...document.querySelectorAll(".lane canvas")].some((canvas) =>
      canvas.getContext("2d").getImageData(0, 0, canvas.width, 1).data.join().includes(color),
    );
  }, state);

export const cases = {
  async "it scans as soon as it opens, with a lane for each segment"(page) {
    await shows(page, "#status", "Done: all 10,000 items from 8 segments");
    assert.deepEqual(await page.locator(".lane .state").allTextContents(), Array(8).fill("done"));
    const perLane = await page.locator(".lane .requests").allTextContents();
    const requests = perLane.reduce((sum, text) => sum + Number.parseInt(text, 10), 0);
    assert.equal(requests, await count(page, "Requests"));
    assert.ok(requests >= 100 && (await count(page, "Read units")) > 0);
    assert.deepEqual([await isPainted(page, "request"), await isPainted(page, "retry")], [true, false]);
    assert.match(await page.textContent("#slowed"), /^Simulated/);
    assert.ok(await page.locator("#chart canvas").isVisible());
    const [head, first] = await cells(page);
    const order = orders.find(({ pk }) => pk.S === first[head.indexOf("pk")]);
    assert.equal(first[head.indexOf("paymentId")], order.paymentId.N);
  },

  async "throttling shows as retries, and loses nothing"(page) {
    assert.match(await scanWith(page, { throttling: 15, latency: 40 }), /all 10,000 items/);
    assert.ok((await count(page, "Retries")) > 0);
    assert.ok(await isPainted(page, "retry"));
  },

  async "the examples show a wait for capacity, and a long segment"(page) {
    await press(page, "Capacity limit");
    await laneIn(page, "budget");
    assert.match(await page.textContent("#code"), /readUnitsPerSecond: 30/);
    await press(page, "Skewed table");
    await shows(page, "#status", /Only segment \d is left/);
    assert.match(await page.textContent("#code"), /TableName: "Skewed"/);
  },

  async "the race checks both counts, and loads the SDK only when asked"(page) {
    const scripts = () =>
      page.evaluate(
        () => performance.getEntriesByType("resource").filter(({ name }) => /\.js$/.test(name)).length,
      );
    const before = await scripts();
    await fill(page, {
      attribute: "paymentId",
      test: "is at most",
      type: "number",
      value: "9100000000000009000",
    });
    await fill(page, { capacity: 100 });
    await press(page, "Race");
    await shows(page, "#race-status", "No result. The SDK cannot keep to a limit");
    assert.ok((await scripts()) > before);
    await fill(page, { capacity: "" });
    await press(page, "Race");
    assert.match(await shows(page, "#race-status", /^(Both|No result)/), /Both saw 9,000 items/);
    assert.match(await page.textContent("#heats"), /^Client alone.*segscan\d.*AWS SDK\d.*End to end.* ms$/);
  },

  "a filter keeps every digit, on the page and in the copied code": [
    { permissions: ["clipboard-read", "clipboard-write"] },
    async (page) => {
      const filter = { attribute: "paymentId", type: "number", value: "9100000000000000007", latency: 0 };
      assert.match(await scanWith(page, filter), /all 1 item from/);
      assert.equal(await count(page, "Scanned"), 10_000);
      assert.ok((await cells(page))[1].includes("ORDER#7"));
      await press(page, "Copy code");
      await shows(page, "#copy-status", "Copied");
      const code = await page.evaluate(() => navigator.clipboard.readText());
      const { stdout } = await runCode(code);
      assert.deepEqual(stdout.match(/ORDER#\d+/g), ["ORDER#7"]);
    },
  ],

  async "downloads have every item that passes the filter"(page) {
    await fill(page, { attribute: "city", value: "Québec" });
    const expected = orders.filter(({ city }) => city.S === "Québec").map(({ paymentId }) => paymentId.N);
    const ndjson = await downloaded(page, "NDJSON");
    assert.deepEqual(ndjson.text.match(/(?<="paymentId":)\d+/g).sort(), expected);
    const csv = await downloaded(page, "CSV");
    const rows = parse(csv.text, { columns: true });
    assert.deepEqual(rows.map(({ paymentId }) => paymentId).sort(), expected);
    assert.deepEqual([ndjson.name, csv.name], ["Orders.ndjson", "Orders.csv"]);
  },

  async "wrong settings are refused by name"(page) {
    for (const [fields, message] of [
      [{ segments: 65 }, /^Segments: .*64/],
      [{ segments: 8, value: "x" }, /name the attribute/],
      [{ attribute: "total", type: "number", value: "1,5" }, /write the number/],
      [{ type: "boolean" }, /true or false/],
      [{ sample: "" }, /^Table name/],
    ]) {
      await fill(page, fields);
      await press(page, "Scan with these settings");
      assert.match(await page.textContent("#problem"), message);
    }
  },

  async "the keyboard is enough"(page) {
    const keys = async (...names) => {
      for (const name of names) await page.keyboard.press(name);
    };
    const tabTo = async (id, key = "Tab") => {
      for (let presses = 0; (await page.evaluate(() => document.activeElement.id)) !== id; presses++) {
        assert.ok(presses < 40, `#${id} is out of reach`);
        await keys(key);
      }
    };
    await tabTo("segments");
    await keys("1", "Enter");
    await shows(page, "#status", "in 1 segment…");
    await shows(page, "#held", /^[1-9]/);
    await tabTo("pause", "Shift+Tab");
    await keys("Space");
    await shows(page, "#status", "Paused");
    await keys("Tab", "Enter");
    await shows(page, "#status", "Cancelled");
    const items = await count(page, "Items");
    await tabTo("scroller");
    await keys("End");
    await page.locator(`#items tr[aria-rowindex="${items + 1}"]`).waitFor();
    await tabTo("resume", "Shift+Tab");
    await keys("Enter");
    await shows(page, "#status", "Reading");
  },

  "it fits a phone, in light and dark": [
    { viewport: { width: 320, height: 640 } },
    async (page) => {
      await shows(page, "#held", /^[1-9]/);
      await fill(page, { sample: "" });
      const overflow = await page.evaluate(() =>
        [...document.querySelectorAll("html, .card")].map((box) => box.scrollWidth - box.clientWidth),
      );
      assert.deepEqual(new Set(overflow), new Set([0]));
      const red = () => page.$eval("html", (html) => +getComputedStyle(html).backgroundColor.match(/\d+/)[0]);
      assert.ok((await red()) > 200);
      await page.emulateMedia({ colorScheme: "dark" });
      assert.ok((await red()) < 50);
    },
  ],
};
