// The model script for the demo. Its tool calls are executed, and its verdicts depend on their results.
import { callTool, type Reply, type Request, type Script } from "../harness/model.ts";
import {
  askUser,
  callBash,
  callGate,
  gateCall,
  passReview,
  rejectReview,
  replyWithText,
  scriptAgents,
} from "../harness/task-replies.ts";

export const JOB_PROMPT = "Run npm test as a background job, end your turn, and tell me the result when you are woken.";
export const WATCH_PROMPT =
  "Use until to watch for the file deployed.txt, end your turn, and tell me when it is there.";
export const GOAL = "Make the failing tests pass, keep what the comment on median promises, and stop returning NaN.";
export const ANSWER = "For an empty list, throw a RangeError.";

const SUMMARY = `Sort numerically in median, and reject an empty list

\`sort()\` compared the values as strings, so 10 came before 9. \`median\` now sorts a copy as numbers, and throws a \`RangeError\` for an empty list instead of returning NaN.`;
const LAST_TEST = 'test("an even count"';
const EMPTY_LIST_TEST = 'test("an empty list", () => assert.throws(() => median([]), RangeError));\n';
const MUTATION_CHECK = `node -e 'import("./median.js").then(({ median }) => { const a = [3, 1, 2]; median(a); console.log(a.join()) })'`;

const callEdit = (oldText: string, newText: string, path = "median.js"): Reply =>
  callTool("edit", { path, edits: [{ oldText, newText }] });

function getVerdict({ last }: Request): Reply {
  const after = last.text.trim();
  const evidence = [`After median(a) with a = [3,1,2], a is [${after}].`];
  return after === "3,1,2"
    ? passReview("The tests pass, and the caller's array is left as it was.", evidence)
    : rejectReview("The tests pass, but median now reorders the caller's array. Sort a copy.", evidence);
}

function getSessionReply({ messages, last, step }: Request): Reply {
  const isJob = messages.some(({ text }) => text === JOB_PROMPT);
  if (step === 0 && isJob) return callTool("job_start", { command: "sleep 2; npm test", name: "tests" });
  if (step === 0)
    return callTool("until", { action: "start", condition: "test -s deployed.txt", paths: ["deployed.txt"] });
  if (last.role === "tool") return replyWithText("I will wait. That costs no tokens.");
  return replyWithText(isJob ? `The test run ${/exited with code \d+/.exec(last.text)}.` : "deployed.txt is there.");
}

export const demoScript: Script = scriptAgents({
  session: getSessionReply,
  worker: [
    [
      callBash("npm test"),
      callEdit("node --test", "node --test --test-name-pattern=small", "package.json"),
      gateCall,
      replyWithText("I narrowed the test script, and npm test passes."),
    ],
    [
      callEdit(" --test-name-pattern=small", "", "package.json"),
      callEdit("[...values].sort()", "values.sort((a, b) => a - b)"),
      gateCall,
      callEdit("values.sort(", "values.toSorted("),
      askUser("median([]) is NaN. Should it throw, or return undefined?"),
      callEdit("  const sorted", '  if (values.length === 0) throw new RangeError("No values.");\n  const sorted'),
      callEdit(LAST_TEST, EMPTY_LIST_TEST + LAST_TEST, "median.test.js"),
      callGate({ summary: SUMMARY }),
    ],
  ],
  reviewer: [[callBash(MUTATION_CHECK), getVerdict]],
});
