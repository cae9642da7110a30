// The environment of every process that a task starts.

import { addProcessMarker } from "../../process/environment-markers.ts";
import { buildNonInteractiveEnv } from "../../process/non-interactive-env.ts";
import { writeAtomic } from "../../util/files.ts";
import { TASK_VARIABLE } from "../agent/protocol.ts";
import { NO_GIT_LOCATION } from "../git/client.ts";
import { disablePushing, formatConfig } from "../git/config.ts";
import { PathRewriter } from "../isolation/rewrite-paths.ts";
import type { TaskDirectory } from "../state/directory.ts";
import type { Manifest } from "../state/manifest.ts";

/** These variables describe the session or job that started the task, so child processes must not inherit them. */
const PARENT_SESSION_VARIABLES =
  /^(PI_(SESSION_ID|SESSION_FILE|PROVIDER|MODEL|REASONING_LEVEL|WAKE_JOB_ID|WAKE_FROM))$/;

/** `root` is the copy of the project in which the process runs. */
export function buildChildEnvironment(task: TaskDirectory, manifest: Manifest, root: string): NodeJS.ProcessEnv {
  const { id, checkout, config } = manifest;
  const inherited = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !PARENT_SESSION_VARIABLES.test(name)),
  );
  const env = new PathRewriter(checkout.root, root).rewriteEnv(inherited, config.criteria ?? "");
  const nonInteractive = buildNonInteractiveEnv({ ...env, ...NO_GIT_LOCATION, [TASK_VARIABLE]: task.slug });
  return addProcessMarker({ ...nonInteractive, ...disablePushingInPlace(task, manifest, nonInteractive) }, id);
}

/** A copy's own config disables pushing. The user's config is never written, so for it that takes a conditional include. */
function disablePushingInPlace(
  task: TaskDirectory,
  { checkout, config }: Manifest,
  env: NodeJS.ProcessEnv,
): NodeJS.ProcessEnv {
  if (!config.inPlace || config.allowPush || !checkout.gitDir) return {};
  const file = task.getFilePath("no-push.config");
  writeAtomic(file, formatConfig(disablePushing([])));
  const index = Number(env.GIT_CONFIG_COUNT ?? 0);
  return {
    GIT_CONFIG_COUNT: String(index + 1),
    [`GIT_CONFIG_KEY_${index}`]: `includeIf.gitdir:${checkout.gitDir.replace(/[*?[\\]/g, "\\$&")}.path`,
    [`GIT_CONFIG_VALUE_${index}`]: file,
  };
}
