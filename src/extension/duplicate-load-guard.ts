import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

const CHANNEL = "pi-nightjar:loaded";

/**
 * Returns false if another copy of this package has already loaded. pi exits if two extensions register the same tool.
 * pi loads `-e` extensions first, so a task's worker and reviewer use the same copy as its supervisor.
 */
export function isFirstCopy(pi: ExtensionAPI): boolean {
  const query = { answered: false };
  pi.events.emit(CHANNEL, query);
  if (query.answered) return false;
  pi.events.on(CHANNEL, (laterQuery) => Object.assign(laterQuery as object, { answered: true }));
  return true;
}
