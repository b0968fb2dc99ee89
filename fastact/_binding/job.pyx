"""From a call's plain arguments to its results: every check, then one job for the C core."""

cimport numpy as cnp
from cpython.ref cimport Py_XDECREF
from numpy cimport ndarray

from . cimport arguments, arrays, c, core, programs
from .arrays cimport Shape, as_tuple, fits, is_floating, shape_of
from .call cimport Call, axes_in, hold, hold_number, promoted, without_kept_axes
from .form cimport NOWHERE, Argument, Extent, Result, Role
from .passes cimport Arranged, arranged_for

import numpy as np

from .._functions import vocabulary

cnp.import_array()


# ---- An elementwise `where`, which is the last argument and has the last place ----

cdef inline PyObject *where_of(Call *call, Form form) noexcept:
    return call.held[form.places - 1] if form.chooses else NULL


cdef int check_where(Form form, PyObject **values, PyObject **outs) except -1:
    if <object>values[form.count - 1] is True:
        values[form.count - 1] = <PyObject *>None
        return 0
    if form.reduces:
        raise TypeError(
            f"{form.owner} has a reduction, so it takes no where=; pass the mask as an argument, "
            "or pass a masked array"
        )
    for k in range(form.result_count):
        if outs[k] == <PyObject *>None:
            raise TypeError(vocabulary.WHERE_NEEDS_OUT.format(form.owner))
    return 0


cdef int protect_where(Call *call, Form form, PyObject **outs) except -1:
    """It is read again as each temporary result is delivered, which may change it."""
    for k in range(form.result_count):
        if call.held[form.results[k].place] != outs[k]:
            return hold(call, form.places - 1, (<object>where_of(call, form)).copy(), c.FA_MASK)
    return 0


# ---- Results ----

cdef inline bint is_wanted(Call *call, Form form, Result *result) except -1:
    if result.when == NOWHERE:
        return True
    value = <object>call.values[result.when]
    return bool(value) if form.arguments[result.when].role == Role.FLAG else value is not None


cdef tuple kept_shape(Call *call, Form form):
    """The shape of a result for each row, if the call asks to keep the axes."""
    cdef Shape whole = call.shapes[<int>Extent.WHOLE]
    for k in range(form.count):
        if form.arguments[k].role == Role.KEEPDIMS and <object>call.values[k]:
            return tuple(
                [1 if call.job.along >> d & 1 else whole.lengths[d] for d in range(whole.ndim)]
            )
    return None


cdef int check_out(out, tuple shape, str name) except -1:
    if out.shape != shape:
        raise ValueError(f"{name} has shape {out.shape}, but the result has {shape}")
    return 0


cdef int make_gradient(Call *call, Form form, int k, out, Arranged arranged) except -1:
    """A sum, or a parameter's, is never narrower than its operand nor than the type computed in."""
    cdef Argument *argument = &form.arguments[form.results[k].gradient_of]
    cdef c.fa_operand *operand = &call.operands[argument.place]
    cdef Shape shape = Shape(operand.ndim, operand.shape)
    cdef bint summed = form.rows or not fits(call.shapes[<int>Extent.WHOLE], shape, True)
    if arranged is not None:
        summed = arranged.summed[k]
    cdef int place = form.results[k].place, storage = call.job.real
    cdef ndarray gradient = None, like = None
    if not summed and argument.role == Role.DATA:
        storage = call.dtype
        like = <ndarray>call.held[argument.place] if call.held[argument.place] else None
    elif call.held[argument.place] and (
        operand.dtype == c.FA_FLOAT64 or not (is_floating(operand.dtype) or form.together)
    ):
        storage = c.FA_FLOAT64
    if out is not None:
        direct = arrays.can_receive(out, form.out_names[k])
        check_out(out, as_tuple(shape), form.out_names[k])
        gradient = <ndarray>out if direct and not summed else None
    if gradient is None:
        gradient = arrays.new_array(shape, storage, like)
    if summed:
        cnp.PyArray_FILLWBYTE(gradient, 0)
    hold(call, place, gradient, c.FA_SUM if summed else c.FA_OUTPUT)
    call.operands[place].precision = <c.fa_dtype>storage
    return 0


