// A host program, such as an Electron app's main process, that installs its Python backend and keeps it current.
//
//   node host.mjs ZLUDAPACK install URL KEY FOLDER
//   node host.mjs ZLUDAPACK download FOLDER     while the backend runs
//   node host.mjs ZLUDAPACK update FOLDER       while it does not
//
// Ctrl-C cancels, and the same command then goes on from there.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

// Resolves to the command's JSON. Rejects with an error that has zludapack's `code` and `hint`.
async function zludapack(program, words, onEvent, signal) {
  const child = spawn(program, [...words, "--json", "--progress", "json"], { windowsHide: true });
  // It may have ended just before.
  child.stdin.on("error", () => {});
  signal.addEventListener("abort", () => child.stdin.write("cancel\n"));
  createInterface({ input: child.stderr }).on("line", (line) => onEvent(JSON.parse(line)));
  const [output] = await Promise.all([text(child.stdout), once(child, "close")]);
  const result = JSON.parse(output);
  if (result.error) throw Object.assign(new Error(result.error.message), result.error);
  return result;
}

function show({ phase, label, done, total }) {
  if (total > 0) console.log(`${phase} ${label}: ${Math.floor((100 * done) / total)}%`);
}

const [program, task, ...rest] = process.argv.slice(2);
const cancelling = new AbortController();
process.on("SIGINT", () => cancelling.abort());
const run = (...words) => zludapack(program, words, show, cancelling.signal);

const tasks = {
  async install(url, key, folder) {
    const { app, variant } = await run("unpack", url, folder, "--key", key);
    return `Installed ${app.name} ${app.version} for ${variant}.`;
  },
  async download(folder) {
    const { available, to, size } = await run("update", folder, "--check");
    if (!available) return "There is no update.";
    console.log(`${to} takes ${size} bytes.`);
    await run("update", folder, "--download-only");
    return `Downloaded ${to}.`;
  },
  async update(folder) {
    const { changed, to } = await run("update", folder);
    return changed ? `Updated to ${to}.` : "There is no update.";
  },
};

try {
  console.log(await tasks[task](...rest));
} catch (error) {
  console.log(error.code === "cancelled" ? "Cancelled." : `${error.message}\n${error.hint ?? ""}`);
  process.exitCode = 1;
}
