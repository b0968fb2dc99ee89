"""The named sets of measurements.

A suite is a function that yields tables. Its keyword arguments are the options that it takes.
"""

from . import (
    costs,
    functions,
    fused,
    in_a_program,
    in_numba,
    layouts,
    losses,
    new_results,
    norms,
    reductions,
)
from .sweep import sweep, weak_spots

SUITES = {
    suite.__name__.replace("_", "-"): suite
    for suite in (
        *(functions.main, functions.activations, functions.half, functions.large),
        *(functions.softmax, functions.attention, costs.prelu, costs.overhead, costs.imports),
        *(costs.scaling, costs.in_place, costs.cliffs, layouts.layouts, costs.huge),
        *(fused.fused, fused.fused_costs, reductions.reductions, reductions.reduction_costs),
        *(norms.norms, losses.losses),
        *(in_a_program.in_a_program, in_numba.in_numba, new_results.new_results),
        *(sweep, weak_spots),
    )
}
