// The step that makes the sandbox available on this system.

import { existsSync, readFileSync } from "node:fs";
import { findExecutable } from "../../../process/executables.ts";
import { ignoreErrors } from "../../../util/errors.ts";
import type { UnavailableSandbox } from "../../state/sandbox-status.ts";

const INSTALL_COMMANDS: Record<string, string> = {
  "apt-get": "apt-get install bubblewrap",
  dnf: "dnf install bubblewrap",
  pacman: "pacman -S bubblewrap",
  zypper: "zypper install bubblewrap",
  apk: "apk add bubblewrap",
};

/** Each of these kernel parameters disables user namespaces if it is 0. The value is the one that enables them. */
const NAMESPACE_PARAMETERS: Record<string, string> = {
  "kernel.unprivileged_userns_clone": "1",
  "user.max_user_namespaces": "15000",
};

const APPARMOR_PROFILE_PATH = "/etc/apparmor.d/bwrap";

export interface SystemFacts {
  isRoot: boolean;
  isContainer: boolean;
  /** A key of `INSTALL_COMMANDS`. */
  packageManager?: string;
  /** The path of `bwrap`. */
  executable?: string;
  /** AppArmor allows a user namespace only to a program with a profile, as on Ubuntu 24.04. */
  isRestrictedByAppArmor: boolean;
  /** A key of `NAMESPACE_PARAMETERS` whose value is 0. */
  disablingParameter?: string;
}

export function readSystemFacts(): SystemFacts {
  return {
    isRoot: process.getuid?.() === 0,
    isContainer: ["/.dockerenv", "/run/.containerenv"].some(existsSync),
    packageManager: Object.keys(INSTALL_COMMANDS).find(findExecutable),
    executable: findExecutable("bwrap"),
    isRestrictedByAppArmor: readKernelParameter("kernel.apparmor_restrict_unprivileged_userns") === "1",
    disablingParameter: Object.keys(NAMESPACE_PARAMETERS).find((name) => readKernelParameter(name) === "0"),
  };
}

export function getSandboxAdvice({ cause }: Pick<UnavailableSandbox, "cause">, facts: SystemFacts): string {
  const sudo = facts.isRoot ? "" : "sudo ";
  if (cause === "unsupportedPlatform") return "To confine a task, run it in a Linux virtual machine or a container.";
  if (cause === "notInstalled") {
    const installCommand = INSTALL_COMMANDS[facts.packageManager ?? ""];
    return installCommand ? `To install it: ${sudo}${installCommand}` : "Install the package bubblewrap.";
  }
  if (facts.isContainer) {
    return "This container does not permit namespaces. A task can write only what is in it or mounted into it.";
  }
  if (facts.disablingParameter) {
    const setting = `${facts.disablingParameter}=${NAMESPACE_PARAMETERS[facts.disablingParameter]}`;
    return `To enable user namespaces: ${sudo}sysctl ${setting}`;
  }
  if (facts.isRestrictedByAppArmor) {
    const profile = `abi <abi/4.0>, profile bwrap ${facts.executable} flags=(unconfined) { userns, }`;
    return `To allow it in AppArmor: echo '${profile}' | ${sudo}tee ${APPARMOR_PROFILE_PATH} && ${sudo}apparmor_parser -r ${APPARMOR_PROFILE_PATH}`;
  }
  return "The sandbox is available once this command succeeds: bwrap --ro-bind / / true";
}

function readKernelParameter(name: string): string | undefined {
  return ignoreErrors(() => readFileSync(`/proc/sys/${name.replace(".", "/")}`, "utf8").trim());
}
