import { createRequire } from "node:module";

const journal = process.env.PANEWATCH_JOURNAL;
// Vite would try to transform what is imported.
const { addCase, endJournal } = createRequire(journal)("./journal.cjs");

function addTask(task, file, names) {
  const { state, errors } = task.result ?? {};
  const message = errors?.[0]?.message;
  if (task.tasks) {
    if (message !== undefined) addCase(journal, file, names, "failed", message);
    for (const child of task.tasks) addTask(child, file, [...names, child.name]);
  } else {
    addCase(journal, file, names, { pass: "passed", fail: "failed" }[state] ?? "skipped", message);
  }
}

export default class {
  ended = false;

  // Up to vitest 3.
  onFinished(files = [], errors = []) {
    if (this.ended) return;
    this.ended = true;
    for (const file of files) addTask(file, file.filepath, []);
    for (const error of errors) addCase(journal, "", ["unhandled error"], "failed", error.message);
    endJournal(journal);
  }

  // From vitest 3.
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }
}
