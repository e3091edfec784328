"""`lanegen show`: print one level of the pipeline, as `gen` would make it."""

from ..gen.errors import UserError, did_you_mean
from ..job import Request, plan
from ..schedules import read_schedules
from ..terminal import notify


def run(request: Request, *, level: str, function: str | None) -> int:
    from ..gen.show import LEVELS, show

    if level not in LEVELS:
        cause = f"{level!r} is not one of {', '.join(LEVELS)}{did_you_mean(level, LEVELS)}"
        raise UserError("", "--level", cause)
    job = plan(request)
    schedules = read_schedules(job).schedules
    for target in request.settings.targets or (None,):
        text = show(job.spec, job.options, schedules, level=level, target=target, function=function)
        if text:
            print(text.rstrip("\n"))
        else:
            notify([f"{target or 'the spec'} has nothing at level {level}; try --level limbs"])
    return 0
