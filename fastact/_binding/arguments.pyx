"""Reads and checks each argument by its role, and puts it in its place among the job's operands."""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.float cimport FLT_MIN
from libc.math cimport INFINITY, NAN, fabs, isfinite, isnan
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t
from numpy cimport ndarray

from . cimport arrays, c, core
from .arrays cimport Shape, as_tuple, describe, fits, is_floating, is_python_number, storage_of
from .call cimport Number, axes_in, hold, hold_misfit, hold_number, promoted, without_kept_axes
from .domain cimport in_domain, is_misfit, limits_of
from .form cimport NOWHERE, Argument, Extent, Role

import numpy as np

cdef extern from "Python.h":
    bint PyIndex_Check(object)
    Py_ssize_t PyNumber_AsSsize_t(object, PyObject *on_overflow) except? -1

cnp.import_array()

cdef const c.fa_kernel *WITHIN = core.find_kernel("within(2)")
cdef str ADDITIVE_MASK = "for an additive mask, pass where=(mask == 0)"


cdef inline ndarray numbers_in(value, name):
    if (
        type(value) is ndarray
        and cnp.NPY_FLOAT <= cnp.PyArray_TYPE(<ndarray>value) <= cnp.NPY_DOUBLE
    ):
        return <ndarray>value
    return arrays.as_numbers(value, name)


cdef inline bint is_left_out(Call *call, Argument *argument, int k) noexcept:
    """It takes no reference to None, whose count every step of a short call would wait for."""
    return argument.optional and call.values[k] == <PyObject *>None


# ---- The dtype and the shapes ----

cdef inline c.fa_dtype real_for(int dtype, Form form) noexcept:
    return c.FA_FLOAT64 if <int>c.FA_FLOAT64 in (dtype, form.widest) else c.FA_FLOAT32


cdef inline int read_data(Call *call, Form form) except -1:
    cdef Argument *argument
    cdef int storage
    call.dtype = NOWHERE
    for k in range(form.count):
        argument = &form.arguments[k]
        if not argument.is_data or is_left_out(call, argument, k):
            continue
        value = <object>call.values[k]
        if arrays.is_float64_scalar(value):
            call.dtype = c.FA_FLOAT64
        elif not is_python_number(value):
            hold(call, argument.place, numbers_in(value, form.names[k]), c.FA_INPUT)
            storage = call.operands[argument.place].dtype
            call.dtype = promoted(call.dtype, storage if is_floating(storage) else c.FA_FLOAT64)
        elif k == form.first or argument.exact:
            call.dtype = c.FA_FLOAT64
    call.job.real = real_for(call.dtype, form)
    cdef c.fa_operand *first = &call.operands[form.arguments[form.first].place]
    call.shapes[<int>Extent.WHOLE] = Shape(first.ndim, first.shape)
    call.like = call.held[form.arguments[form.first].place] or <PyObject *>None
    return 0


cdef int read_data_together(Call *call, Form form) except -1:
    """As in NumPy, all broadcast together, and an integer type widens only what cannot hold it."""
    cdef int ndim = 0, integer_bits = 0
    cdef bint narrow
    cdef c.fa_operand *operand
    call.dtype, call.like = NOWHERE, <PyObject *>None
    for k in range(form.count):
        argument = &form.arguments[k]
        if not (argument.is_data or argument.role == Role.PARAMETER):
            continue
        if is_python_number(value := <object>call.values[k]):
            continue
        hold(call, argument.place, numbers_in(value, form.names[k]), c.FA_INPUT)
        operand = &call.operands[argument.place]
        if argument.role != Role.PARAMETER:
            if is_floating(operand.dtype):
                call.dtype = promoted(call.dtype, operand.dtype)
            integer_bits = max(integer_bits, arrays.integer_bits(operand.dtype))
        if argument.role != Role.GRADIENT:
            own = Shape(operand.ndim, operand.shape)
            ndim = arrays.broadcast(&call.lengths.broadcast[0], ndim, own)
    if call.dtype == NOWHERE or integer_bits >= 16:
        narrow = call.dtype != NOWHERE and integer_bits < 32
        call.dtype = promoted(call.dtype, c.FA_FLOAT32 if narrow else c.FA_FLOAT64)
    call.job.real = real_for(call.dtype, form)
    cdef Shape whole = Shape(ndim, &call.lengths.broadcast[0])
    call.shapes[<int>Extent.WHOLE] = whole
    for k in range(form.places):
        if call.held[k] and fits(Shape(call.operands[k].ndim, call.operands[k].shape), whole, True):
            call.like = call.held[k]
            break
    return 0


