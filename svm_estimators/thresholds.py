"""The constants that steer the speed. Whatever they are, every answer is proved in the same way.

Work and cost count multiplications. A thread does about 2e10 of them a second.
"""

# Kernel values.
FEW_ROWS = 100  # so few new points meet any model by NumPy, which has nothing to compile
SMALL_TABLE = 600  # and so do two tables of up to so many rows, in a fit or a prediction
EXP_COST = 25  # of a kernel value, beyond one for each feature
THIN = 1 / 4  # a table with a smaller share of non-zeros goes faster by the sparse route
COMMON = 1 / 16  # there, a feature that this share of the points have goes faster as if dense
SHARED_WORK = 4e6  # less than this does not repay waking another thread
PIECE_WORK = 4e8  # the most in one compiled call, so that Ctrl-C is heard
DEAR = 200  # a value that costs more is worth keeping, or taking from K's other half
TILE_PANELS = 32  # the width of a tile, which then stays in the cache. They go in fours
STRIP = 128  # the columns that K's symmetry is used for at once
STORED_COST = 60  # in a search, a cheaper value is sooner computed again than read from a stored K
STORED_ROWS = 3000  # if that K has more rows than this
WHOLE_GRAM = 2048  # up to so many rows, a callable kernel is asked once, for all of K
SMALL_PIECE = 2**16  # the numbers that NumPy handles at once, where they should stay in the cache
SPARSE_DIFFERENCES = 2e5  # the most entries that a fit by NumPy subtracts without compiling
PIECE_CELLS = 2**21  # the numbers that prediction handles at once: 16 MB

# Solving.
ONE_BLOCK = 512  # a problem of up to so many variables is one block: all of its K is cheap
BLOCK_BYTES = 2**25  # a block may take this much, however little of cache_size is left for it
NEWCOMERS = 340  # enough new variables in a block to outweigh the fixed costs of a round
WATCHED = 1024  # shrinking goes on watching this many variables, beyond those that are pulled
FIRST_SAMPLE = 6144  # a cold start on more variables first solves a sample of fewer
VECTOR_STEPS = 256  # a smaller block does not repay compiling the pair steps in vectors
MEDIUM_WORK = 4e8  # the most work in all of K for which svm.py's own SMO drafts the answer
DRAFT_WORK = 3e8  # nor does a K that takes less repay a draft in float32
LINEAR_DRAFT = 500  # nor do fewer variables repay a draft with w in hand
FIRST_TRY = 2000  # the pair steps that come before Newton's method in w, on the smallest table
NEWTON_FEATURES = 500  # with more, Newton's method in w takes longer than blocks do
NEWTON_SHAPE = 1 / 6  # and so it does with more features for each variable
FEW_PAIRS = 3  # so few problems, as three classes make, do not repay compiling a loop over them
PLAIN_PAIRS = 45  # nor, in a small table, do those of ten classes, which Python then loops over
SMALL_PAIR = 3072  # a pair of classes with up to so many rows may be solved in one compiled loop
CLASS_RUN = 512  # there, if they need a piece of K, runs of classes with so many rows share one
LARGE_PROBLEM = 3072  # more variables keep all threads busy. Smaller problems get one each
