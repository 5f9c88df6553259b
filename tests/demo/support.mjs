// Ways to work the demo's page.
import { readFile } from "node:fs/promises";
import { offline, root } from "../../scripts/tools.mjs";
import { startMock } from "../support/mock.mjs";
import { exec } from "../support/packed.mjs";

export const KEYS = { id: "ASIAMADEUPKEYID", secret: "made-up-secret", token: "made-up-token" };

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** Waits until `selector` has text that matches, and gives that text. */
export const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().textContent();

export async function count(page, name) {
  const text = await page.locator(`#counts dt:text-is("${name}") + dd`).textContent();
  return Number.parseFloat(text.replaceAll(",", ""));
}

export async function fill(page, fields) {
  for (const [id, value] of Object.entries(fields)) {
    if (["sample", "test", "type"].includes(id)) await page.selectOption(`#${id}`, value);
    else await page.fill(`#${id}`, String(value));
  }
}

/** Starts a scan with `fields` set, and gives what the page says at its end. */
export async function scanWith(page, fields = {}) {
  await fill(page, fields);
  await press(page, "Scan with these settings");
  return shows(page, "#status", /^(Done|Failed)/);
}

/** Fills in the form for a mock with `handler`, which gets no preflight requests. */
export async function useMock(page, t, handler, { cors = true } = {}) {
  const scans = [];
  const mock = await startMock(t, (request) => {
    if (cors) request.response.setHeader("access-control-allow-origin", "*");
    if (request.operation) return scans.push(request) && handler(request);
    const allowed = request.headers["access-control-request-headers"];
    return { body: "", headers: { "access-control-allow-headers": allowed, "access-control-max-age": 600 } };
  });
  await fill(page, {
    sample: "",
    table: "Mine",
    endpoint: mock.connection.endpoint,
    "access-key": KEYS.id,
    "secret-key": KEYS.secret,
    "session-token": KEYS.token,
  });
  return scans;
}

export async function downloaded(page, format) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, `Download ${format}`)]);
  return { name: download.suggestedFilename(), text: await readFile(await download.path(), "utf8") };
}

/** The cells of the rows in the document, the header first. */
export const cells = (page) =>
  page.$$eval("#items tr", (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

/** Runs the page's generated code in Node. */
export const runCode = (code) =>
  exec(process.execPath, ["--input-type=module", "--eval", code], { cwd: root, env: offline });
