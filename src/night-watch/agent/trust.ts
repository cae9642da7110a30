import { join } from "node:path";
import { readPiJson } from "../../util/config-files.ts";
import { getAgentDirectory, isPathInside, listAncestorDirectories } from "../../util/paths.ts";
import { UNTRUSTED_VARIABLE } from "./protocol.ts";

/** Starting a task implies trust in `project`, unless the user denied it in this session or in pi's settings. */
export function isProjectTrusted(project: string): boolean {
  const untrustedDirectory = process.env[UNTRUSTED_VARIABLE];
  if (untrustedDirectory && isPathInside(project, untrustedDirectory)) return false;
  const savedDecisions = readPiJson(join(getAgentDirectory(), "trust.json"));
  const nearestDecision = listAncestorDirectories(project)
    .map((directory) => savedDecisions[directory])
    .find((decision) => typeof decision === "boolean");
  return nearestDecision ?? readPiJson(join(getAgentDirectory(), "settings.json")).defaultProjectTrust !== "never";
}
