// Runs all benchmark groups, or the named ones: npm run bench -- overhead rounds

import { cpus, totalmem } from "node:os";
import { benchIsolation } from "./isolation.ts";
import { benchJobs } from "./jobs.ts";
import { benchJobsAtScale } from "./jobs-at-scale.ts";
import { benchMerge } from "./merge.ts";
import { benchOverhead } from "./overhead.ts";
import { benchProviderErrors } from "./provider-errors.ts";
import { benchRounds } from "./rounds.ts";
import { benchSandbox } from "./sandbox.ts";
import { benchTasksAtScale } from "./tasks-at-scale.ts";
import { benchUntil } from "./until.ts";
import { benchWatchesAtScale } from "./watches-at-scale.ts";

const GROUPS: Record<string, () => Promise<void>> = {
  overhead: benchOverhead,
  jobs: benchJobs,
  "jobs-at-scale": benchJobsAtScale,
  until: benchUntil,
  "watches-at-scale": benchWatchesAtScale,
  rounds: benchRounds,
  isolation: benchIsolation,
  sandbox: benchSandbox,
  "provider-errors": benchProviderErrors,
  "tasks-at-scale": benchTasksAtScale,
  merge: benchMerge,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(GROUPS);
const memoryGib = Math.round(totalmem() / 2 ** 30);
console.log(`Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}, ${memoryGib} GiB`);
for (const name of names) {
  const group = GROUPS[name];
  if (!group) throw new Error(`Unknown benchmark group "${name}". Expected one of: ${Object.keys(GROUPS).join(", ")}`);
  console.log(`\n${name}`);
  await group();
}
