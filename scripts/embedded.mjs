// The embedded DynamoDB: dynalite, in memory and on loopback.
import { once } from "node:events";
import { createRequire } from "node:module";
import {
  BatchWriteItemCommand,
  CreateTableCommand,
  DynamoDBClient,
  waitUntilTableExists,
} from "@aws-sdk/client-dynamodb";

/** @typedef {Record<string, import("@aws-sdk/client-dynamodb").AttributeValue>} TypedItem */

/** @type {(options: object) => import("node:http").Server} */
const dynalite = createRequire(import.meta.url)("dynalite");
const BATCH_ITEMS = 25;

export async function startEmbedded(port = 0) {
  const server = dynalite({ createTableMs: 0 }).listen(port, "127.0.0.1");
  await once(server, "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  /** Options for `scan()`. */
  const connection = {
    endpoint: `http://127.0.0.1:${address.port}`,
    region: "us-east-1",
    credentials: { accessKeyId: "test", secretAccessKey: "testtest" },
  };
  const client = new DynamoDBClient({ ...connection, credentials: { ...connection.credentials } });
  return {
    connection,
    client,
    /**
     * @param {string} name
     * @param {TypedItem[]} items
     * @param {TableShape} [shape]
     */
    createTable: (name, items, shape) => createTable(client, name, items, shape),
    async close() {
      client.destroy();
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

/**
 * @typedef {object} TableShape
 * @property {Record<string, "S" | "N" | "B">} [key] The partition key, and then any sort key. Default: a string `pk`.
 * @property {Record<string, Record<string, "S" | "N" | "B">>} [indexes] Global indexes and their keys.
 */

/**
 * @param {DynamoDBClient} client
 * @param {string} TableName
 * @param {TypedItem[]} items
 * @param {TableShape} [shape]
 */
export async function createTable(client, TableName, items, { key = { pk: "S" }, indexes } = {}) {
  /** @type {(key: object) => import("@aws-sdk/client-dynamodb").KeySchemaElement[]} */
  const schema = (key) =>
    Object.keys(key).map((AttributeName, at) => ({ AttributeName, KeyType: at ? "RANGE" : "HASH" }));
  /** @type {typeof key} */
  const types = Object.assign({}, key, ...Object.values(indexes ?? {}));
  await client.send(
    new CreateTableCommand({
      TableName,
      BillingMode: "PAY_PER_REQUEST",
      KeySchema: schema(key),
      AttributeDefinitions: Object.entries(types).map(([AttributeName, AttributeType]) => ({
        AttributeName,
        AttributeType,
      })),
      GlobalSecondaryIndexes:
        indexes &&
        Object.entries(indexes).map(([IndexName, key]) => ({
          IndexName,
          KeySchema: schema(key),
          Projection: { ProjectionType: "ALL" },
        })),
    }),
  );
  await waitUntilTableExists({ client, minDelay: 0.01, maxDelay: 0.1, maxWaitTime: 30 }, { TableName });
  for (let at = 0; at < items.length; at += BATCH_ITEMS) {
    const puts = items.slice(at, at + BATCH_ITEMS).map((Item) => ({ PutRequest: { Item } }));
    await client.send(new BatchWriteItemCommand({ RequestItems: { [TableName]: puts } }));
  }
}