cdef int one_axis(axis, int ndim) except -1:
    if not PyIndex_Check(axis):
        raise TypeError(f"axis must be an integer, not {axis!r}")
    cdef Py_ssize_t number = PyNumber_AsSsize_t(axis, NULL)
    if not -ndim <= number < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return number if number >= 0 else number + ndim


cdef uint64_t axis_bits(axis, int ndim, bint several) except? 0:
    """As in NumPy's reductions, a scalar passes for a row of one."""
    cdef uint64_t bits = 0, bit
    if several and isinstance(axis, list):
        raise TypeError(f"axis must be an integer, a tuple or None, not the list {axis}")
    if not (several and (axis is None or isinstance(axis, tuple))):
        return <uint64_t>(ndim > 0) << one_axis(axis, ndim or 1)
    for each in range(ndim) if axis is None else axis:
        bit = <uint64_t>1 << one_axis(each, ndim)
        if bits & bit:
            raise ValueError(f"repeated axis in {axis}")
        bits |= bit
    return bits


def row_axes(Form form, axis, tuple shape):
    """The axes that a call works along, checked as the call would."""
    cdef uint64_t bits = axis_bits(axis, len(shape), form.arguments[form.axis].role == Role.AXES)
    axes = axes_in(bits, len(shape))
    if form.halves:
        length = shape[one_axis(axis, len(shape))]
        if length % 2 == 1:
            raise ValueError(
                f"{form.owner} needs an even length along axis {axes[0]}, but it is {length}"
            )
    return axes


cdef int read_axes(Call *call, Form form) except -1:
    cdef Shape whole = call.shapes[<int>Extent.WHOLE]
    cdef int kept = 0
    axis = <object>call.values[form.axis]
    call.job.along = axis_bits(axis, whole.ndim, form.arguments[form.axis].role == Role.AXES)
    for d in range(whole.ndim):
        if not call.job.along >> d & 1:
            call.lengths.shortened[kept] = whole.lengths[d]
            kept += 1
        elif form.halves and whole.lengths[d] % 2 == 0:
            call.lengths.shortened[kept] = whole.lengths[d] // 2
            kept += 1
    if form.halves and (kept < whole.ndim or not kept):
        row_axes(form, axis, as_tuple(whole))
    shortened = Shape(kept, &call.lengths.shortened[0])
    call.shapes[<int>Extent.HALF] = call.shapes[<int>Extent.ROW] = shortened
    return 0


cdef tuple shape_of_a_row(Shape whole, uint64_t along):
    """It has all the call's axes, and length 1 along those that the rows do not lie along."""
    return tuple([whole.lengths[d] if along >> d & 1 else 1 for d in range(whole.ndim)])


cdef inline int check_fit(
    Form form, int k, Shape own, Shape target, Shape whole, uint64_t along
) except -1:
    cdef Argument *argument = &form.arguments[k]
    if argument.per_entry and own.ndim == 1 and own.lengths[0] > 1 and whole.ndim:
        if not along >> (whole.ndim - 1) & 1:
            raise ValueError(
                f"a 1-D {form.names[k]} lines up with the last axis, which is not among those of "
                f"the rows; for one along them, pass the shape {shape_of_a_row(whole, along)}, "
                f"or else (1, {own.lengths[0]})"
            )
    if not fits(own, target, argument.exact):
        relation = "is not" if argument.exact else "does not broadcast to"
        raise ValueError(
            f"{form.names[k]} has shape {as_tuple(own)}, which {relation} {as_tuple(target)}"
        )
    return 0


