import { expect, test } from "vitest";
import { ObjectStore } from "../../../src/night-watch/git/object-store.ts";
import { createSimulation } from "../simulate-task.ts";

test("editTree replaces one entry and keeps the others", async () => {
  const { start } = await createSimulation({ files: { "a.txt": "old\n" } });
  const { task } = await start();
  const store = new ObjectStore(task);
  const { tree } = task.readManifest().baseline.snapshot;
  const id = await store.writeBlob("new\n");
  const editedTree = await store.editTree(tree, [{ path: "a.txt", mode: "100644", id }]);
  expect(await store.diffTrees(tree, editedTree)).toMatchObject([{ path: "a.txt", id }]);
});
