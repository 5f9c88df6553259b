import { memoryLedger, openJob } from "segscan/jobs";
import { CREDENTIALS, REGION, type Scan, SEGMENTS } from "../protocol.ts";

export const work: Scan = async ({ endpoint, TableName }) => {
  const options = { endpoint, region: REGION, credentials: CREDENTIALS, segments: SEGMENTS };
  const job = await openJob(memoryLedger(), "bench", { TableName }, options);
  let count = 0;
  await job.work((items) => {
    count += items.length;
  });
  return count;
};
