import { hostTerminal } from "../jobs/terminal-host.ts";

const [input = "", file = "", ...args] = process.argv.slice(2);
process.title = "nightjar-terminal";
void hostTerminal(input, file, args).then((code) => process.exit(code));
