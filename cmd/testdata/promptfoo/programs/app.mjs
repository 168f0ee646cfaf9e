export default class {
  constructor(options) {
    this.options = options;
  }
  id() {
    return this.options.id;
  }
  async callApi(prompt, { vars }) {
    if (vars.word === "throw") throw new Error("it broke");
    if (vars.word === "error") return { error: "it failed" };
    return { output: vars.word === "object" ? { n: 1 } : `${prompt} ${this.options.config.greeting}`, cost: 0.5 };
  }
}
