"""Two instructions of the processor that numba has no function for."""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic


@intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit of a uint64 that is not 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(True))

    return numba.uint64(numba.uint64), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts to load `array[index]` into the cache. An index outside it does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, values[1:]), ir.IntType(8).as_pointer())
        for_reading, keep_in_every_cache, is_data = map(ir.IntType(32), (0, 3, 1))
        arguments = [address, for_reading, keep_in_every_cache, is_data]
        function_type = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function_type)
        builder.call(function, arguments)

    return numba.void(array, numba.intp), generate
