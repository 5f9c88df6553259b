// The page over an endpoint of the user's own, with faults.
import assert from "node:assert/strict";
import { failure, numbered, table } from "../support/mock.mjs";
import { cells, count, fill, KEYS, press, runCode, scanWith, shows, useMock } from "./support.mjs";

/** Answers as `serve` does, but holds every page after a segment's first until `release()`. */
function gated(serve) {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const handler = async (request) => {
    if (request.input.ExclusiveStartKey) await released;
    return serve(request);
  };
  return { handler, release };
}

/** Scrolls through the whole table. */
async function allKeys(page, rows) {
  const keys = new Map();
  while (keys.size < rows) {
    await page.$eval("#scroller", (scroller, row) => scroller.scrollTo(0, row * 28), keys.size);
    await page.locator(`#items tr[aria-rowindex="${keys.size + 2}"]`).waitFor();
    for (const [row, key] of (await cells(page)).slice(1)) keys.set(row, key);
  }
  return [...keys.values()].sort();
}

const keysOf = (items) => items.map(({ pk }) => pk.S).sort();

export const cases = {
  async "pause holds the segments back, and resume after a cancel gives each item once"(page, t) {
    const items = numbered(300);
    const { handler, release } = gated(table(items));
    const scans = await useMock(page, t, handler);
    await fill(page, { segments: 3 });
    await press(page, "Scan with these settings");
    await shows(page, "#held", /^30 rows/);
    await press(page, "Pause");
    release();
    await page.locator('.lane[data-state="consumer"]').nth(2).waitFor();
    assert.ok(scans.length <= 12 && (await count(page, "Buffered")) > 0);
    assert.equal(await count(page, "Items"), 30);

    await press(page, "Cancel");
    await shows(page, "#status", "Cancelled after 30 items");
    assert.deepEqual(await page.locator(".lane .state").allTextContents(), Array(3).fill("stopped"));
    await fill(page, { segments: 4 });
    assert.ok(await page.locator("#resume").isDisabled());
    await fill(page, { segments: 3 });
    await press(page, "Resume from cursor");
    await shows(page, "#status", "Done: all 300 items");
    assert.equal(await page.textContent("#held"), "300 rows");
    assert.deepEqual(await allKeys(page, 300), keysOf(items));
  },

  async "a scan whose credentials expire fails clearly, and resumes with new ones"(page, t) {
    const items = numbered(60);
    await useMock(page, t, (request) =>
      request.input.ExclusiveStartKey && request.headers["x-amz-security-token"] === KEYS.token
        ? failure("ExpiredTokenException")
        : table(items)(request),
    );
    assert.match(await scanWith(page, { segments: 2 }), /^Failed after \d+ items. ExpiredTokenException/);
    assert.deepEqual(await page.locator(".lane .state").allTextContents(), ["stopped", "stopped"]);
    await fill(page, { "session-token": "renewed" });
    await press(page, "Resume from cursor");
    await shows(page, "#status", "Done: all 60 items");
    assert.deepEqual(await allKeys(page, 60), keysOf(items));
  },

  async "credentials sign requests, and are nowhere else"(page, t) {
    const scans = await useMock(page, t, table(numbered(5)));
    await page.press("#secret-key", "Enter");
    await shows(page, "#status", "Done: all 5 items");
    assert.ok(scans[0].headers.authorization.includes(KEYS.id));
    assert.equal(scans[0].headers["x-amz-security-token"], KEYS.token);
    await fill(page, { endpoint: `http://${KEYS.id}:${KEYS.secret}@127.0.0.1` });
    assert.match(await page.textContent("#code"), /no user name/);
    await fill(page, { endpoint: `http://${scans[0].headers.host}` });
    const visible = page.url() + (await page.content());
    assert.match(visible, /TableName: "Mine"/);
    for (const key of Object.values(KEYS)) assert.ok(!visible.includes(key));
    assert.deepEqual(await page.context().storageState({ indexedDB: true }), { cookies: [], origins: [] });
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
    await page.reload();
    for (const id of ["access-key", "secret-key", "session-token"])
      assert.equal(await page.inputValue(`#${id}`), "");
  },

  async "a CORS failure gets a hint at the first retry"(page, t) {
    await useMock(page, t, table([]), { cors: false });
    await press(page, "Scan with these settings");
    const hint = await shows(page, "#status", /^Retrying.*CORS/);
    assert.ok(hint.includes(`Access-Control-Allow-Origin: ${new URL(page.url()).origin}`));
  },

  async "names, values and errors stay text, in the page and in the code"(page, t) {
    const text = `</script><b id="bold">"it's" \\ \`$\{1}\` &amp;</b>`;
    const item = { pk: { S: text }, [text]: { L: [{ S: "<i>" }] }, ["__proto__"]: { S: "own" } };
    let serve = table([item]);
    const scans = await useMock(page, t, (request) => serve(request));
    await scanWith(page, { segments: 1, attribute: text, value: text });
    assert.deepEqual(await cells(page), [
      ["#", "pk", text, "__proto__"],
      ["1", text, '["<i>"]', "own"],
    ]);
    const code = await page.textContent("#code");
    assert.ok(!code.includes("</script"));
    await runCode(code);
    assert.equal(scans.length, 2);
    for (const { input } of scans) {
      assert.deepEqual(input.ExpressionAttributeNames, { "#name": text });
      assert.deepEqual(input.ExpressionAttributeValues, { ":value": { S: text } });
    }
    serve = () => failure("ValidationException", 400, text);
    assert.ok((await scanWith(page)).includes(text));
    assert.equal(await page.locator("#bold, i").count(), 0);
  },

  async "a download that fails or is cancelled saves nothing"(page, t) {
    const saved = [];
    page.on("download", (download) => saved.push(download.suggestedFilename()));
    const whole = table(numbered(100));
    let serve = (request) =>
      request.input.ExclusiveStartKey?.pk.S === "k49" ? failure("ResourceNotFoundException") : whole(request);
    await useMock(page, t, (request) => serve(request));
    await fill(page, { segments: 1 });
    for (const format of ["NDJSON", "CSV"]) {
      await press(page, `Download ${format}`);
      await shows(page, "#download-status", "Nothing was saved. ResourceNotFoundException");
    }
    serve = gated(whole).handler;
    await press(page, "Download NDJSON");
    await shows(page, "#download-status", /so far/);
    await press(page, "Cancel download");
    await shows(page, "#download-status", "Nothing was saved. Cancelled");

    serve = whole;
    await fill(page, { table: "Whole" });
    await Promise.all([page.waitForEvent("download"), press(page, "Download NDJSON")]);
    assert.deepEqual(saved, ["Whole.ndjson"]);
  },

  async "the race asks both sides for the same pages, and has no result when their counts differ"(page, t) {
    const isSdk = ({ headers }) => "amz-sdk-invocation-id" in headers;
    let lost = 0;
    const scans = await useMock(page, t, (request) =>
      table(numbered(isSdk(request) ? 90 - lost : 90))(request),
    );
    await fill(page, { segments: 3, attribute: "n", type: "number", value: "0.10000000000000000000000001" });
    await press(page, "Race");
    assert.match(await shows(page, "#race-status", /^(Both|No result)/), /Both saw 90 items/);
    const asked = (requests) =>
      requests
        .map(({ input }) => [
          input.Segment,
          input.TotalSegments,
          input.ExclusiveStartKey,
          input.Limit,
          input.ExpressionAttributeValues,
        ])
        .map((fields) => JSON.stringify(fields))
        .sort();
    assert.equal(scans.length, 27);
    assert.deepEqual(asked(scans.filter(isSdk)), asked(scans.slice(9, 18).filter((scan) => !isSdk(scan))));

    lost = 1;
    await press(page, "Race");
    await shows(page, "#race-status", "No result. AWS SDK saw 89 items");
    assert.equal(await page.textContent("#heats"), "");
  },
};
