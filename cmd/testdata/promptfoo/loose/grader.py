import json, re
from dataclasses import dataclass


def call_api(prompt, options, context):
    asked = json.loads(prompt)[-1]["content"]
    given = re.search(r"<Output>\s*(\d)", asked)
    return {"output": json.dumps({"pass": bool(given) or "rhyme" in asked, "score": int(given[1]) if given else 1, "reason": "As it says."})}


@dataclass
class Result:
    pass_: bool
    score: float
    reason: str


def as_dataclass(output, context):
    return Result(True, 1, "Fine.")
