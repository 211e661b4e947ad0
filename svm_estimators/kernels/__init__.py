"""Kernel values, without holding K. A solver sees only the Kernel of by_row.py.

    by_row    Kernel, and one that computes its values. stored, linear and kept_rows have others
    gram      whole tables of values
    routes    Route, the interface to values between any points. sweep_routes has compiled ones
    by_numpy  values with nothing to compile. It and the sparse sweep both use `frequencies`
    tiles     how a compiled sweep works. dense_sweep and sparse_sweep are the two, on lanes

A first reading can stop after by_row. The rest buys speed.
"""
