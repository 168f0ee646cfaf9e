module.exports = async (name, prompt, others) => ({ output: `${name} for ${others.key}, ${prompt.length}\n` });
