def generate_tests():
    return [
        {"description": word, "vars": {"word": word}, "assert": [{"type": "contains", "value": "PEA"}]}
        for word in ["pear", "lime"]
    ]


def numbered(config):
    return [
        {"description": "numbered", "vars": {"word": "n%d" % n}, "assert": [{"type": "equals", "value": "n0 {{loud}}"}]}
        for n in range(config["count"])
    ]
