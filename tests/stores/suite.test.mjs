// One suite, which every store passes.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { localWorkerd } from "../../scripts/miniflare.mjs";
import { lacks } from "../../scripts/programs.mjs";
import { startMinio } from "../support/minio.mjs";
import { startServer } from "../support/mock.mjs";
import { scratch } from "../support/packed.mjs";
import { bytes, MIB, open } from "./support.mjs";

const noMinio = lacks.conda();
const server = noMinio ? undefined : await startMinio();
const miniflare = localWorkerd({
  modules: true,
  script: "export default {}",
  r2Buckets: ["B"],
});
after(() => Promise.all([server?.stop(), miniflare.dispose()]));

const PREFIX = "a b/c+ü";
let buckets = 0;

/** A site's files are written to its disk. */
const site = (servesRanges) => async (t, spend) => {
  const root = scratch();
  const url = await startServer(t, async ({ url, headers }, response) => {
    const file = await readFile(join(root, decodeURIComponent(url))).catch(() => {});
    if (!file) return response.writeHead(404).end();
    const [, from, to] = /^bytes=(\d*)-(\d+)$/.exec(headers.range) ?? [];
    if (!servesRanges || !to) return response.end(file);
    const start = from ? Number(from) : Math.max(file.length - to, 0);
    const end = from ? Math.min(Number(to) + 1, file.length) : file.length;
    if (start >= end) return response.writeHead(416).end();
    response.writeHead(206, { "content-range": `bytes ${start}-${end - 1}/${file.length}` });
    response.end(file.subarray(start, end));
  });
  return {
    ...open(`${url}/${encodeURI(PREFIX)}`, {}, spend, "read"),
    writable: open(join(root, PREFIX)).folder,
  };
};

const writable = {
  files: async (_, spend) => open(join(scratch(), PREFIX), {}, spend),
  S3: async (_, spend) => open(`s3://${await server.bucket()}/${PREFIX}`, { s3: server.s3 }, spend),
  R2: async (_, spend) =>
    open({ bucket: await miniflare.getR2Bucket("B"), prefix: `${++buckets}/${PREFIX}` }, {}, spend),
};

