def get_transform(output, context):
    return output.title()


def pair(output, context):
    return [output, output]