cdef inline int check_shape(Call *call, Form form, int k) except -1:
    if form.reduces and form.together:
        return 0
    cdef c.fa_operand *operand = &call.operands[form.arguments[k].place]
    own, whole = Shape(operand.ndim, operand.shape), call.shapes[<int>Extent.WHOLE]
    target = call.shapes[<int>form.arguments[k].extent]
    return check_fit(form, k, own, target, whole, call.job.along)


cdef Shape shape_in(ndarray lengths) noexcept:
    return Shape(cnp.PyArray_SIZE(lengths), <const ptrdiff_t *>cnp.PyArray_DATA(lengths))


def check_operand(Form form, str name, tuple own, tuple target, tuple whole, tuple axes):
    """The same check, for an operand that is split or masked before the call sees it."""
    a, b, x = [np.array(shape, np.intp) for shape in (own, target, whole)]
    along = sum([1 << axis for axis in axes])
    check_fit(form, form.names.index(name), shape_in(a), shape_in(b), shape_in(x), along)


# ---- Values ----

cdef bint all_within(
    c.fa_operand values, c.fa_operand highest, Shape shape, c.fa_dtype real, c.fa_range *limits
) except -1:
    cdef c.fa_operand operands[2]
    values.role, values.precision = c.FA_INPUT, values.dtype
    highest.role, highest.precision = c.FA_PARAMETER, highest.dtype
    operands[0], operands[1] = values, highest
    cdef c.fa_job job = c.fa_job(
        real, shape.ndim, 2, shape.lengths, &operands[0], 40, False, 0, 0, limits
    )
    core.run(WITHIN, &job)
    return not limits.failed


cdef bint all_between(
    c.fa_operand *values,
    c.fa_dtype real,
    double lowest,
    double highest,
    double least_size,
    double excused,
    bint *has_misfit=NULL,
) except -1:
    cdef Number number
    if real == c.FA_FLOAT64:
        number.double_ = highest
    else:
        number.single = <float>highest
    cdef c.fa_operand bound = c.fa_operand(
        <char *>&number, NULL, NULL, 0, c.FA_INPUT, real, real, False
    )
    cdef c.fa_range limits = c.fa_range(
        lowest, least_size, excused, has_misfit != NULL, False, False
    )
    passed = all_within(values[0], bound, Shape(values.ndim, values.shape), real, &limits)
    if has_misfit:
        has_misfit[0] = limits.has_misfit
    return passed


cdef inline bint keeps_misfits(Call *call, Form form, Argument *argument) noexcept:
    """Users' formulas round as NumPy does. Only a built-in's parameters have a domain."""
    return (
        call.job.real == c.FA_FLOAT32
        and (form.plans is None or argument.checked)
        and not argument.clips
    )


cdef inline int check_number(Call *call, Form form, int k, double value) except -1:
    cdef Argument *argument = &form.arguments[k]
    if not argument.checked or in_domain(value, argument, call.job.real == c.FA_FLOAT64):
        return 0
    rounded = " in float32" if in_domain(value, argument, True) else ""
    words = form.signature.arguments[k].domain.words
    raise ValueError(f"{form.owner}'s {form.names[k]} is {value}, but{rounded} must be {words}")


cdef int check_array(Call *call, Form form, int k) except -1:
    cdef Argument *argument = &form.arguments[k]
    lowest, highest, least = limits_of(argument, call.job.real == c.FA_FLOAT64)
    if not all_between(&call.operands[argument.place], call.job.real, lowest, highest, least, NAN):
        for value in (<object>call.held[argument.place]).flat:
            check_number(call, form, k, value)
    return 0


