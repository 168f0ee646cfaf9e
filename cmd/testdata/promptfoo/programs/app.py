import json


def call_api(prompt, options, context):
    word, config = context["vars"]["word"], options["config"]
    if word == "throw":
        raise ValueError("it broke")
    if word == "error":
        return {"error": "it failed"}
    words = [prompt, config["greeting"], config.get("facts", {}).get("city", ""), context["vars"].get("extra", "")]
    text = " ".join(words + [context["test"].get("metadata", {}).get("tier", "")])
    output = {"object": {"n": 1}, "text": '{"n": 1}'}.get(word, text)
    return {"output": output, "metadata": {"route": "fast"}, "tokenUsage": {"prompt": 7, "completion": 2}, "cost": 0.25}


async def shout(prompt, options, context):
    return {"output": prompt.upper()}


def grade(prompt, options, context):
    passes = context["vars"]["rubric"] in context["vars"]["output"]
    return {"output": json.dumps({"pass": passes, "score": int(passes), "reason": "by the words"})}
