// Short ways to write values in DynamoDB JSON.

export const [S, N, B, M, L] = ["S", "N", "B", "M", "L"].map((type) => (value) => ({
  [type]: typeof value === "object" ? value : String(value),
}));
export const NULL = { NULL: true };
