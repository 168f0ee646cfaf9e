module.exports = (json, text, { response }) => `refused ${response.status}`;
