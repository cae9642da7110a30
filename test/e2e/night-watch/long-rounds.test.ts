import { expect, test } from "vitest";
import { callBash, gateCall, passReview, replyWithText } from "../../../harness/task-replies.ts";
import { createTaskFixture } from "./support.ts";

test("after a compaction, the worker and the reviewer receive the goal, the rubric and the criteria verbatim", async () => {
  const isCompacted = ({ messages }) => messages.some(({ text }) => text.includes("A lossy summary."));
  const fillContextThen = (reply) => (request) => {
    if (request.last.text.includes("Passed.")) return replyWithText("Finished.");
    return isCompacted(request) ? reply : { ...callBash("touch work; seq 500"), tokens: 5_000_000 };
  };
  const fixture = await createTaskFixture({
    worker: [Array(5).fill(fillContextThen(gateCall))],
    reviewer: [Array(5).fill(fillContextThen(passReview()))],
    session: () => replyWithText("A lossy summary."),
    settings: { compaction: { keepRecentTokens: 1 } },
  });
  expect((await fixture.runTask("--criteria", "test -e work", "--review", "The rubric.")).state).toBe("DONE");
  const workerTexts = fixture
    .getRequests("worker")
    .find(isCompacted)
    .messages.map(({ text }) => text);
  expect(workerTexts).toContainEqual(expect.stringMatching(/was compacted.*are the user's\. Keep them/s));
  for (const role of ["worker", "reviewer"]) {
    const requests = fixture.getRequests(role).filter(isCompacted);
    expect(requests).toHaveLength(role === "worker" ? 2 : 1);
    for (const { messages } of requests) {
      expect(messages.filter(({ text }) => text.includes("The goal.")).map(({ text }) => text)).toEqual([
        expect.stringMatching(new RegExp(`You are the ${role}.*The goal\\..*The rubric\\..*test -e work`, "s")),
      ]);
    }
  }
});

test("a worker that repeats one command gets a notice, and then its round ends", async () => {
  const fixture = await createTaskFixture({ worker: [Array(150).fill(callBash("cat README.md"))] });
  const { rounds } = await fixture.runTask("--max-rounds", "1");
  expect(rounds).toMatchObject([{ state: "CRASHED", reason: expect.stringContaining("kept repeating") }]);
  const requests = fixture.getRequests("worker");
  expect(requests).toHaveLength(17);
  expect(requests.findIndex(({ last }) => last.text.includes("only repeated earlier tool calls"))).toBe(9);
});
