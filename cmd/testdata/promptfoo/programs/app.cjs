module.exports = function () {
  return { id: () => "made", callApi: async (prompt) => ({ output: prompt, metadata: { route: "slow" } }) };
};
