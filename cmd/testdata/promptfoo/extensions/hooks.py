def beforeAll(context, about):
    tests = context["suite"]["tests"]
    tests[:] = [test for test in tests if test["description"] != "dropped"]
    return context
