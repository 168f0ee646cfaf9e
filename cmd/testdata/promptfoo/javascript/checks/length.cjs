module.exports = (output, { config }) => output.length <= config.most;
