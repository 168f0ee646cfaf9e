module.exports = async ({ vars, provider }) => `Made ${vars.word} for ${provider.id}`;
