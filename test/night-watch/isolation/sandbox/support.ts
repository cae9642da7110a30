import { test } from "vitest";
import { probeSandbox } from "../../../../src/night-watch/isolation/sandbox/probe.ts";

export const sandboxStatus = await probeSandbox();

/** Like `test`, but skips with the reason where bubblewrap does not run. */
export function testWithSandbox(name, body) {
  const isAvailable = sandboxStatus.kind === "enabled";
  // The default reporter does not list skipped tests.
  if (!isAvailable) process.stderr.write(`Skipped "${name}": ${sandboxStatus.reason}\n`);
  test(name, ({ skip }) => (isAvailable ? body() : skip(sandboxStatus.reason)));
}
