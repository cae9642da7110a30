import { releaseOutputGapGuards } from "../jobs/output-gap.ts";
import { superviseJobs } from "../jobs/supervisor.ts";

const [sessionDirectory = ""] = process.argv.slice(2);
// Replace the title "node", so that `pkill node` in a job or a shell does not kill the supervisor.
process.title = "nightjar-keeper";
// Signal handlers run between events, so the process never exits between reading a job's output and logging it.
for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"]) {
  process.once(signal, () => {
    releaseOutputGapGuards();
    process.kill(process.pid, signal);
  });
}
void superviseJobs(sessionDirectory).then(() => process.exit(0));
