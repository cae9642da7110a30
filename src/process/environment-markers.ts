// A process marker is an id in an environment variable. Every descendant inherits it, so it identifies processes that
// have left their process group or lost their parent.
const MARKERS_VARIABLE = "NIGHTJAR_MARKS";
const MARKERS_ENTRY = /(?:^|[\0 ])NIGHTJAR_MARKS=([\w:]*)/g;

/** Returns random hex digits. Ids need only be unique, so supervisors avoid the cost of loading node:crypto. */
export function generateId(digits = 16): string {
  return Array.from({ length: digits }, () => Math.floor(Math.random() * 16).toString(16)).join("");
}

/** Returns `env` for a nested process tree, with `marker` appended to the inherited markers. */
export function addProcessMarker(env: NodeJS.ProcessEnv, marker: string): NodeJS.ProcessEnv {
  return {
    ...env,
    [MARKERS_VARIABLE]: env[MARKERS_VARIABLE] ? `${env[MARKERS_VARIABLE]}:${marker}` : marker,
    NIGHTJAR_KEEP: undefined,
  };
}

/** Returns `env` for a process that must survive when the process tree that starts it is killed. */
export function removeProcessMarkers(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { ...env, [MARKERS_VARIABLE]: undefined, NIGHTJAR_KEEP: "1" };
}

/** Returns the marker of the innermost process tree that contains this process. */
export function getInnermostMarker(): string | undefined {
  return process.env[MARKERS_VARIABLE]?.split(":").at(-1);
}

/** Extracts the colon-separated markers from the raw environment of a process. */
export function parseProcessMarkers(environment: string): string {
  return Array.from(environment.matchAll(MARKERS_ENTRY), ([, markers]) => markers).join(":");
}

export function hasMarker(markers: string, marker: string): boolean {
  return markers.split(":").includes(marker);
}

export function isExemptFromCleanup(environment: string): boolean {
  // Compare whole entries, because the script in NIGHTJAR_SCRIPT may contain the same text.
  return environment.split(environment.includes("\0") ? "\0" : " ").includes("NIGHTJAR_KEEP=1");
}
