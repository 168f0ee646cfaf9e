export const isGreen = (output) => output === "green";
