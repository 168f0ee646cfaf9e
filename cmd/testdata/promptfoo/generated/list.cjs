module.exports = [{ description: "a list", vars: { word: "kiwi" }, assert: [{ type: "contains", value: "KIWI" }] }];
