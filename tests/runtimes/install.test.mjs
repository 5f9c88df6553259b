// Installing into an empty project, from the tarball and from git.
import assert from "node:assert/strict";
import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { startEmbedded } from "../../scripts/embedded.mjs";
import { ask, root, tools } from "../../scripts/tools.mjs";
import { numbered } from "../support/mock.mjs";
import { exec, installProject, pack, scratch } from "../support/packed.mjs";

/**
 * The install runs `prepare` in a clone, where optimising every module again would take minutes. So a hook gives the
 * clone's Rust the times by which cargo knows it, and brings all modules but the scan, which is bound there anew.
 */
function shareBuild() {
  const hooks = scratch();
  const script = `#!/bin/sh -e
    git ls-files src | while read -r file; do touch -r "$CHECKOUT/$file" "$file"; done
    cp -R "$CHECKOUT/js/generated" js/
    rm -r js/generated/scan`;
  writeFileSync(join(hooks, "post-checkout"), script, { mode: 0o755 });
  Object.assign(process.env, {
    CARGO_TARGET_DIR: JSON.parse(ask("cargo", "metadata", "--no-deps", "--format-version=1"))
      .target_directory,
    CHECKOUT: root,
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "core.hooksPath",
    GIT_CONFIG_VALUE_0: hooks,
    SEGSCAN_TOOLS: tools,
  });
}

/** A repository of the files as they are now. */
async function gitUrl() {
  const dir = scratch();
  const files = ask("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  for (const file of files.filter((file) => file && existsSync(join(root, file))))
    cpSync(join(root, file), join(dir, file));
  const git = (...args) =>
    exec("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], { cwd: dir });
  await git("init");
  await git("add", "--all");
  await git("commit", "--no-gpg-sign", "--message=Snapshot");
  shareBuild();
  return `git+${pathToFileURL(dir)}`;
}

for (const [name, source] of Object.entries({ "the tarball": pack, "a git URL": gitUrl })) {
  test(`${name} installs, and scans by import and by require`, async (t) => {
    const { write } = await installProject(await source());
    const dynamo = await startEmbedded();
    t.after(dynamo.close);
    await dynamo.createTable("Things", numbered(30));
    const use = `scan({ TableName: "Things" }).toArray().then((items) => console.log(items.length));`;
    const { endpoint, region, credentials } = dynamo.connection;
    const env = {
      AWS_ENDPOINT_URL: endpoint,
      AWS_REGION: region,
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    };
    for (const script of [
      write("a.mjs", `import { scan } from "segscan"; ${use}`),
      write("a.cjs", `const { scan } = require("segscan"); ${use}`),
    ]) {
      assert.equal((await exec(process.execPath, [script], { env })).stdout, "30\n");
    }
  });
}
