// Arms kill-at-write.cjs, which kills a process while it writes to a copy of the project or to the checkout.
import { existsSync, rmSync } from "node:fs";
import type { IterationContext } from "./context.ts";
import type { SeededRandom } from "./random.ts";

/** Each step performs at least `operationCount` file operations on its target, so each armed kill is injected. */
const STEPS = {
  "a copy": { target: "copy", operationCount: 16 },
  "the apply at DONE": { target: "checkout", operationCount: 8 },
  apply: { target: "checkout", operationCount: 8 },
  undo: { target: "checkout", operationCount: 8 },
};

/** Runs `operation`, and kills the process that performs `step` before a random one of its file operations. */
export async function killDuringStep<T>(
  context: IterationContext,
  random: SeededRandom,
  step: keyof typeof STEPS,
  operation: () => Promise<T>,
): Promise<T> {
  const { target, operationCount } = STEPS[step];
  const countdownFile = context.getPath(`countdown-${target}`);
  context.testEnv.writeFile(countdownFile, String(random.nextInteger(1, operationCount)));
  try {
    return await operation();
  } finally {
    if (!existsSync(countdownFile)) context.incrementCounter(`fault: kill during ${step}`);
    rmSync(countdownFile, { force: true });
  }
}
