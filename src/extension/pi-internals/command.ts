import { realpathSync } from "node:fs";
import { getPackageDir } from "@earendil-works/pi-coding-agent";
import { ignoreNotFound } from "../../util/errors.ts";
import { isPathInside } from "../../util/paths.ts";

/** Returns the argv that starts another instance of the running pi, or undefined in an SDK host. */
export function getCurrentPiCommand(): string[] | undefined {
  const script = process.argv[1] ?? "";
  // pi's Bun binary contains both the runtime and the script.
  if (script.startsWith("/$bunfs/")) return [process.execPath];
  const isPi = isPathInside(ignoreNotFound(() => realpathSync(script)) ?? "", getPackageDir());
  return isPi ? [process.execPath, script] : undefined;
}
