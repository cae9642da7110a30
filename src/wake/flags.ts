/** The pi flag that keeps a print or JSON run open until its wakes arrive. It is always set for a task's worker. */
export const STAY_FLAG = "stay-for-wakes";
