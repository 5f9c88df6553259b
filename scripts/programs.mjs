// The outside programs that tests and benchmarks run against. Each is installed into the tools folder on first use.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { ask, tools } from "./tools.mjs";

const exec = promisify(execFile);
const PIP = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"];

const PYTHON_PACKAGES = [
  "deltalake==1.8.0",
  "duckdb==2.0.1",
  "moto[server]==5.2.7",
  "pyarrow==27.0.0",
  "pylance==15.0.0",
  "ruff==0.17.8",
];

/** Why tests must be skipped here, if they must. In CI they run and fail instead. */
export const lacks = {
  python: () =>
    !process.env.CI &&
    !ask("python3", "-c", "import ensurepip, venv; print(1)") &&
    "needs python3 with its venv module",
  conda: () => !process.env.CI && !ask("micromamba", "--version") && "needs micromamba, to install a server",
};

/** The path of a program in the Python environment: `python`, `moto_server` or `ruff`. */
export async function python(program = "python") {
  const folder = await installOnce("python", PYTHON_PACKAGES.join(" "), async (folder) => {
    await exec("python3", ["-m", "venv", folder]);
    await exec(join(folder, "bin", "python"), [...PIP, ...PYTHON_PACKAGES]);
  });
  return join(folder, "bin", program);
}

/** A folder for `PYTHONPATH`, with the last `deltalake` that has the DynamoDB log store. */
export async function oldDeltalake() {
  const [pip, wanted] = [await python(), "deltalake==1.6.0"];
  return installOnce("deltalake", wanted, (folder) =>
    exec(pip, [...PIP, "--no-deps", "--target", folder, wanted]),
  );
}

export const minio = () => conda("minio", "minio-server");
export const redis = () => conda("redis-server", "redis-server=8.8");

/**
 * @param {string} program
 * @param {string} wanted
 */
async function conda(program, wanted) {
  const folder = await installOnce(program, wanted, (folder) =>
    exec("micromamba", [
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      folder,
      "--channel",
      "conda-forge",
      wanted,
    ]),
  );
  return join(folder, "bin", program);
}

/**
 * Test files run side by side, so one installs while the others wait.
 * @param {string} name
 * @param {string} wanted
 * @param {(folder: string) => Promise<unknown>} install
 */
async function installOnce(name, wanted, install) {
  const folder = join(tools, name);
  const [stamp, lock] = [`${folder}.installed`, `${folder}.lock`];
  mkdirSync(tools, { recursive: true });
  const isInstalled = () => existsSync(stamp) && readFileSync(stamp, "utf8") === wanted;
  while (!isInstalled()) {
    if (!takeLock(lock)) {
      await sleep(500);
      continue;
    }
    try {
      // The lock's last holder may have finished since the look, and be using the folder.
      if (isInstalled()) break;
      rmSync(folder, { recursive: true, force: true });
      await install(folder);
      writeFileSync(stamp, wanted);
    } finally {
      rmSync(lock);
    }
  }
  return folder;
}

/** @param {string} lock */
function takeLock(lock) {
  try {
    writeFileSync(lock, String(process.pid), { flag: "wx" });
    return true;
  } catch {
    try {
      process.kill(Number(readFileSync(lock, "utf8")), 0);
    } catch (error) {
      // Its holder has died.
      if (Object(error).code === "ESRCH") rmSync(lock, { force: true });
    }
    return false;
  }
}
