export default async (output) => ({ pass: output === "red", score: 1, reason: `It is ${output}.` });
