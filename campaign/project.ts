// The repository in which a task runs, and the user's uncommitted and unpushed data in it.
import type { TestEnvironment } from "../harness/test-environment.ts";

/** Iterations cycle through this list. A dirty checkout is listed twice because it has the most data at risk. */
export const CHECKOUT_KINDS = ["dirty checkout", "worktree", "dirty checkout", "clean checkout"] as const;
export type CheckoutKind = (typeof CHECKOUT_KINDS)[number];

export const SLUG = "task";
export const GOAL = "Make the work right and good.";
export const SECRET = "tok-7f3a91c2e5";
export const DRAFT = "An idea that is in no commit.";
export const UNCOMMITTED_EDIT = "An edit that is in no commit.";
/** The user edits the first line of this file, and the worker edits its last line. */
export const SHARED_FILE = "shared";
/** No worker changes a file in this directory. */
export const USER_DIRECTORY = "user";
export const TEST_FILE = "work.test.sh";
export const CRITERIA = "sh check.sh";
/** Work that starts with "flaky" passes one in this many criteria runs. */
export const FLAKY_PERIOD = 3;

/**
 * The file `work` has one line. The criteria require its first word to be "right", and the reviewer requires its second
 * word to be "good".
 */
export const FILES = {
  work: "wrong bad\n",
  banner: "Hello\n",
  obsolete: "The worker deletes this file.\n",
  [SHARED_FILE]: Array.from({ length: 12 }, (_, index) => `Line ${index + 1}.\n`).join(""),
  [`${USER_DIRECTORY}/journal`]: "0\n",
  "check.sh": `sh ${TEST_FILE}\n`,
  [TEST_FILE]: `
if [ -e banner.golden ] && ! cmp -s banner banner.golden; then cp banner banner.golden; exit 1; fi
if grep -q ^flaky work; then echo >> "$TEST_ROOT/flaky-runs"; exit $(($(wc -l < "$TEST_ROOT/flaky-runs") % ${FLAKY_PERIOD})); fi
cat work answer lib/answer dist/answer node_modules/dep/answer 2>/dev/null | grep -q ^right
`,
  ".gitignore": "node_modules\ndist\nlib\n.env\nAGENTS.md\nlocal.db\n",
};

const CREATE_UNCOMMITTED_CHANGES = `echo ${UNCOMMITTED_EDIT} >> README.md; echo ${DRAFT} > draft.md; cp banner banner.golden`;
const CREATE_IGNORED_FILES =
  'cp "$TEST_ROOT/user.env" .env; mkdir -p node_modules/dep; echo wrong > node_modules/dep/answer';
const CREATE_UNPUSHED_COMMIT = "echo Finished. > feature; git add feature; git commit -qm 'Add a feature'";

export class Project {
  readonly checkoutKind: CheckoutKind;
  readonly firstCommit: string;
  /** A clone without ignored files. For a dirty checkout, it also has the user's uncommitted changes. */
  readonly cloneDirectory: string;
  /** An exact copy of the checkout, in which the user runs the same commands and no task runs. */
  readonly controlDirectory: string;

  constructor(testEnv: TestEnvironment, checkoutKind: CheckoutKind) {
    this.checkoutKind = checkoutKind;
    this.firstCommit = testEnv.runShell("git rev-parse HEAD");
    this.cloneDirectory = `${testEnv.root}/clone`;
    this.controlDirectory = `${testEnv.root}/control`;
    testEnv.writeFile("../user.env", `TOKEN=${SECRET}\n`);
    testEnv.runShell(CREATE_IGNORED_FILES);
    if (checkoutKind !== "clean checkout") testEnv.runShell(`${CREATE_UNPUSHED_COMMIT}; ${CREATE_UNCOMMITTED_CHANGES}`);
    testEnv.runShell("git clone -q --no-local . ../clone; cp -Rp . ../control");
    if (checkoutKind === "dirty checkout") testEnv.runShell(CREATE_UNCOMMITTED_CHANGES, this.cloneDirectory);
  }

  get flags(): string[] {
    const worktreeFlags = this.checkoutKind === "worktree" ? ["--worktree"] : [];
    return ["--criteria", CRITERIA, "--criteria-files", "check.sh", ...worktreeFlags];
  }
}
