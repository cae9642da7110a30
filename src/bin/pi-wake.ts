import { runPiWake, USAGE } from "../cli/pi-wake.ts";
import { runBin } from "../cli/run-bin.ts";

runBin("pi-wake", USAGE, runPiWake);