cdef inline int read_values(Call *call, Form form, int k) except -1:
    """Checks an array's domain, and finds any misfit in the same pass."""
    cdef Argument *argument = &form.arguments[k]
    cdef c.fa_operand *operand = &call.operands[argument.place]
    cdef bint has_misfit = False
    if (
        operand.dtype != c.FA_FLOAT64
        or argument.kernel_widens
        or not keeps_misfits(call, form, argument)
    ):
        return argument.checked and check_array(call, form, k)
    lowest, highest, least = limits_of(argument, False)
    passed = all_between(operand, c.FA_FLOAT64, lowest, highest, least, NAN, &has_misfit)
    if argument.checked and not passed:
        if has_misfit:
            for value in (<object>call.held[argument.place]).flat:
                check_number(call, form, k, value)
        else:
            check_array(call, form, k)  # rounding may yet bring it within the domain
    if has_misfit:
        operand.precision, call.has_misfit = c.FA_FLOAT64, True
    return 0


cdef int check_order(Call *call, Form form, int k) except -1:
    cdef int other = form.arguments[k].at_most
    cdef c.fa_operand *low = &call.operands[form.arguments[k].place]
    cdef c.fa_operand *high = &call.operands[form.arguments[other].place]
    cdef ptrdiff_t lengths[64]
    cdef int ndim = arrays.broadcast(&lengths[0], 0, Shape(low.ndim, low.shape))
    cdef c.fa_range any_number = c.fa_range(-INFINITY, 0, NAN, False, False, False)
    cdef bint ordered
    ndim = arrays.broadcast(&lengths[0], ndim, Shape(high.ndim, high.shape))
    if call.held[form.arguments[k].place] or call.held[form.arguments[other].place]:
        ordered = all_within(low[0], high[0], Shape(ndim, &lengths[0]), call.job.real, &any_number)
    else:
        ordered = <double><object>call.values[k] <= <double><object>call.values[other]
    if not ordered:
        raise ValueError(f"{form.owner}'s {form.names[k]} must not exceed {form.names[other]}")
    return 0


cdef int check_integers(Call *call, Form form, int k, value) except -1:
    """A formula may take their differences, so rounding them would lose everything."""
    cdef double limit = 2.0**53 - 1
    cdef c.fa_operand integers
    if is_python_number(value):
        arrays.exact_float(value, form.names[k])
        return 0
    array = numbers_in(value, form.names[k])
    describe(&integers, array, storage_of(array))
    if arrays.integer_bits(integers.dtype) == 64 and not all_between(
        &integers, c.FA_FLOAT64, -limit, limit, 0, NAN
    ):
        arrays.check_exact(array, form.names[k])
    return 0


cdef inline bint is_of_floats(value) noexcept:
    return type(value) is float or (type(value) is ndarray and cnp.PyArray_ISFLOAT(<ndarray>value))


cdef int read_for_each_entry(Call *call, Form form, int k, ndarray array) except -1:
    """A vector, which is turned to lie along the call's one axis."""
    shape = shape_of_a_row(call.shapes[<int>Extent.WHOLE], call.job.along)
    wanted = tuple([shape[d] for d in axes_in(call.job.along, len(shape))]) or (1,)
    if (<object>array).shape != wanted:
        raise ValueError(
            f"{form.names[k]} has shape {(<object>array).shape}, which is not {wanted}"
        )
    hold(call, form.arguments[k].place, array.reshape(shape), c.FA_PARAMETER)
    call.operands[form.arguments[k].place].precision = call.job.real
    return read_values(call, form, k)


cdef int refuse_shape(Call *call, str name, value) except -1:
    """torch's norms take the lengths of the last axes where ours take the weight."""
    lengths = as_tuple(call.shapes[<int>Extent.WHOLE])[-len(value):]
    if value and all([type(each) is int for each in value]) and tuple(value) == lengths:
        raise TypeError(
            f"{name} is {lengths}, which looks like torch's normalized_shape. Name the axes with "
            f"axis= instead, or pass an array if it is the {name}"
        )
    return 0


