import { runPiJobs, USAGE } from "../cli/pi-jobs.ts";
import { runBin } from "../cli/run-bin.ts";

runBin("pi-jobs", USAGE, runPiJobs);
