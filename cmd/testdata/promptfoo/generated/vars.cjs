module.exports = (vars) => ({ loud: vars.word + "!" });
