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

  // These are globals only because the host is run by -e.
  const extras = [...require("node:module").builtinModules, "require", "exports"]
    .filter((name) => /^\w+$/.test(name) && !["process", "console", "crypto"].includes(name));

  function compile({ bodies, plain }) {
    let problem;
    for (const body of bodies) {
      try {
        if (plain) return new Function(...extras, `return ${new Function("output", "context", body)}`)();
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

  // A hook may change its context in place, and may fail a run by the exit code.
  async function callHook(hook, args) {
    const [{ write }, { exit }, exited] = [process.stderr, process, Symbol()];
    let printed = "";
    process.stdout.write = process.stderr.write = (text) => ((printed += text), true);
    process.exit = (code) => {
      process.exitCode = code ?? process.exitCode;
      throw exited;
    };
    try {
      const returned = await (async () => hook(...args))().catch((error) => {
        if (error !== exited) throw error;
      });
      if (process.exitCode) throw new Error(`it set the exit code ${process.exitCode}: ${printed.trim()}`);
      return { returned, context: args.find((arg) => arg.suite), printed };
    } finally {
      process.stdout.write = process.stderr.write = write.bind(process.stderr);
      process.exit = exit;
    }
  }

  async function answer({ code, args }) {
    const key = stringify(code);
    let stage = code.file ? "unloaded" : "thrown";
    try {
      if (!kept.has(key)) {
        if (kept.size >= mostKept) kept.clear();
        kept.set(key, code.file ? await load(code) : compile(code));
      }
      stage = "thrown";
      const id = args[1]?.provider?.id;
      if (id) args[1].provider.id = () => id; // a method in promptfoo
      return stringify({ value: await (code.hook ? callHook(kept.get(key), args) : kept.get(key)(...args)) });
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