cdef inline int read_parameter(Call *call, Form form, int k, value) except -1:
    cdef Argument *argument = &form.arguments[k]
    cdef c.fa_role role = c.FA_ROW_INPUT if argument.extent == Extent.ROW else c.FA_PARAMETER
    cdef int rounding = call.job.real
    cdef double number
    if argument.extent == Extent.ENTRY:
        return read_for_each_entry(call, form, k, numbers_in(value, form.names[k]))
    if argument.per_entry and isinstance(value, tuple):
        refuse_shape(call, form.names[k], value)
    if argument.clips:
        rounding = call.operands[form.arguments[form.first].place].dtype
        rounding = rounding if is_floating(rounding) else c.FA_FLOAT64
    # A NumPy scalar differs from a number only in the dtype of its gradient, and in formulas.
    if is_python_number(value) or (
        arrays.is_float64_scalar(value) and form.single and not form.together
    ):
        number = value
        check_number(call, form, k, number)
        if argument.clips and rounding != c.FA_FLOAT64:
            number = arrays.rounded(<float>number, rounding)
        if is_misfit(number) and keeps_misfits(call, form, argument):
            hold_misfit(call, argument.place, number, role)
        else:
            hold_number(call, argument.place, number, role)
        return argument.exact and check_shape(call, form, k)
    hold(call, argument.place, numbers_in(value, form.names[k]), role)
    call.operands[argument.place].precision = <c.fa_dtype>rounding
    check_shape(call, form, k)
    if argument.floating and not is_floating(storage_of(arrays.as_array(value, form.names[k]))):
        raise TypeError(
            f"{form.names[k]} of the data's shape must be floating; a class is one integer for "
            "each row"
        )
    return read_values(call, form, k)


cdef int read_setting(Call *call, Form form, int k, value) except -1:
    if not (is_python_number(value) or arrays.is_float64_scalar(value)):
        array = arrays.as_numbers(value, form.names[k])
        if array.ndim:
            raise TypeError(
                f"{form.names[k]} must be a single number, but has shape {np.shape(array)}"
            )
    cdef double number = value
    check_number(call, form, k, number)
    hold_number(call, form.arguments[k].place, number, c.FA_SETTING)
    call.has_misfit |= is_misfit(number)
    return 0


cdef int read_mask(Call *call, Form form, int k, value) except -1:
    cdef ndarray mask = arrays.as_array(value, form.names[k])
    cdef int place = form.arguments[k].place
    if not (cnp.PyArray_ISBOOL(mask) or cnp.PyArray_ISINTEGER(mask)):
        raise TypeError(
            f"{form.names[k]} must be a boolean or integer mask, but has dtype {mask.dtype}; "
            f"if 1 means to keep an entry, pass where=(mask != 0); {ADDITIVE_MASK}"
        )
    hold(call, place, mask, c.FA_MASK)
    check_shape(call, form, k)
    if (
        cnp.PyArray_ISSIGNED(mask)
        and not all_between(&call.operands[place], c.FA_FLOAT32, 0, INFINITY, 0, NAN)
    ):
        raise ValueError(
            f"{form.names[k]} has a negative entry, but it keeps the entries that are not 0; "
            f"{ADDITIVE_MASK}"
        )
    return 0


cdef int read_labels(Call *call, Form form, int k, value) except -1:
    cdef ndarray labels = arrays.as_array(value, form.names[k])
    cdef int place = form.arguments[k].place
    cdef Shape whole = call.shapes[<int>Extent.WHOLE]
    cdef double ignored = NAN
    cdef ptrdiff_t classes = 1
    if not cnp.PyArray_ISINTEGER(labels) and cnp.PyArray_SIZE(labels):
        raise TypeError(
            f"{form.names[k]} must be integers, but have dtype {labels.dtype}; soft labels have "
            f"the shape of {form.names[form.first]}"
        )
    if not cnp.PyArray_SIZE(labels):
        labels = labels.astype(np.int64)
    hold(call, place, labels, c.FA_ROW_INDEX)
    check_shape(call, form, k)
    for other in range(form.count):
        index = <object>call.values[other]
        if form.arguments[other].role == Role.IGNORED_LABEL and index is not None:
            if not isinstance(index, int) and not isinstance(index, np.integer):
                raise TypeError(f"{form.names[other]} must be an integer or None, not {index!r}")
            ignored = index
            hold_number(call, form.arguments[other].place, ignored, c.FA_SETTING)
    for d in range(whole.ndim):
        classes *= whole.lengths[d] if call.job.along >> d & 1 else 1
    if not all_between(&call.operands[place], c.FA_FLOAT64, 0, classes - 1, 0, ignored):
        wrong = labels[((labels < 0) | (labels >= classes)) & (labels != ignored)][0]
        from .._functions.guesses import for_label

        hint = for_label(int(wrong)) if np.isnan(ignored) else ""
        raise ValueError(f"label {wrong} is out of range for {classes} classes{hint}")
    return 0


