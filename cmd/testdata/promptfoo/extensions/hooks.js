// It changes the suite in place, and returns nothing.
exports.anyHook = async (hook, { suite }) => {
  if (hook !== "beforeAll") return;
  for (const test of suite.tests) if (test.description === "changed") test.vars.q = "b";
  suite.tests.push({ description: "added", vars: { q: "new" }, assert: [{ type: "equals", value: "new" }] });
  suite.defaultTest.assert.push({ type: "not-contains", value: "z" });
};
