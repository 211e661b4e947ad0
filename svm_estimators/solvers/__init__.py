"""From duals on a Kernel to proved answers. Start at solve_all.py.

many, problem    the records: all of a model's problems, and one of them
solve_all        shares them among threads. Small ones go to `small`, and the rest to solve_one
small            many pairs of classes in one loop. They may share `neighbourhoods` of K
solve_one        drafts an answer, and finishes it by blocks
blocks           SMO on blocks of variables, which `rounds` chooses and vector_steps moves
proof            the g that svm.judge is shown, and its proof for many small problems at once
*_draft, linear_drafts    the drafts, which only buy speed
"""
