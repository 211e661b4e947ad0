"""Kernel values, without holding K. A solver sees only the Kernel of by_row.py.

    by_row        the Kernel interface, and ComputedKernel, which computes values on demand
    stored        a Kernel that reads a Gram matrix
    linear        the linear Kernel, which works through w
    kept_rows     a Kernel that caches rows of K
    gram          whole tables of values
    routes        Route, the interface for computing values between any points
    sweep_routes  the routes that use a sweep: a compiled loop over tiles of K
    tiles         how a sweep works, and the code that dense_sweep and sparse_sweep share
    lanes         SIMD operations for the sweeps
    by_numpy      values by NumPy, for jobs that are too small to repay compiling
    frequencies   splits sparse features into common and rare, for by_numpy and sparse_sweep

A first reading can stop after by_row. The rest buys speed.
"""
