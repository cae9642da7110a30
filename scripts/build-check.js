// A pi extension that reports a missing build. pi ignores a manifest entry that does not exist, so without this file a
// git install that skipped the build would load nothing and show no error. The npm package omits it, and contains dist/.
import { existsSync } from "node:fs";
import { join } from "node:path";

const packageRoot = join(import.meta.dirname, "..");

export default function reportMissingBuild(pi) {
  if (existsSync(join(packageRoot, "dist/pi/nightjar.ts"))) return;
  const hasDependencies = existsSync(join(packageRoot, "node_modules"));
  const installCommand = hasDependencies ? "" : "npm install --ignore-scripts && ";
  const command = `cd '${packageRoot.replaceAll("'", "'\\''")}' && ${installCommand}node scripts/build.js`;
  const message = `pi-nightjar is not loaded, because its install did not run the build script. Run this command, and then restart pi:\n${command}`;
  pi.on("session_start", (_, ctx) => (ctx.hasUI ? ctx.ui.notify(message, "error") : console.error(message)));
}
