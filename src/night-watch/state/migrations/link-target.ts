/** A project's link to a version 1 task points at the task directory. Returns the path of that task's mirror. */
export function migrateLinkTarget(target: string): string {
  return target.replace(/\/night-watch\/projects(\/[^/]+\/[^/]+)$/, "/night-watch/published$1");
}
