"""From duals on a Kernel to proved answers. Start at solve_all.py.

many, problem    the records for all of a model's problems, and for one of them
solve_all        divides the problems among threads, and between `small` and solve_one
small            solves many small pairs of classes in one compiled loop
neighbourhoods   blocks of K that those small pairs share
solve_one        drafts an answer to one problem, and finishes it by blocks
blocks           SMO on working sets, called blocks. `rounds` chooses them
vector_steps     SMO's pair steps, with SIMD
proof            makes g exact enough for svm.judge, and certifies many small problems at once
*_draft, linear_drafts    quick approximate solvers, which affect only speed
"""
