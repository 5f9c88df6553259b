/** The reads that follow one line of pages. */

import { query, scanSegment } from "segscan";
import { CREDENTIALS, REGION, type Scan, type Target } from "../protocol.ts";
import { eachSegment } from "./common.ts";
import { discard } from "./segscan.ts";

const connection = ({ endpoint }: Target) => ({ endpoint, region: REGION, credentials: CREDENTIALS });

const open = (target: Target) =>
  query<{ pk?: string }>(
    {
      TableName: target.TableName,
      KeyConditionExpression: "pk = :pk",
      ExpressionAttributeValues: { ":pk": "all" },
    },
    connection(target),
  );

export const items: Scan = async (target) => {
  let count = 0;
  for await (const item of open(target).items()) if (item.pk !== undefined) count++;
  return count;
};

export const ndjson: Scan = (target) => {
  const reader = open(target);
  return discard(reader, reader.ndjson());
};

export const pages: Scan = async (target) => {
  let count = 0;
  await eachSegment(async ({ Segment: segment, TotalSegments: segments }) => {
    const { page } = scanSegment(
      { TableName: target.TableName },
      { ...connection(target), segment, segments },
    );
    let startKey: Record<string, unknown> | undefined;
    do {
      const { items, lastKey } = await page(startKey);
      count += items.length;
      startKey = lastKey;
    } while (startKey);
  });
  return count;
};
