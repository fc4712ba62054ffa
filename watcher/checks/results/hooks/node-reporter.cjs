const { addCase, endJournal } = require("./journal.cjs");

const journal = process.env.PANEWATCH_JOURNAL;

module.exports = async function* (events) {
  const names = [];
  for await (const { type, data } of events) {
    if (type === "test:start") names.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error, type: kind } = data.details;
    const isFile = data.nesting === 0 && data.file === require("node:path").resolve(data.name);
    const path = isFile ? [] : [...names.slice(0, data.nesting), data.name];
    if (data.skip || data.todo) {
      addCase(journal, data.file, path, "skipped");
    } else if (type === "test:fail") {
      const message = error?.cause?.message ?? error?.message;
      if (error?.failureType !== "subtestsFailed") addCase(journal, data.file, path, "failed", message);
    } else if (kind !== "suite") {
      addCase(journal, data.file, path, "passed");
    }
  }
  if (!process.execArgv.includes("--test-force-exit")) endJournal(journal);
};