cdef ndarray as_receiver(Call *call, Form form, int k, out, Shape shape):
    """None if `out` must be filled from a temporary array."""
    direct = arrays.can_receive(out, form.out_names[k])
    if form.results[k].extent == Extent.ROW and (kept := kept_shape(call, form)) is not None:
        check_out(out, kept, form.out_names[k])
        return without_kept_axes(call, <ndarray>out) if direct else None
    if not fits(shape_of(<ndarray>out), shape, True):
        check_out(out, as_tuple(shape), form.out_names[k])
    return <ndarray>out if direct else None


cdef inline int make_result(
    Call *call, Form form, int k, PyObject *out, Arranged arranged
) except -1:
    cdef Result *result = &form.results[k]
    cdef Shape shape = call.shapes[<int>result.extent]
    if result.gradient_of != NOWHERE:
        return make_gradient(call, form, k, <object>out, arranged)
    if arranged is not None:
        shape = shape_of(<ndarray>arranged.shapes[k])
    cdef c.fa_role role = c.FA_ROW_OUTPUT if result.extent == Extent.ROW else c.FA_OUTPUT
    cdef int storage = call.dtype if result.storage == NOWHERE else result.storage
    if result.storage == NOWHERE and form.together:
        storage = promoted(form.widest, storage)
    cdef bint is_new = out == <PyObject *>None
    if is_new and not shape.ndim and storage == <int>call.job.real and not call.in_python:
        hold_number(call, result.place, 0, role)  # it becomes a scalar, with no array on the way
        return 0
    cdef ndarray array
    if is_new or (array := as_receiver(call, form, k, <object>out, shape)) is None:
        array = arrays.new_array(shape, storage, <ndarray>call.like)
        call.job.fresh_output |= not core.has_used_memory(array)
    hold(call, result.place, array, role)
    call.operands[result.place].precision = <c.fa_dtype>storage
    return 0


cdef void halve(Call *call, Form form, int place) noexcept:
    """Puts an operand's second half in its place, and its first half in the next."""
    cdef c.fa_operand *second = &call.operands[place]
    second.shape = call.lengths.shortened
    second[1] = second[0]
    for d in range(second.ndim):
        if call.job.along >> d & 1:
            second.data += call.lengths.shortened[d] * second.strides[d]


cdef inline bint is_halved(Call *call, Form form, int place) noexcept:
    return form.halves and place + 1 < form.places and not call.operands[place + 1].data


cdef bint lies_on(Call *call, Form form, int place, int target) except -1:
    """Whether an output is an input, or one of its halves, element for element."""
    cdef c.fa_operand operand = call.operands[place]
    size = cnp.PyArray_ITEMSIZE(<ndarray>call.held[place])
    if size != cnp.PyArray_ITEMSIZE(<ndarray>call.held[target]):
        return False
    if arrays.same_elements(&operand, &call.operands[target]):
        return True
    if not is_halved(call, form, place):
        return False
    halve(call, form, place)
    found = (
        arrays.same_elements(&call.operands[place], &call.operands[target])
        or arrays.same_elements(&call.operands[place + 1], &call.operands[target])
    )
    call.operands[place], call.operands[place + 1].data = operand, NULL
    return found


cdef inline int protect_inputs(Call *call, Form form, PyObject **outs, Arranged arranged) except -1:
    """Copies each input that an output could change before it is read."""
    cdef int place, target
    cdef bint is_aligned
    for k in range(form.result_count):
        if outs[k] == <PyObject *>None:
            continue
        for j in range(k):
            if (
                outs[j] != <PyObject *>None
                and arrays.share_memory(<ndarray>outs[j], <ndarray>outs[k])
            ):
                raise ValueError(f"{form.out_names[j]} and {form.out_names[k]} overlap")
        target = form.results[k].place
        for j in range(form.count):
            place = form.arguments[j].place
            if place == NOWHERE or not call.held[place]:
                continue
            array = <ndarray>call.held[place]
            is_aligned = arranged is None or arranged.axes[place] == arranged.axes[target]
            if is_aligned and call.held[place] == call.held[target]:
                call.in_place = True
            elif not arrays.share_memory(array, <ndarray>call.held[target]):
                continue
            elif is_aligned and lies_on(call, form, place, target):
                call.in_place = True
            else:
                hold(call, place, arrays.copy_of(array), call.operands[place].role)
                if j == form.first and not form.together:
                    call.shapes[<int>Extent.WHOLE].lengths = call.operands[place].shape
    return 0


def _copy_out(out, result, where):
    """A def, so that this rare step is not inlined into every call."""
    with np.errstate(all="ignore"):
        np.copyto(out, result.reshape(out.shape), casting="unsafe", where=where != 0)


