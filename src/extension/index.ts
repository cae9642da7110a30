import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { assertSupportedPlatform } from "../process/executables.ts";
import { recordSpawns } from "../process/groups.ts";
import { disableBlockingPsCalls } from "../process/ps-table.ts";
import { registerConflictWarning } from "./conflicting-packages.ts";
import { Delivery } from "./delivery/index.ts";
import { isFirstCopy } from "./duplicate-load-guard.ts";
import { registerJobs } from "./jobs/index.ts";
import { registerNightWatch } from "./night-watch/index.ts";
import { registerShims } from "./shims.ts";
import { registerCardShortcut } from "./ui/card.ts";
import { registerUntil } from "./until/index.ts";

export default function nightjar(pi: ExtensionAPI): void {
  assertSupportedPlatform();
  if (!isFirstCopy(pi)) return;
  disableBlockingPsCalls();
  recordSpawns();
  registerConflictWarning(pi);
  registerShims(pi);
  const delivery = new Delivery(pi);
  registerCardShortcut(pi, () => delivery.getSession());
  registerUntil(pi, delivery);
  registerJobs(pi, delivery);
  registerNightWatch(pi, delivery);
}
