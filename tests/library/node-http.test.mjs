// On Node, requests pass its fetch by, unless that has been set up to take another way.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { coded, serve } from "../support/reading.mjs";

const EMPTY = { Items: [], Count: 0 };

test("a dispatcher with settings of its own gets the requests", async (t) => {
  const mock = await serve(t, () => EMPTY);
  /** Only fetch names itself. */
  const usesFetch = async () => {
    await mock.scan({ segments: 1 }).toArray();
    return "user-agent" in mock.requests.at(-1).headers;
  };
  // This has Node set up its default dispatcher.
  await (await fetch("data:,")).text();
  assert.equal(await usesFetch(), false);

  const key = Symbol.for("undici.globalDispatcher.2");
  const plain = globalThis[key];
  t.after(() => Object.assign(globalThis, { [key]: plain }));
  class ProxyAgent extends plain.constructor {}
  for (const dispatcher of [new ProxyAgent(), new plain.constructor({ connect: { timeout: 9000 } })]) {
    globalThis[key] = dispatcher;
    assert.equal(await usesFetch(), true);
  }
});

test("a small reply that inflates past any page's size is refused at once", async (t) => {
  const body = gzipSync(Buffer.alloc(65 * 2 ** 20, " "), { level: 1 });
  const bomb = await serve(t, () => ({ body, headers: { "content-encoding": "gzip" } }));
  await assert.rejects(bomb.scan({ segments: 1 }).toArray(), coded("BadResponse", /64 MiB/));
  assert.equal(bomb.requests.length, 1);
});

test("each protocol gets its own client", async (t) => {
  const mock = await serve(t, () => EMPTY);
  assert.deepEqual(await mock.scan({ segments: 1 }).toArray(), []);
  const endpoint = mock.connection.endpoint.replace("http:", "https:");
  const secure = mock.scan({ segments: 1, endpoint, retry: { attempts: 1 } });
  await assert.rejects(secure.toArray(), coded("NetworkError", /SSL/));
  assert.equal(mock.requests.length, 1);
});
