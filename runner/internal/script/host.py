# Calls users' functions for exp: a request on each line of the input, and a marked reply to each.
import sys

sys.path = [folder for folder in sys.path if folder]  # a user's json.py must not stand in for these
import ast, contextlib, functools, io, json, os, textwrap, types

sys.path.insert(0, os.getcwd())
mark = sys.argv.pop()
requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)


@functools.lru_cache(maxsize=1000)
def inline(*bodies):
    for body in bodies:
        try:
            # Indenting the body instead would change the texts in it.
            tree = ast.parse("def check(output, context): pass")
            tree.body[0].body = ast.parse(textwrap.dedent(body), "<check>").body or tree.body[0].body
            names = {"json": json}
            exec(compile(tree, "<check>", "exec"), names)
            return names["check"]
        except SyntaxError as error:
            problem = error
    raise problem


@functools.lru_cache(maxsize=None)
def load(file):
    folder, name = os.path.split(file)
    if folder not in sys.path:
        sys.path.insert(0, folder)
    module = types.ModuleType(os.path.splitext(name)[0])
    module.__file__ = file
    sys.modules.setdefault(module.__name__, module)
    with open(file, "rb") as source:
        exec(compile(source.read(), file, "exec"), vars(module))
    return module


@functools.lru_cache(maxsize=None)
def event_loop():
    import asyncio

    return asyncio.new_event_loop()


def plain(value):
    if hasattr(value, "tolist"):  # NumPy's numbers and booleans
        return value.tolist()
    if hasattr(value, "__dataclass_fields__"):
        return vars(value)
    raise TypeError("it returned a %s, which JSON cannot hold" % type(value).__name__)


def call(function, args):
    value = function(*args)
    return event_loop().run_until_complete(value) if isinstance(value, types.CoroutineType) else value


def call_hook(function, args):
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.redirect_stderr(printed):
        return {"returned": call(function, args), "printed": printed.getvalue()}


def answer(code, args):
    stage = "unloaded" if "file" in code else "thrown"
    try:
        if "file" in code:
            function = functools.reduce(getattr, code["name"].split("."), load(code["file"]))
        else:
            function = inline(*code["bodies"])
        stage = "thrown"
        value = call_hook(function, args) if code.get("hook") else call(function, args)
        return json.dumps({"value": value}, default=None if code.get("plain") else plain, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    except (Exception, SystemExit) as error:
        return json.dumps({stage: "%s: %s" % (type(error).__name__, error)})


for request in requests:
    replies.write(("\n%s%s\n" % (mark, answer(**json.loads(request)))).encode("utf-8", "backslashreplace"))
    replies.flush()
