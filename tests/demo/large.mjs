// The page over more items than a document could hold.
import assert from "node:assert/strict";
import { cells, scanWith, shows, useMock } from "./support.mjs";

/** One segment of `total` items, made as they are asked for. `more` is the JSON of further attributes. */
const generated =
  (total, pageItems, more = "") =>
  ({ input }) => {
    const from = Number(input.ExclusiveStartKey?.pk.S ?? 0);
    const items = Array.from({ length: pageItems }, (_, at) => `{"pk":{"S":"${from + at + 1}"}${more}}`);
    const next = from + pageItems < total ? `,"LastEvaluatedKey":{"pk":{"S":"${from + pageItems}"}}` : "";
    return { body: `{"Count":${pageItems},"ScannedCount":${pageItems},"Items":[${items}]${next}}` };
  };

/** In MB, after a collection: objects, and the bytes of buffers. */
async function memory(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("HeapProfiler.collectGarbage");
  const { usedSize, backingStorageSize } = await session.send("Runtime.getHeapUsage");
  return { objects: usedSize / 1e6, buffers: backingStorageSize / 1e6 };
}

export const cases = {
  "a million rows are all within reach, in little memory": [
    // Where Chromium's limit on an element's height is lowest.
    { deviceScaleFactor: 3, viewport: { width: 400, height: 700 } },
    async (page, t) => {
      await useMock(page, t, generated(1_000_000, 10_000, ',"tags":{"L":[{"N":"1"},{"S":"two"}]}'));
      assert.match(await scanWith(page, { segments: 1 }), /all 1,000,000 items/);
      assert.equal(await page.textContent("#held"), "1,000,000 rows");
      await page.selectOption("#range", "From row 750,001");
      assert.deepEqual((await cells(page))[1], ["750,001", "750001", '[1,"two"]']);
      await page.locator("#scroller").scrollIntoViewIfNeeded();
      await page.$eval("#scroller", (scroller) => scroller.scrollTo(0, scroller.scrollHeight));
      const last = await page.locator("#items tr", { hasText: "1,000,0001000000" }).boundingBox();
      const view = await page.locator("#scroller").boundingBox();
      assert.ok(last.y > view.y && last.y + last.height <= view.y + view.height);
      assert.ok((await cells(page)).length < 50);
      const { objects, buffers } = await memory(page);
      assert.ok(objects < 30 && buffers < 100, `${objects} MB of objects, ${buffers} MB of buffers`);
    },
  ],

  async "past its budget the table says what it does not hold, and a download takes no page memory"(page, t) {
    const wide = Array.from({ length: 45 }, (_, at) => `,"a${at}":{"S":"${"x".repeat(300)}"}`).join("");
    const serve = generated(24_000, 100, wide);
    let beforeLastPage = () => {};
    await useMock(page, t, async (request) => {
      if (request.input.ExclusiveStartKey?.pk.S === "23900") await beforeLastPage();
      return serve(request);
    });
    await scanWith(page, { segments: 1 });
    assert.match(await page.textContent("#held"), /^24,000 rows. The page holds only the first 21,\d{3};/);
    assert.equal((await cells(page))[0].at(-1), "(other attributes)");
    const held = await memory(page);
    assert.ok(held.objects + held.buffers < 320);

    let during;
    beforeLastPage = async () => {
      during = await memory(page);
    };
    await page.click("#ndjson");
    assert.match(
      await shows(page, "#download-status", /^(Downloaded|Nothing)/),
      /all 24,000 items, 33\d\.\d MB/,
    );
    assert.ok(during.objects + during.buffers < held.objects + held.buffers + 60);
  },
};