for (const [name, make] of Object.entries({
  ...writable,
  HTTP: site(true),
  "HTTP without ranges": site(false),
})) {
  describe(name, { skip: name === "S3" && noMinio }, () => {
    test("reads ranges, cut to the object", async (t) => {
      const { folder, writable = folder } = await make(t);
      await writable.upload("ten", [bytes("0123456789")]);
      await writable.upload("empty", []);
      const cases = [
        [0, 10],
        [2, 5],
        [9, 10],
        [7, 99],
        [10, 12],
        [50, 60],
        [4, 4],
        [0, 2 ** 60],
        [-3],
        [-10],
        [-99],
      ];
      for (const [key, whole] of [
        ["ten", "0123456789"],
        ["empty", ""],
      ]) {
        const versions = new Set();
        for (const [start, end] of cases) {
          const [part, size, version] = await folder.range(key, start, end ?? 0);
          assert.deepEqual(
            [Buffer.from(part).toString(), size],
            [whole.slice(start, end), whole.length],
            `${start}-${end}`,
          );
          versions.add(version);
        }
        assert.equal(versions.size, 1);
      }
    });

    test("has nothing for a missing key, a folder, or what is below a file", async (t) => {
      const { folder, writable = folder } = await make(t);
      await writable.write("in/file", "x");
      for (const key of ["none", "in", "in/file/below"]) {
        assert.equal(await folder.read(key), undefined);
        assert.equal(await folder.range(key, 0, 1), undefined);
        assert.equal(await folder.range(key, 0, 0), undefined);
      }
    });

    const odd = [
      "a b",
      "a+b",
      "a%20b",
      "a%",
      "q?x=1&y#z",
      "!'()*,;=@$",
      '<&>"',
      "注文/данные/😀",
      "~._-",
      " lead",
      "__proto__",
    ];

    test("takes keys with spaces, signs and other scripts", async (t) => {
      const { folder, writable = folder } = await make(t);
      for (const key of odd) await writable.write(key, key);
      for (const key of odd) assert.equal((await folder.read(key))[0], key);
    });

    test("lets no key leave the location", async (t) => {
      let requests = 0;
      const { folder } = await make(t, () => requests++);
      for (const key of ["../x", "a/../../x", "/x", "a//b", "./x", "..\\x", "", "a\0"]) {
        for (const call of [
          folder.read(key),
          folder.write(key, "x"),
          folder.remove(key),
          folder.upload(key, []),
        ]) {
          await assert.rejects(call, { code: "InvalidInput" });
        }
      }
      await assert.rejects(folder.list("../", false), { code: "InvalidInput" });
      assert.equal(requests, 0);
    });

    test("pays for each attempt, and makes none that is refused", async (t) => {
      let requests = 0;
      const { folder } = await make(t, () => {
        if (++requests > 2) throw new Error("No more");
      });
      await folder.read("a");
      await folder.range("a", 0, 1);
      await assert.rejects(folder.read("a"), (error) => error.cause.message === "No more");
      assert.equal(requests, 3);
    });

    if (!(name in writable)) {
      return test("is neither written nor listed", async (t) => {
        const { folder } = await make(t);
        for (const call of [
          () => folder.write("a", "x"),
          () => folder.remove("a"),
          () => folder.list("", false),
        ]) {
          await assert.rejects(call, { code: "Unsupported" });
        }
      });
    }

    test("creates once, and replaces only the version that was read", async (t) => {
      const { records } = await make(t);
      const first = await records.write("r", "1");
      assert.equal(await records.write("r", "2"), undefined);
      assert.deepEqual(await records.read("r"), { text: "1", version: first });
      const second = await records.write("r", "2", first);
      assert.equal(await records.write("r", "3", first), undefined);
      assert.deepEqual(await records.read("r"), { text: "2", version: second });
      await records.remove("r");
      await records.remove("r");
      assert.equal(await records.read("r"), undefined);
      // MinIO, unlike AWS, checks no version where there is no object.
      if (name !== "S3") assert.equal(await records.write("r", "4", second), undefined);
    });

    test("lets exactly one of several writers win", async (t) => {
      const { records } = await make(t);
      let version;
      for (let round = 0; round < 4; round++) {
        const versions = await Promise.all(
          [0, 1, 2, 3, 4].map((n) => records.write("r", `${round}.${n}`, version)),
        );
        assert.equal(versions.filter(Boolean).length, 1);
        version = versions.find(Boolean);
        assert.deepEqual(await records.read("r"), { text: `${round}.${versions.indexOf(version)}`, version });
      }
    });

    test("lists in byte order, by prefix, by level and after a key", async (t) => {
      const { folder } = await make(t);
      const keys = async (...query) => JSON.parse(await folder.list(...query)).map(({ key }) => key);
      assert.deepEqual(await keys("", false), []);
      for (const key of ["d/2", "d/1", "d/e/3", "da", "z", ...odd.map((key) => `odd/${key}`)])
        await folder.write(key, "abc");
      assert.deepEqual(JSON.parse(await folder.list("z", false)), [{ key: "z", size: 3 }]);
      assert.deepEqual(await keys("d", false), ["d/1", "d/2", "d/e/3", "da"]);
      assert.deepEqual(await keys("", true), ["d/", "da", "odd/", "z"]);
      assert.deepEqual(await keys("d/", true, "d/1"), ["d/2", "d/e/"]);
      assert.deepEqual(await keys("odd/", false), odd.map((key) => `odd/${key}`).sort());
      await folder.remove("d/e/3");
      assert.deepEqual(await keys("d/", true), ["d/1", "d/2"]);
    });

    test("lists past the end of a page", async (t) => {
      const { folder } = await make(t);
      const keys = Array.from({ length: 1010 }, (_, n) => `k ${String(n).padStart(4, "0")}`);
      for (let at = 0; at < keys.length; at += 50)
        await Promise.all(keys.slice(at, at + 50).map((key) => folder.write(key, "")));
      assert.deepEqual(
        JSON.parse(await folder.list("k", true, keys[1])).map(({ key }) => key),
        keys.slice(2),
      );
    });

    test("uploads uneven pieces as one object", async (t) => {
      const { folder } = await make(t);
      const pieces = [6, 7, 3.5].map((size) => randomBytes(size * MIB));
      const version = await folder.upload("big file", pieces);
      const [all, , found] = await folder.range("big file", 0, 20 * MIB);
      assert.ok(Buffer.concat(pieces).equals(all));
      assert.equal(found, version);
    });
  });
}
