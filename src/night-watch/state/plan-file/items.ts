// The content of a plan file, independent of its format.

/** A Markdown checkbox, or the `passes` value of a story. */
export interface Checkbox {
  label: string;
  isChecked: boolean;
  /** The range of the file's text that holds the state. */
  offset: number;
  length: number;
}

export interface FileItem {
  title: string;
  /** The item's own checkbox, and those that are nested in it. */
  checkboxes: Checkbox[];
}

export interface PlanFile {
  title?: string;
  items: FileItem[];
  /** The text that represents each state of a checkbox in this format. */
  stateTexts: { checked: string; unchecked: string };
}

export function isOpenItem({ checkboxes }: FileItem): boolean {
  return checkboxes.some(({ isChecked }) => !isChecked);
}
