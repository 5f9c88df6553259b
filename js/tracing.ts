// Spans under OpenTelemetry's names for DynamoDB and S3.
import type { Span, Tracer } from "./types.ts";

const [CLIENT_KIND, ERROR_STATUS] = [2, 2];

/** `JsSpan` in `src/wasm/host/host.rs`. The arguments are JSON of the types in `src/host.rs`. */
export interface CallSpan {
  retry(error: string): void;
  succeed(end: string, requestId: string | undefined): void;
  fail(error: string): void;
  end(): void;
}

const parse = (json: string) => JSON.parse(json, (_, value) => value ?? undefined);
const defined = <T>(attributes: Record<string, T | undefined>) =>
  Object.entries(attributes).filter((entry): entry is [string, T] => entry[1] !== undefined);

export function startSpan(tracer: Tracer, region: string | undefined, call: string): CallSpan {
  const { object, operation, table } = parse(call);
  const { service, attributes } = object ? inStore(object, operation, region) : inTable(call, region);
  const options = {
    kind: CLIENT_KIND,
    attributes: Object.fromEntries(defined<string | string[]>(attributes)),
  };
  const span = quietly(() => tracer.startSpan(`${service}.${operation}`, options));
  const step =
    <A extends unknown[]>(record: (span: Span, ...args: A) => unknown) =>
    (...args: A) =>
      span && quietly(() => record(span, ...args));
  const setAll = (span: Span, attributes: Record<string, string | number | string[] | undefined>) => {
    for (const [name, value] of defined(attributes)) span.setAttribute(name, value);
  };
  return {
    retry: step((span, error: string) => span.addEvent("retry", { "error.type": parse(error).code })),
    succeed: step((span, end: string, requestId: string | undefined) => {
      const { count, scanned, readUnits } = parse(end);
      const capacity = JSON.stringify({ TableName: table, CapacityUnits: readUnits });
      setAll(span, {
        "aws.request_id": requestId,
        "aws.dynamodb.count": count,
        "aws.dynamodb.scanned_count": scanned,
        "aws.dynamodb.consumed_capacity": readUnits === undefined ? undefined : [capacity],
      });
    }),
    fail: step((span, error: string) => {
      const { code, message, requestId } = parse(error);
      setAll(span, { "error.type": code, "aws.request_id": requestId });
      span.setStatus({ code: ERROR_STATUS, message });
    }),
    end: step((span) => span.end()),
  };
}

function inTable(call: string, region: string | undefined) {
  const { operation, table, index, projection, consistent, segment, segments, limit, select } = parse(call);
  const attributes = {
    "db.system.name": "aws.dynamodb",
    "rpc.system": "aws-api",
    "rpc.service": "DynamoDB",
    "rpc.method": operation,
    "cloud.region": region,
    "aws.dynamodb.table_names": [table],
    "aws.dynamodb.index_name": index,
    "aws.dynamodb.projection": projection,
    "aws.dynamodb.consistent_read": consistent,
    "aws.dynamodb.select": select,
    "aws.dynamodb.limit": limit,
    "aws.dynamodb.segment": segment,
    "aws.dynamodb.total_segments": segments,
  };
  return { service: "DynamoDB", attributes };
}

function inStore(url: string, operation: string, region: string | undefined) {
  const [, bucket, key] = /^s3:\/\/([^/]*)\/(.*)/s.exec(url) ?? [];
  if (!bucket) return { service: url.startsWith("r2:") ? "R2" : "HTTP", attributes: { "url.full": url } };
  const rpc = { "rpc.system": "aws-api", "rpc.service": "S3", "rpc.method": operation };
  return {
    service: "S3",
    attributes: { ...rpc, "cloud.region": region, "aws.s3.bucket": bucket, "aws.s3.key": key },
  };
}

/** The core is on the stack and cannot unwind, and a faulty tracer is no reason to lose a scan. */
function quietly<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
