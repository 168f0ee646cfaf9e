// Calls users' functions for exp: a request on each line of the input, and a marked reply to each.
(async () => {
  const mark = process.argv.pop();
  const { parse, stringify } = JSON;
  const send = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  process.mainModule ??= { require }; // where scripts written for promptfoo look for it

  const { pathToFileURL } = require("node:url");
  const AsyncFunction = (async () => {}).constructor;
  const mostKept = 1000;
  const kept = new Map();

  function compile(bodies) {
    let problem;
    for (const body of bodies) {
      try {
        return new AsyncFunction("output", "context", body);
      } catch (error) {
        problem = error;
      }
    }
    throw problem;
  }

  // Where the project has tsx, TypeScript runs on any node, and with the project's own paths.
  async function readTypeScript(file) {
    try {
      await import(pathToFileURL(require("node:module").createRequire(file).resolve("tsx")));
    } catch {}
  }

  // A function that makes outputs may be a class or an object with the method callApi.
  function serving(found, options) {
    const made = found.prototype ? new found(options) : found;
    return typeof made.callApi === "function" ? made.callApi.bind(made) : found;
  }

  async function load({ file, name, options }) {
    if (/\.[cm]?ts$/.test(file)) await readTypeScript(file);
    const exported = await import(pathToFileURL(file));
    // CommonJS arrives under "default", and what was compiled from a module under "default" twice.
    for (const owner of [exported, exported.default]) {
      const found = (name || "default").split(".").reduce(([, value], key) => [value, value?.[key]], [null, owner]);
      if (options && (typeof found[1] === "function" || found[1]?.callApi)) return serving(found[1], options);
      if (typeof found[1] === "function") return found[1].bind(found[0]);
      if (Array.isArray(found[1])) return () => found[1]; // a module of tests
    }
    throw new Error(name ? `it exports no function ${name}` : "its default export is not a function");
  }

  async function answer({ code, args }) {
    const key = stringify(code);
    let stage = code.file ? "unloaded" : "thrown";
    try {
      if (!kept.has(key)) {
        if (kept.size >= mostKept) kept.clear();
        kept.set(key, code.file ? await load(code) : compile(code.bodies));
      }
      stage = "thrown";
      const id = args[1]?.provider?.id;
      if (id) args[1].provider.id = () => id; // a method in promptfoo
      return stringify({ value: await kept.get(key)(...args) });
    } catch (error) {
      return stringify({ [stage]: String(error) || "an exception" });
    }
  }

  process.stdin.setEncoding("utf8");
  let line = "";
  for await (const chunk of process.stdin) {
    line += chunk;
    if (chunk.endsWith("\n")) {
      send(`\n${mark}${await answer(parse(line))}\n`);
      line = "";
    }
  }
  process.exit();
})();
