// Runs a task's shell commands and pi processes in one environment, and kills their orphan processes.

import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ExitStatus, isSuccessfulExit } from "../../process/exit-status.ts";
import type { Command } from "../../process/run-command.ts";
import { runCommand } from "../../process/run-command.ts";
import { buildShellCommand } from "../../process/shell.ts";
import { type KillOptions, killProcessTree } from "../../process/tree.ts";
import { CappedLog } from "../../text/capped-log.ts";
import { buildExcerpt, isFailureLine, readLines } from "../../text/excerpt.ts";
import { createTailCollector, readTail } from "../../text/tail.ts";
import { ignoreErrors } from "../../util/errors.ts";
import { createDirectory, listDirectory, writeAtomic } from "../../util/files.ts";
import { LIMITS } from "../../util/limits.ts";
import { appendRecord } from "../../util/records.ts";
import { createEventReader, type PiEvent } from "../agent/events.ts";
import { ROLE_FLAGS, USAGE_JOURNAL_VARIABLE } from "../agent/protocol.ts";
import { Transcript } from "../agent/transcript.ts";
import { NESTED_USAGE_SUFFIX } from "../agent/usage-tracker.ts";
import { PathRewriter } from "../isolation/rewrite-paths.ts";
import { getWorkingDirectory } from "../isolation/sibling-path.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { buildPiCommand } from "../state/launch-config.ts";
import type { Manifest } from "../state/manifest.ts";
import type { ManifestStore } from "../state/manifest-store.ts";
import { getMirrorPath, mirrorFile } from "../state/mirror.ts";
import type { Role, ScriptResult } from "../state/rounds.ts";
import type { ScriptOptions, ScriptRun } from "../verify/context.ts";
import { checkPipelineStages } from "../verify/pipelines.ts";
import type { SecretScanner } from "../verify/secrets.ts";
import { createTestResultCollector } from "../verify/test-results/index.ts";
import { buildChildEnvironment } from "./child-environment.ts";
import { spawnSupervisorWatchdog } from "./ensure-supervisor.ts";
import { buildKillOptions } from "./process-cleanup.ts";
import { decodeSandboxExit, TaskSandbox } from "./task-sandbox.ts";

/** The excerpt size for a successful command, of which only the final summary is useful. */
const SUCCESS_EXCERPT = { lines: 12, chars: 1500, readBytes: 32 * 1024 };
const EXCERPT = { lines: LIMITS.scriptOutputLines, chars: LIMITS.scriptOutputChars };
const STDERR_TAIL = { lines: 200, chars: 16_000 };

export interface PiOptions {
  role: Role;
  /** The workspace or the verification copy. */
  root: string;
  name: string;
  args: string[];
  prompt: string;
  signal: AbortSignal;
  onEvent(event: PiEvent, transcript: Transcript): void;
}

export interface PiResult {
  exitStatus: ExitStatus;
  transcript: Transcript;
  stderr: string;
}

export class TaskProcessRunner {
  readonly #task: TaskDirectory;
  readonly #store: ManifestStore;
  readonly #secrets: SecretScanner;
  readonly #sandbox: TaskSandbox | undefined;

  constructor(store: ManifestStore, secrets: SecretScanner) {
    this.#task = store.task;
    this.#store = store;
    this.#secrets = secrets;
    this.#sandbox = TaskSandbox.create(store.task, store.manifest);
  }