cdef inline as_declared(Call *call, Form form, int k, result):
    if form.conversions is not None and form.conversions[k]:
        return result.astype(form.conversions[k])[()]
    if form.results[k].extent == Extent.ROW and (kept := kept_shape(call, form)):
        return result.reshape(kept)
    return result[()] if type(result) is ndarray and not (<ndarray>result).ndim else result


cdef inline delivered(Call *call, Form form, int k, PyObject *out):
    cdef c.fa_operand *operand = &call.operands[form.results[k].place]
    cdef PyObject *held = call.held[form.results[k].place]
    if not held:
        if not operand.data:
            return None
        return as_declared(call, form, k, arrays.new_scalar(operand.data, operand.dtype))
    if out == <PyObject *>None:
        return as_declared(call, form, k, <object>held)
    if cnp.PyArray_BYTES(<ndarray>held) != cnp.PyArray_BYTES(<ndarray>out):
        where = where_of(call, form)
        _copy_out(<object>out, <object>held, <object>where if where else True)
    return <object>out


# ---- The job ----

cdef inline int run(Call *call, Form form, Arranged arranged) except -1:
    cdef Shape shape = call.shapes[<int>(Extent.HALF if form.halves else Extent.WHOLE)]
    for place in range(form.places if form.halves else 0):
        if is_halved(call, form, place):
            halve(call, form, place)
    if call.has_misfit:
        call.job.real = c.FA_FLOAT64
    call.job.ndim, call.job.shape = shape.ndim, shape.lengths
    call.job.count, call.job.operands = form.places, call.operands
    call.job.count -= form.chooses and not where_of(call, form)
    call.job.cost, call.job.hidden, call.job.context = form.cost, form.hidden, NULL
    if form.plans is None:
        return core.run(form.kernel, &call.job)
    return programs.run(call, form, arranged)


cdef int run_in_python(Call *call, Form form, runner) except -1:
    """Hands the checked arguments by name, and the arrays to fill, to the reference."""
    cdef PyObject *held
    given = {}
    for k in range(form.count):
        held = call.held[form.arguments[k].place] if form.arguments[k].may_be_array else NULL
        given[form.names[k]] = <object>(held if held else call.values[k])
    if form.axis != NOWHERE:
        given[form.names[form.axis]] = axes_in(call.job.along, call.shapes[<int>Extent.WHOLE].ndim)
    results = []
    for k in range(form.result_count):
        held = call.held[form.results[k].place]
        results.append(<object>held if held else None)
    dtype = arrays.new_array(Shape(0, NULL), promoted(form.widest, call.dtype), None).dtype
    runner(form.signature, given, results, dtype)
    return 0


cdef inline bint any_other_out(Form form, PyObject **outs) noexcept:
    for k in range(1, form.result_count):
        if outs[k] != <PyObject *>None:
            return True
    return False


cdef compute(Form form, PyObject **values, PyObject **outs, runner, bint packed):
    """Nothing is written until every check has passed."""
    cdef Call call
    cdef Arranged arranged = None
    if values[form.count - 1] != <PyObject *>None and form.chooses:
        check_where(form, values, outs)
    call.values, call.job.along, call.job.fresh_output = values, 0, False
    call.in_python, call.in_place, call.has_misfit = runner is not None, False, False
    for k in range(form.places):
        call.held[k] = NULL
        operand = &call.operands[k]
        operand.data, operand.ndim, operand.swapped = NULL, 0, False
        operand.role, operand.dtype, operand.precision = c.FA_INPUT, c.FA_FLOAT64, c.FA_FLOAT64
    try:
        arguments.read(&call, form)
        if form.reduces:
            arranged = arranged_for(&call, form)
        for k in range(form.result_count):
            if is_wanted(&call, form, &form.results[k]):
                make_result(&call, form, k, outs[k], arranged)
        protect_inputs(&call, form, outs, arranged)
        if where_of(&call, form):
            protect_where(&call, form, outs)
        if runner is None:
            run(&call, form, arranged)
        else:
            run_in_python(&call, form, runner)
        if packed and form.single and not any_other_out(form, outs):
            return delivered(&call, form, 0, outs[0])
        results = [delivered(&call, form, k, outs[k]) for k in range(form.result_count)]
        return form.pack(results) if packed else results
    finally:
        for k in range(form.places):
            Py_XDECREF(call.held[k])
