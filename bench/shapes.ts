/** Seeded items in DynamoDB JSON. Each has a `pk`, and no text holds a line break, so rows can be counted. */

type Item = Record<string, object>;

/** A linear congruential generator, with the draws the shapes need. */
class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = seed;
  }

  fraction(): number {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return this.state / 2 ** 32;
  }
  below = (limit: number) => Math.floor(this.fraction() * limit);
  chance = (probability: number) => this.fraction() < probability;
  oneOf = <T>(choices: readonly T[]) => choices[this.below(choices.length)] as T;
  hex = (digits: number) => times(digits, () => this.below(16).toString(16)).join("");
  words = (count: number, from = ENGLISH) => times(count, () => this.oneOf(from)).join(" ");
  date = () => new Date(1.7e12 + this.below(6e10)).toISOString();
  price = (limit: number) => Number((this.fraction() * limit).toFixed(2));
  double = (limit: number) => (this.fraction() + this.fraction() / 2 ** 32) * limit;
  id64 = () => BigInt(`0x1${this.hex(15)}`);
  base64 = (bytes: number) => btoa(String.fromCharCode(...times(bytes, () => this.below(256))));
  shuffle = (item: Item): Item =>
    Object.fromEntries(
      Object.entries(item)
        .map((entry) => ({ entry, rank: this.fraction() }))
        .sort((a, b) => a.rank - b.rank)
        .map(({ entry }) => entry),
    );
}

const ENGLISH =
  "order table river stone quick amber north cable green fleet paper lunar micro delta shore".split(" ");
const WORLD = "注文 東京都 配送済み заказ Москва παραγγελία طلب 주문 ऑर्डर größe café 📦".split(" ");

const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, i) => make(i));
const distinct = (count: number, make: () => string) => [...new Set(times(count, make))];
const S = (S: string) => ({ S });
const N = (value: number | bigint) => ({ N: String(value) });
const BOOL = (BOOL: boolean) => ({ BOOL });
const M = (M: Item) => ({ M });
const L = (L: object[]) => ({ L });

const order = (d: Dice, id: number, words = ENGLISH): Item => ({
  pk: S(`ORDER#${id}`),
  sk: S(d.date()),
  status: S(d.oneOf(["NEW", "PAID", "SENT"])),
  total: N(d.price(900)),
  customer: M({
    id: S(d.hex(16)),
    name: S(d.words(2, words)),
    vip: BOOL(d.chance(0.1)),
    address: M({ street: S(d.words(3, words)), city: S(d.words(1, words)), zip: S(d.hex(5)) }),
  }),
  lines: L(
    times(1 + d.below(6), () =>
      M({ sku: S(d.hex(10)), qty: N(1 + d.below(9)), price: N(d.price(99)), title: S(d.words(4, words)) }),
    ),
  ),
  note: d.chance(0.5) ? { NULL: true } : S(d.words(12, words)),
});

const entities: ((d: Dice) => Item)[] = [
  (d) => ({
    type: S("user"),
    email: S(`${d.hex(8)}@example.com`),
    name: S(d.words(2)),
    admin: BOOL(d.chance(0.1)),
  }),
  (d) => ({
    type: S("session"),
    ttl: N(1.7e9 + d.below(1e7)),
    device: M({ os: S(d.words(1)), id: S(d.hex(12)) }),
  }),
  (d) => ({ type: S("invoice"), amount: N(d.price(5000)), tags: L(times(d.below(4), () => S(d.words(1)))) }),
  (d) => ({ type: S("event"), payload: S(JSON.stringify({ action: d.words(1), target: d.hex(12) })) }),
];

const branch = (d: Dice, depth: number): object => {
  if (depth === 0) return S(d.words(1));
  return d.chance(0.3)
    ? L([branch(d, depth - 1)])
    : M({ n: N(d.below(100)), [d.words(1)]: branch(d, depth - 1) });
};

export const shapes = {
  small: (d, id) => ({
    pk: S(`USER#${id}`),
    sk: S(`S#${d.hex(8)}`),
    n: N(d.below(1e6)),
    ok: BOOL(d.chance(0.5)),
    ttl: N(1.7e9 + d.below(1e7)),
  }),
  orders: (d, id) => order(d, id),
  vectors: (d, id) => ({
    pk: S(`V#${id}`),
    label: S(d.words(3)),
    embedding: L(times(384, () => N(Number((d.fraction() * 2 - 1).toFixed(6))))),
  }),
  text: (d, id) => ({ pk: S(`DOC#${id}`), title: S(d.words(6)), body: S(d.words(1500)), at: S(d.date()) }),
  "single-table": (d, id) =>
    d.shuffle({
      pk: S(`ENTITY#${id}`),
      sk: S(d.date()),
      ...(d.chance(0.5) && { gsi1pk: S(`TENANT#${d.hex(4)}`) }),
      ...d.oneOf(entities)(d),
    }),
  sets: (d, id) => ({
    pk: S(`ACCOUNT#${id}`),
    id: N(d.id64()),
    roles: { SS: distinct(1 + d.below(5), () => d.words(1)) },
    scores: { NS: distinct(1 + d.below(6), () => String(d.below(1000))) },
    digest: { B: d.base64(32) },
    keys: { BS: distinct(1 + d.below(2), () => d.base64(16)) },
  }),
  wide: (d, id) => ({
    pk: S(`DEVICE#${id}`),
    ...Object.fromEntries(
      times(50, (i) => [`sensor${i}`, M({ value: N(d.below(1000)), ok: BOOL(d.chance(0.9)) })]),
    ),
  }),
  scripts: (d, id) => ({ ...order(d, id, WORLD), review: S(d.words(40, WORLD)) }),
  doubles: (d, id) => ({
    pk: S(`TRACK#${id}`),
    lat: N(d.double(180) - 90),
    lon: N(d.double(360) - 180),
    samples: L(times(16, () => N(d.double(100)))),
  }),
  ids: (d, id) => ({
    pk: S(`POST#${id}`),
    id: N(d.id64()),
    author: N(d.id64()),
    at: N(1_700_000_000_000_000_000n + BigInt(d.below(2 ** 31))),
    mentions: L(times(d.below(5), () => N(d.id64()))),
  }),
  "json-text": (d, id) => ({
    pk: S(`EVENT#${id}`),
    at: S(d.date()),
    payload: S(JSON.stringify(order(d, id))),
  }),
  "id-maps": (d, id) => ({
    pk: S(`ROOM#${id}`),
    members: M(
      Object.fromEntries(
        times(1 + d.below(12), () => [d.hex(24), M({ role: S(d.words(1)), seen: N(d.below(1e9)) })]),
      ),
    ),
  }),
  huge: (d, id) => ({
    pk: S(`LOG#${id}`),
    entries: L(times(5500, () => M({ at: N(d.below(1e9)), level: S(d.words(1)), text: S(d.words(7)) }))),
  }),
  deep: (d, id) => ({ pk: S(`TREE#${id}`), root: branch(d, 30) }),
} satisfies Record<string, (dice: Dice, id: number) => Item>;

export type Shape = keyof typeof shapes;

/** Items as JSON text. Different seeds give different keys. */
export function render(shape: Shape, seed: number, count: number): string[] {
  const dice = new Dice(seed);
  return times(count, (index) => JSON.stringify(shapes[shape](dice, seed * 1e5 + index)));
}