cdef int read_causal(Call *call, int place) except -1:
    cdef Shape whole = call.shapes[<int>Extent.WHOLE]
    if whole.ndim < 2 or call.job.along != <uint64_t>1 << (whole.ndim - 1):
        raise ValueError("causal needs at least two axes, queries by keys, and the last as axis")
    queries, keys = whole.lengths[whole.ndim - 2], whole.lengths[whole.ndim - 1]
    limits = cnp.PyArray_Arange(keys - queries + 1, keys + 1, 1, cnp.NPY_DOUBLE)
    return hold(call, place, limits, c.FA_ROW_LIMIT)


cdef inline int place_data(Call *call, Form form, int k, value) except -1:
    cdef Argument *argument = &form.arguments[k]
    cdef c.fa_role role = c.FA_ROW_INPUT if argument.extent == Extent.ROW else c.FA_INPUT
    cdef double number
    if not call.held[argument.place]:  # a Python number takes the others' dtype, as in NumPy
        storage = <int>call.job.real if form.together else call.dtype
        number = arrays.rounded(value, storage)
        if not isfinite(number) and isfinite(<double>value):
            dtype = arrays.new_array(Shape(0, NULL), storage, None).dtype
            raise ValueError(
                f"{form.names[k]} is {value}, which overflows {dtype}; pass a NumPy scalar"
            )
        least_normal = 2.0**-14 if storage == c.FA_FLOAT16 else FLT_MIN
        if fabs(value) < least_normal and keeps_misfits(call, form, argument):
            number = value  # the dtype would take its digits
        if is_misfit(number) and keeps_misfits(call, form, argument):
            hold_misfit(call, argument.place, number, role)
        else:
            hold_number(call, argument.place, number, role)
    elif role == c.FA_ROW_INPUT:
        array = without_kept_axes(call, <ndarray>call.held[argument.place])
        hold(call, argument.place, array, role)
    call.operands[argument.place].precision = call.operands[argument.place].dtype
    return (k != form.first or form.together) and check_shape(call, form, k)


cdef int read(Call *call, Form form) except -1:
    cdef Argument *argument
    cdef Role role
    if form.together:
        read_data_together(call, form)
    else:
        read_data(call, form)
    if form.axis != NOWHERE:
        read_axes(call, form)
    for k in range(form.count):
        argument, role = &form.arguments[k], form.arguments[k].role
        if is_left_out(call, argument, k):
            if not isnan(argument.neutral):
                hold_number(call, argument.place, argument.neutral, c.FA_PARAMETER)
            continue
        if argument.place == NOWHERE:
            continue
        value = <object>call.values[k]
        if form.checks_values and (argument.is_data or role == Role.PARAMETER):
            if not is_of_floats(value):
                check_integers(call, form, k, value)
        if argument.is_data:
            place_data(call, form, k, value)
        elif role in (Role.PARAMETER, Role.TARGET):
            read_parameter(call, form, k, value)
        elif role == Role.SETTING:
            read_setting(call, form, k, value)
        elif role == Role.MASK:
            read_mask(call, form, k, value)
        elif role == Role.LABELS:
            read_labels(call, form, k, value)
        elif role == Role.CAUSAL and value:
            read_causal(call, argument.place)
    for k in range(form.count):
        if form.arguments[k].at_most != NOWHERE:
            check_order(call, form, k)
    return 0
