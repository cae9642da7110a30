// Preloaded into every Node process of a test environment. In the task supervisor, the first time that each step
// writes a given file or starts a given program, this kills the supervisor immediately before or after the call.
const fs = require("node:fs");
const childProcess = require("node:child_process");
const { basename, join } = require("node:path");

/** The functions and classes that identify a step in a stack trace. */
const STEP_NAMES = [
  "tryAcquireLock",
  "prepareRun",
  "createProjectCopy",
  "VerificationCopy",
  "recordBaseline",
  "beginRound",
  "completeRound",
  "runWorker",
  "recoverRound",
  "evaluateRound",
  "runReview",
  "Gate",
  "storeWork",
  "replaceFiles",
  "removeCopies",
  "postEndWake",
];
const STEP_PATTERN = new RegExp(`\\b(${STEP_NAMES.join("|")})\\b`);
const outputDirectory = process.env.CRASH_DIRECTORY;

module.exports = { STEP_NAMES };

/** Wraps `target[method]`. `describeCall` returns a label for a call that is a crash point, and false otherwise. */
function injectCrashes(target, method, describeCall) {
  const original = target[method];
  target[method] = (...args) => {
    const label = describeCall(...args);
    if (!label) return original(...args);
    const stepName = STEP_PATTERN.exec(new Error().stack)?.[1] ?? "supervisor";
    const crashPoint = `${stepName} ${label.replace(/-[0-9a-f]+\b|^\d+$|^[0-9a-f]{12,}/, "")}`;
    const crashes = fs.readdirSync(join(outputDirectory, "crashes"));
    if (crashes.includes(crashPoint)) return original(...args);
    fs.writeFileSync(join(outputDirectory, "crashes", crashPoint), "");
    const crashesAfterCall = JSON.parse(process.env.CRASH_AFTER);
    if (crashesAfterCall[crashes.length % crashesAfterCall.length]) original(...args);
    process.kill(process.pid, "SIGKILL");
  };
}

if (process.argv[1]?.endsWith("task-supervisor.cjs")) {
  Error.stackTraceLimit = 30;
  const { renameSync } = fs;
  const readManifest = (path) => JSON.parse(fs.readFileSync(path, "utf8"));
  fs.renameSync = (from, to) => {
    renameSync(from, to);
    if (String(to).endsWith("manifest.json") && !to.includes("/published/"))
      fs.appendFileSync(join(outputDirectory, "history"), `${JSON.stringify(readManifest(to))}\n`);
  };
  injectCrashes(fs, "renameSync", (from, target) => {
    const to = String(target);
    if (to.includes("/published/")) return false;
    if (!to.endsWith("manifest.json")) return !/live\.json|\.err$/.test(to) && basename(to);
    const { rounds, state, delivery } = readManifest(from);
    if (state.kind === "ended") return `manifest told=${state.told}`;
    if (delivery) return `manifest ${delivery.pending ? "applying" : "applied"}`;
    return `manifest ${rounds.at(-1)?.state ?? "baseline"}`;
  });
  injectCrashes(fs, "linkSync", (_, to) => basename(to));
  injectCrashes(fs, "copyFileSync", (_, to) => String(to).includes("/my project") && "copy");
  injectCrashes(fs, "unlinkSync", (path) => String(path) === join(outputDirectory, "my project/obsolete") && "delete");
  injectCrashes(childProcess, "spawn", (file, args, { env }) => {
    // bubblewrap receives the program to run in its environment.
    if (basename(file) === "bwrap") return basename(/exec (\S+)/.exec(env.NIGHTJAR_COMMAND)[1]);
    if (file !== "git") return basename(file);
    const subcommand = args.find((argument) => /^(update-ref|write-tree|checkout-index)$/.test(argument));
    return subcommand && `git ${subcommand}`;
  });
}
