module.exports = (output) => output + output;
