// Empty projects with the package installed, as users get it.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { root } from "../../scripts/tools.mjs";

export const exec = promisify(execFile);

const scratches = mkdtempSync(join(tmpdir(), "segscan-"));
process.on("exit", () => rmSync(scratches, { recursive: true, force: true }));

/** An empty folder that is removed when the test process exits. */
export const scratch = () => mkdtempSync(join(scratches, "folder-"));

/** Packs what has been built, and gives the tarball's path. */
export async function pack() {
  const dir = scratch();
  const { stdout } = await exec("npm", ["pack", "--ignore-scripts", "--json", "--pack-destination", dir], {
    cwd: root,
  });
  return join(dir, JSON.parse(stdout)[0].filename);
}

/** Installs `source`, by default the tarball. `write(name, text)` adds a file to the project and gives its path. */
export async function installProject(source) {
  const dir = scratch();
  const write = (name, text) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
    return join(dir, name);
  };
  write("package.json", '{ "private": true, "type": "module" }');
  // A run of several files installs the tarball once. Copying that takes a fraction of the time.
  const installed = process.env.SEGSCAN_INSTALLED;
  if (installed && !source) cpSync(installed, dir, { recursive: true, verbatimSymlinks: true });
  else
    await exec("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", source ?? (await pack())], {
      cwd: dir,
    });
  return { dir, write };
}
