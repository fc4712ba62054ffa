const { addCase, endJournal } = require("./journal.cjs");

const journal = process.env.PANEWATCH_JOURNAL;

module.exports = class {
  onTestResult(_, { testFilePath, testResults, testExecError, failureMessage }) {
    for (const { ancestorTitles, title, status, failureMessages } of testResults) {
      const outcome = status === "passed" || status === "failed" ? status : "skipped";
      addCase(journal, testFilePath, [...ancestorTitles, title], outcome, failureMessages[0]);
    }
    if (testExecError) addCase(journal, testFilePath, [], "failed", testExecError.message || failureMessage);
  }

  onRunComplete(_, { wasInterrupted }) {
    if (!wasInterrupted) endJournal(journal);
  }
};
