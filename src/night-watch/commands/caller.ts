import { TASK_VARIABLE } from "../agent/protocol.ts";

export function assertNotInsideTask(): void {
  const outerSlug = process.env[TASK_VARIABLE];
  if (!outerSlug) return;
  throw new Error(`This command is running inside the task ${outerSlug}. Only the user can start or control tasks.`);
}
