// What is particular to files, R2 and web sites.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { startServer } from "../support/mock.mjs";
import { scratch } from "../support/packed.mjs";
import { open, storesUrl } from "./support.mjs";

const inProcess = (script, ...args) =>
  promisify(execFile)(process.execPath, [
    "--input-type=module",
    "-e",
    `import { open } from "${storesUrl}";${script}`,
    ...args,
  ]);

test("a path and its file: URL are one place, which needs no region", async () => {
  const path = join(scratch(), "a b#c");
  await open(path).records.write("k", "x");
  for (const location of [pathToFileURL(path), pathToFileURL(path).href, `${relative(".", path)}/`]) {
    assert.equal((await open(location).records.read("k")).text, "x");
    assert.equal(open(location).url, open(path).url);
  }
  assert.deepEqual(readdirSync(path), ["k"]);
});

test("a file system's error keeps its code, and names the file", async () => {
  const path = join(scratch(), "file");
  writeFileSync(path, "");
  await assert.rejects(open(path).records.write("in/k", "x"), { code: "ENOTDIR", message: /file\/in\/k/ });
});

test("processes that count in one file lose no step", async () => {
  const path = scratch();
  const count = `const { records } = open(process.argv[1]);
    for (let own = 0; own < 40; ) {
      const found = await records.read("n");
      if (await records.write("n", String(Number(found?.text ?? 0) + 1), found?.version)) own++;
    }`;
  await Promise.all([1, 2, 3].map(() => inProcess(count, path)));
  assert.equal((await open(path).records.read("n")).text, "120");
});

test("a writer that is killed before its rename leaves the old file, and no lock", async () => {
  const path = scratch();
  const { records, folder } = open(path);
  const version = await records.write("k", "old");
  const die = `import fs from "node:fs/promises"; import { syncBuiltinESMExports } from "node:module";
    fs.rename = () => process.kill(process.pid, "SIGKILL");
    syncBuiltinESMExports();
    await open(process.argv[1]).records.write("k", "new", process.argv[2]);`;
  await assert.rejects(inProcess(die, path, version), { signal: "SIGKILL" });
  assert.deepEqual(JSON.parse(await folder.list("", false)), [{ key: "k", size: 3 }]);
  assert.ok(await records.write("k", "next", version));
  assert.deepEqual(readdirSync(path), ["k"]);
});

test("R2's passing faults are retried, and its others are not", async () => {
  const faults = [
    "put: We encountered an internal error. (10001)",
    "Network connection lost.",
    "put: Reduce your rate. (10058)",
  ];
  const bucket = {
    createMultipartUpload() {},
    put: async () => (faults.length > 0 ? Promise.reject(new Error(faults.shift())) : { etag: "v" }),
  };
  const { records } = open({ bucket });
  assert.equal(await records.write("k", "x"), "v");
  for (const [fault, code] of [
    ["put: Bad name. (10020)", "InvalidObjectName"],
    ["Too many subrequests.", "PlatformLimit"],
  ]) {
    faults.push(fault);
    await assert.rejects(records.write("k", "x"), { code, message: /r2:\/k/ });
  }
});

const site = (url, options = {}) => open(url, options, undefined, "read").folder;

test("a server that ignores Range sends each file once", async (t) => {
  let requests = 0;
  const folder = site(await startServer(t, (_, response) => response.end(`0123456789${requests++}`)));
  await folder.range("k", 0, 1);
  const parts = await Promise.all([2, 4, 6].map((at) => folder.range("other", at, at + 2)));
  assert.equal(
    Buffer.concat([...parts.map(([part]) => part), (await folder.range("k", -1, 0))[0]]).toString(),
    "2345670",
  );
  assert.equal(requests, 2);
});

test("a huge file that is not served in ranges is refused at once", async (t) => {
  const url = await startServer(t, (_, response) =>
    response.writeHead(200, { "content-length": 2 ** 32 }).write("x"),
  );
  await assert.rejects(site(url).range("k", 0, 1), { code: "Unsupported", message: /\/k.*ignores Range/ });
});

test("another range than was asked for is never used", async (t) => {
  for (const range of ["bytes 0-1/10", "bytes 2-3/10", "bytes 2-3/*"]) {
    const url = await startServer(t, (_, response) =>
      response.writeHead(206, { "content-range": range }).end("xx"),
    );
    await assert.rejects(site(url, { retry: { attempts: 2 } }).range("k", 2, 6), { code: "BadResponse" });
  }
});

test("a query goes with each request, through redirects, and into no message", async (t) => {
  const url = await startServer(t, ({ url, socket }, response) => {
    if (url === "/k?sig=secret") return response.writeHead(302, { location: "/moved" }).end();
    if (url.startsWith("/denied")) return response.writeHead(403).end();
    return url === "/moved" ? response.end("x") : socket.destroy();
  });
  const folder = site(`${url}?sig=secret`, { retry: { attempts: 1 } });
  assert.equal((await folder.read("k"))[0], "x");
  for (const [key, code] of [
    ["denied", "AccessDenied"],
    ["dropped", "NetworkError"],
  ]) {
    await assert.rejects(
      folder.read(key),
      (error) => error.code === code && !error.message.includes("secret"),
    );
  }
});

test("plain HTTP is only for this machine", () => {
  assert.throws(() => site("http://files.invalid/x"), { code: "InvalidInput", message: /must use https/ });
});
