import { runNightWatch } from "../cli/night-watch/program.ts";

void runNightWatch(process.argv.slice(2));
