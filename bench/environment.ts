/** Keeps the harness and its children away from the user's AWS account, and from anything but loopback. */

import { devNull } from "node:os";
import { CREDENTIALS, REGION } from "./protocol.ts";

// Extra certificates would add their loading to the start of every process.
for (const name of Object.keys(process.env)) {
  if (/^AWS_|_PROXY$|^NODE_EXTRA_CA_CERTS$/i.test(name)) delete process.env[name];
}
Object.assign(process.env, {
  AWS_ACCESS_KEY_ID: CREDENTIALS.accessKeyId,
  AWS_SECRET_ACCESS_KEY: CREDENTIALS.secretAccessKey,
  AWS_REGION: REGION,
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
  AWS_EC2_METADATA_DISABLED: "true",
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  WRANGLER_SEND_METRICS: "false",
  DENO_NO_UPDATE_CHECK: "1",
  DO_NOT_TRACK: "1",
  NODE_NO_WARNINGS: "1",
});
