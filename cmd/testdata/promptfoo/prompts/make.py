import json, sys


def chat(context):
    return [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Made " + context["vars"]["word"]}]


if __name__ == "__main__":
    print("Printed " + json.loads(sys.argv[1])["vars"]["word"])
