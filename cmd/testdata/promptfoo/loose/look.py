def get_var(name, prompt, others):
    return {"output": " %s for %s\n" % (name, others["key"])}
