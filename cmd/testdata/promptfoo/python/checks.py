from palette import RED


def get_assert(output, context):
    return len(output) <= context["config"]["most"]


async def shouts(output, context):
    return output.isupper()


class Colour:
    @staticmethod
    def is_red(output, context):
        return output == RED
