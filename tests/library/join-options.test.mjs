// What a join's description may hold. Anything else fails before any request.
import assert from "node:assert/strict";
import { test } from "node:test";
import { scan } from "segscan";
import { batchReply, keysIn, notes, user } from "../support/joined.mjs";
import { seeded } from "../support/random.mjs";
import { answering, coded, input, range } from "../support/reading.mjs";

const open = (join) => scan(input, { ...answering(() => assert.fail("A request")), join });
const withTemplate = (pk) => ({ it: { ...user, get: { pk } } });

async function keyOf(template, parent) {
  const options = answering((request) =>
    keysIn(request).length > 0 ? batchReply(request) : { Items: [parent] },
  );
  const [row] = await scan(input, { ...options, segments: 1, join: withTemplate(template) }).toArray();
  return row.it.pk;
}

test("malformed templates are refused by name", () => {
  const texts = [
    "",
    "{",
    "}",
    "{}",
    "{ }",
    "a{b",
    "{a}}",
    "{{a}",
    "{a.}",
    "{.a}",
    "{a..b}",
    "{a[}",
    "{a[-1]}",
  ];
  const more = ["{a[b]}", '{[""]}', '{["\\x"]}', "{a{b}}", '{["\\ud800"]}', "x".repeat(4097)];
  const values = [null, undefined, true, Number.NaN, ["{a}"], { a: 1 }, new Uint8Array(), () => "a"];
  for (const template of [...texts, ...more, ...values]) {
    assert.throws(
      () => open(withTemplate(template)),
      coded("InvalidInput", /join\.it\.get\.pk/),
      String(template),
    );
  }
  assert.throws(() => open(withTemplate("\ud800{a}")), coded("InvalidInput", /Unicode/));
  assert.throws(() => open(withTemplate("é{a}-{b.}")), coded("InvalidInput", /at character 6:/));
});

test("malformed joins are refused by name", () => {
  const nested = (depth) => (depth === 0 ? undefined : { it: { ...user, join: nested(depth - 1) } });
  const many = (count) => Object.fromEntries(range(count).map((n) => [`j${n}`, user]));
  const cyclic = { it: { ...user } };
  cyclic.it.join = cyclic;
  for (const [join, message] of [
    [[user], /options\.join must be an object/],
    [{ it: null }, /join\.it must be an object/],
    [{ "": user }, /without a name/],
    [{ it: { TableName: "Users" } }, /either get or query/],
    [{ it: { ...user, ...notes } }, /either get or query/],
    [{ it: { get: user.get } }, /it\.TableName/],
    [{ it: { ...user, get: {} } }, /partition key/],
    [{ it: { ...user, get: { a: 1, b: 2, c: 3 } } }, /partition key/],
    [{ it: { ...user, IndexName: "byName" } }, /IndexName.*Use query/],
    [{ it: { ...user, FilterExpression: "a = b" } }, /FilterExpression.*Use query/],
    [{ it: { ...user, onMissingKey: null } }, /onMissingKey/],
    [{ it: { ...user, consistentRead: true } }, /did you mean ConsistentRead/],
    [{ it: { ...notes, Limit: 0 } }, /it\.Limit/],
    [{ it: { ...notes, query: { a: { gte: 1 } } } }, /partition key/],
    [{ it: { ...notes, query: { a: 1, b: { gt: 1, lt: 2 } } } }, /query\.b must be/],
    [{ it: { ...notes, query: { a: 1, b: { between: [1] } } } }, /query\.b must be/],
    [{ it: { ...notes, query: { a: 1, b: { constructor: 1 } } } }, /query\.b must be/],
    [{ it: { ...user, join: { inner: { ...user, get: { pk: "{" } } } } }, /it\.join\.inner\.get\.pk/],
    [nested(17), /16 deep/],
    [cyclic, /16 deep/],
    [many(65), /at most 64/],
  ]) {
    assert.throws(() => open(join), coded("InvalidInput", message));
  }
  assert.equal(Object.keys(open(nested(16)).stats().joins).length, 16);
  assert.equal(Object.keys(open(many(64)).stats().joins).length, 64);
});

const PIECES = [
  "{",
  "}",
  "{{",
  "}}",
  "[",
  "]",
  '"',
  '["',
  '"]',
  "\\",
  ".",
  " ",
  "\n",
  "a",
  "0",
  "é",
  "😀",
  "{a}",
];

test("a random template is accepted or is InvalidInput", () => {
  const { pick, some } = seeded(1);
  const outcomes = new Set();
  const short = () => some(7, () => pick(PIECES)).join("");
  // Long runs that fail only at their end, on which a backtracking parser would never finish.
  const runs = ["a", "a ", " ", "a.", "a .", "[0]", '["a"]', ".[0]", '["', "\\\\", '\\"', "{{", "{a}", "{ "];
  const long = [...runs, ...range(60).map(short)].flatMap((run) =>
    ["", "{", "{a", '{["'].map(
      (start) => `${start.padEnd(4095, run).toWellFormed()}${pick(["{", "}", "]"])}`,
    ),
  );
  for (const template of [...range(400).map(short), ...long]) {
    try {
      open(withTemplate(template));
      outcomes.add("accepted");
    } catch (error) {
      outcomes.add(error.code ?? error);
    }
  }
  assert.deepEqual(outcomes, new Set(["accepted", "InvalidInput"]));
});

test("any text and any name can be written in a template, and values are never read as one", async () => {
  const { pick, some } = seeded(2);
  const word = () => [pick(PIECES), ...some(4, () => pick(PIECES))].join("");
  const escaped = (text) => text.replace(/[{}]/g, "$&$&");
  for (const _ of range(100)) {
    const [before, outer, inner, value, after] = range(5).map(word);
    const template = `${escaped(before)}{[${JSON.stringify(outer)}][${JSON.stringify(inner)}]}${escaped(after)}`;
    assert.equal(
      await keyOf(template, { [outer]: { M: { [inner]: { S: value } } } }),
      before + value + after,
      template,
    );
  }
});

test("a number in a text has every digit and no exponent", async () => {
  assert.equal(
    await keyOf("#{a}#{b}", { a: { N: "9007199254740993" }, b: { N: "1.50E-7" } }),
    "#9007199254740993#0.00000015",
  );
});