  async runScript(script: string, options: ScriptOptions): Promise<ScriptRun> {
    const { kind, root, directory, timeoutMs, signal, collectsTestResults } = options;
    const { manifest } = this.#store;
    const roundDirectory = this.#task.getRoundFilePath(manifest.rounds.length);
    const logCount = listDirectory(roundDirectory).filter((name) => name.startsWith(kind)).length;
    const name = `rounds/${manifest.rounds.length}/${kind}-${logCount + 1}.log`;
    createDirectory(roundDirectory);

    using reportDirectory = collectsTestResults
      ? mkdtempDisposableSync(join(tmpdir(), "night-watch-tests-"))
      : undefined;
    const env = buildChildEnvironment(this.#task, manifest, root);
    const collector =
      reportDirectory &&
      createTestResultCollector({ command: script, env, projectRoot: root, reportDirectory: reportDirectory.path });
    const log = new CappedLog(this.#task.getFilePath(name), LIMITS.scriptLogBytes);
    const onStdout = (chunk: Buffer): void => {
      log.write(chunk);
      collector?.write(chunk);
    };
    const scriptCommand = buildScriptCommand(script, manifest, options, collector?.env ?? env);
    const directories = reportDirectory ? [reportDirectory.path] : [];
    const command = this.#sandbox?.wrapCommand(scriptCommand, { root, directories }) ?? scriptCommand;
    const cwd = directory === undefined ? getWorkingDirectory(manifest, root) : join(root, directory);
    const exitStatus = await runCommand(command, { ...this.#killOptions, cwd, timeoutMs, signal, onStdout });
    log.close();

    const { output, isTruncated } = readScriptOutput(this.#task.getFilePath(name), kind, exitStatus);
    const result = { ending: exitStatus, output, isTruncated, log: mirrorFile(this.#task, name) };
    return this.#secrets.redact({ result, report: (await collector?.finish()) ?? { tests: [], loadErrors: [] } });
  }

  /** Runs one headless pi and stores its filtered events. `name` is the prefix of its files in the round directory. */
  async runPi({ role, root, name, args, prompt, signal, onEvent }: PiOptions): Promise<PiResult> {
    const task = this.#task;
    const { manifest } = this.#store;
    const { launch, rounds } = manifest;
    const { id, thinking } = launch.models[role];
    const sessionFile = task.getSessionFilePath(rounds.length, name);
    const usageJournal = task.getRoundFilePath(rounds.length, role + NESTED_USAGE_SUFFIX);
    const sessionArgs = ["--session", sessionFile, "--model", id, "--thinking", thinking];
    const env = { ...buildChildEnvironment(task, manifest, root), [USAGE_JOURNAL_VARIABLE]: usageJournal };
    const piCommand = buildPiCommand(launch.pi, [...args, ...sessionArgs, `--${ROLE_FLAGS[role]}`, task.path], env);
    createDirectory(task.workerDirectory);
    const directories = role === "worker" ? [task.workerDirectory] : [];
    const writeAccess = { root, directories, files: [sessionFile, usageJournal] };
    const command = this.#sandbox?.wrapCommand(piCommand, writeAccess) ?? piCommand;
    using _watchdog = this.#sandbox && spawnSupervisorWatchdog(task, manifest);

    const events = `rounds/${rounds.length}/${name}.events.jsonl`;
    const transcript = new Transcript();
    const done = new AbortController();
    let failure: unknown;
    const onStdout = createEventReader((rawEvent) => {
      try {
        // Reports, questions and verdicts all derive from these events, so redacting here covers every view.
        const event = this.#secrets.redact(rawEvent);
        const record = { ...event, version: 1, at: Date.now() };
        appendRecord(task.getFilePath(events), record);
        ignoreErrors(() => appendRecord(getMirrorPath(task, events), record));
        transcript.add(event);
        onEvent(event, transcript);
      } catch (error) {
        failure ??= error;
      }
      // Another extension's timer or socket could keep pi running after its session has settled.
      if (failure || transcript.isFinished) done.abort();
    });
    const stderr = createTailCollector(STDERR_TAIL);
    const streams = { input: prompt, onStdout, onStderr: stderr.write };
    const exitStatus = await runCommand(command, {
      ...this.#killOptions,
      ...streams,
      cwd: getWorkingDirectory(manifest, root),
      signal,
      completionSignal: done.signal,
    });
    if (failure) throw failure;
    writeAtomic(task.getRoundFilePath(rounds.length, `${name}.err`), stderr.getText());
    return {
      exitStatus: this.#sandbox ? decodeSandboxExit(exitStatus) : exitStatus,
      transcript,
      stderr: stderr.getText(),
    };
  }

  /** Kills the processes that a previous supervisor or a failed step left running. */
  async killTaskProcesses(): Promise<void> {
    await killProcessTree({ marker: this.#store.manifest.id }, this.#killOptions);
  }

  get #killOptions(): KillOptions {
    return buildKillOptions(this.#task, this.#store.manifest);
  }
}

function buildScriptCommand(
  script: string,
  { launch, checkout }: Manifest,
  { kind, root }: ScriptOptions,
  env: NodeJS.ProcessEnv,
): Command {
  // A set-up keeps the checkout's path, because it reads files from there. A check means the copy in which it runs.
  if (kind === "setup" || kind === "commit") return buildShellCommand(launch.shell, script, env);
  const text = new PathRewriter(checkout.root, root).rewriteText(script);
  const checked = kind === "metric" ? undefined : checkPipelineStages(text);
  // Only bash and zsh report the exit code of each stage of a pipeline.
  const needsBash = checked !== undefined && !/(ba|z)sh$/.test(launch.shell.path);
  return buildShellCommand(needsBash ? { ...launch.shell, path: "bash" } : launch.shell, checked ?? text, env);
}

function readScriptOutput(
  path: string,
  kind: ScriptOptions["kind"],
  exitStatus: ExitStatus,
): Pick<ScriptResult, "output" | "isTruncated"> {
  const isSuccess = isSuccessfulExit(exitStatus);
  const log = { path, maxBytes: LIMITS.scriptLogBytes };
  const logLines = readLines(log, 0, isSuccess ? SUCCESS_EXCERPT.readBytes : undefined);
  // The omission markers of an excerpt contain numbers, which could be parsed as the metric value.
  const output =
    kind === "metric"
      ? readTail(path, EXCERPT)
      : buildExcerpt(logLines, isSuccess ? SUCCESS_EXCERPT : EXCERPT, isFailureLine);
  return { output, isTruncated: logLines.gap !== undefined || output !== logLines.lines.join("\n") };
}
