// The file that pi loads. pi transpiles only this file, and the bundle that it imports loads natively.
import * as ai from "@earendil-works/pi-ai";
import * as agent from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";
import * as typebox from "typebox";
import { findNodeVersionError } from "../process/node-version.ts";

// Bun emulates `process.version`. There, getNodePath() checks the Node on PATH instead.
const versionError = process.versions.bun ? undefined : findNodeVersionError(process.version, process.execPath);
if (versionError) throw new Error(versionError);

// The import is dynamic because an old Node cannot parse the bundle, and a static import precedes the check.
// @ts-expect-error The build writes the bundle next to this file.
const { link } = await import("./bundle.js");

export default link({
  "@earendil-works/pi-ai": ai,
  "@earendil-works/pi-coding-agent": agent,
  "@earendil-works/pi-tui": tui,
  typebox,
}) as agent.ExtensionFactory;
