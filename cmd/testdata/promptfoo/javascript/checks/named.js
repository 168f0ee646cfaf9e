module.exports = {
  shouts: (output) => output === output.toUpperCase(),
  throws() {
    throw new Error("no");
  },
};
