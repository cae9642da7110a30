import { expect, test } from "vitest";
import { getSandboxAdvice } from "../../../../src/night-watch/isolation/sandbox/advice.ts";

test.each([
  ["unsupportedPlatform", {}, "Linux virtual machine"],
  ["notInstalled", { packageManager: "apt-get" }, "To install it: sudo apt-get install bubblewrap"],
  ["notInstalled", { packageManager: "apk", isRoot: true }, "To install it: apk add bubblewrap"],
  ["notInstalled", {}, "Install the package bubblewrap."],
  ["probeFailed", { isRestrictedByAppArmor: true }, "profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }"],
  ["probeFailed", { isRestrictedByAppArmor: true, isContainer: true }, "This container"],
  ["probeFailed", { disablingParameter: "user.max_user_namespaces" }, "sudo sysctl user.max_user_namespaces=15000"],
  ["probeFailed", {}, "bwrap --ro-bind / / true"],
])("%s with %j", (cause, facts, expected) => {
  expect(getSandboxAdvice({ cause }, { executable: "/usr/bin/bwrap", ...facts })).toContain(expected);
});
