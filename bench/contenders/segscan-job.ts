import { memoryLedger, openJob } from "segscan/jobs";
import { writeDelta } from "segscan/lake";
import { CREDENTIALS, newLocation, REGION, type Scan, SEGMENTS, s3Of, type Target } from "../protocol.ts";

function open({ endpoint, TableName }: Target) {
  const options = { endpoint, region: REGION, credentials: CREDENTIALS, segments: SEGMENTS };
  return openJob(memoryLedger(), "bench", { TableName }, options);
}

export const delta: Scan = async (target) =>
  (await writeDelta(await open(target), newLocation(), { s3: s3Of(target) })).items;

export const work: Scan = async (target) => {
  const job = await open(target);
  let count = 0;
  await job.work((items) => {
    count += items.length;
  });
  return count;
};
