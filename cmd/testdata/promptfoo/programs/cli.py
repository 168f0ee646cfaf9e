import json, sys

_, flag, prompt, options, context = sys.argv
word = json.loads(context)["vars"]["word"]
if word in ("error", "throw"):
    sys.exit("it failed")
print('{"n": 1}' if word in ("object", "text") else "  %s %s" % (prompt, json.loads(options)["config"]["greeting"]))
