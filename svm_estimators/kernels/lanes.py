"""Vector registers.

A processor multiplies a run of numbers at once, in the lanes of a register. Numba uses that for a
plain loop over an array, but then stores the results, and loading them again takes longer than
the arithmetic. These four functions let a sweep keep its running sums in registers.

Each is written here as NumPy, which is what it means, and what runs under NUMBA_DISABLE_JIT=1.
The rest of the file tells Numba the same, in LLVM's terms, which hold for any processor.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]  # it comes with Numba
from numba.core import cgutils

from ..arrays import Reals

LANE_BYTES = 64  # a cache line: 8 lanes of float64, or 16 of float32


def load_lanes(A: Reals, r: int | np.uint64, t: int) -> Reals:
    """The lanes of row r that begin at column t."""
    return A[r, t : t + LANE_BYTES // A.itemsize].copy()


def store_lanes(A: Reals, r: int, t: int, lanes: Reals) -> None:
    A[r, t : t + LANE_BYTES // A.itemsize] = lanes


def plus(lanes: Reals, number: float) -> Reals:
    return lanes + number


def add_product(total: Reals, factor: float, lanes: Reals) -> Reals:
    return total + factor * lanes


class _Lanes(numba.types.Type):
    """The type that Numba gives to what load_lanes returns."""

    def __init__(self, dtype: numba.types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"lanes of {dtype}")


def _teach_numba_lanes(extending: Any, types: Any, tools: Any) -> None:
    """For each function, give the type of its result, and the instructions that compute it.

    Numba's interface for that has no annotations, so everything from it is Any.
    """

    def model(models: Any, lanes: _Lanes) -> object:
        number = models.lookup(lanes.dtype).get_value_type()
        vector = ir.VectorType(number, 8 * LANE_BYTES // lanes.dtype.bitwidth)
        return extending.models.PrimitiveModel(models, lanes, vector)

    def address(context: Any, builder: Any, signature: Any, arguments: Any) -> object:
        table = signature.args[0]
        A = context.make_array(table)(context, builder, arguments[0])
        first = tools.get_item_pointer(
            context, builder, table, A, arguments[1:3], boundscheck=context.enable_boundscheck
        )
        return builder.bitcast(first, context.get_value_type(_Lanes(table.dtype)).as_pointer())

    def load(context: Any, builder: Any, signature: Any, arguments: Any) -> object:
        return builder.load(address(context, builder, signature, arguments), align=1)

    def store(context: Any, builder: Any, signature: Any, arguments: Any) -> object:
        builder.store(arguments[3], address(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    def in_every_lane(builder: Any, number: Any, lanes: Any) -> object:
        for lane in range(lanes.type.count):
            lanes = builder.insert_element(lanes, number, ir.IntType(32)(lane))
        return lanes

    def add(context: Any, builder: Any, signature: Any, arguments: Any) -> object:
        lanes, number = arguments
        return builder.fadd(lanes, in_every_lane(builder, number, lanes))

    def multiply_and_add(context: Any, builder: Any, signature: Any, arguments: Any) -> object:
        total, factor, lanes = arguments
        return builder.fadd(total, builder.fmul(in_every_lane(builder, factor, lanes), lanes))

    extending.register_model(_Lanes)(model)
    extending.type_callable(load_lanes)(lambda _: lambda A, r, t: _Lanes(A.dtype))
    extending.type_callable(store_lanes)(lambda _: lambda A, r, t, lanes: types.none)
    extending.type_callable(plus)(lambda _: lambda lanes, number: lanes)
    extending.type_callable(add_product)(lambda _: lambda total, factor, lanes: total)
    extending.lower_builtin(load_lanes, types.Array, types.Integer, types.Integer)(load)
    extending.lower_builtin(store_lanes, types.Array, types.Integer, types.Integer, _Lanes)(store)
    extending.lower_builtin(plus, _Lanes, types.Float)(add)
    extending.lower_builtin(add_product, _Lanes, types.Float, _Lanes)(multiply_and_add)


_teach_numba_lanes(numba.extending, numba.types, cgutils)
