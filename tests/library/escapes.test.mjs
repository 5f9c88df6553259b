// Long strings with escapes reach JS by another way than short ones.
import assert from "node:assert/strict";
import { test } from "node:test";
import { numbered } from "../support/mock.mjs";
import { readerOf } from "../support/reading.mjs";

test("strings with escapes come back as they were, at any length", async () => {
  const pieces = ['{"a":"b"}', 'x\\"\\\\', "line\n\t\0", '"é"', '"\ud83d'];
  const texts = pieces.flatMap((piece) => [1, 20, 40, 400].map((count) => piece.repeat(count)));
  const items = numbered(texts.length).map((item, at) => ({ ...item, text: { S: texts[at] } }));
  const read = await readerOf(items).toArray();
  assert.deepEqual(
    read.toSorted((a, b) => a.n - b.n).map(({ text }) => text),
    texts,
  );
});
