"""`tune`, which starts in tune.py.

grids, folds    the candidates, and the splits that they are judged on
racing          which candidates meet which folds, and who wins
sampling        the race for a large table
search          the fits themselves, which `scoring` judges
advice          the warnings about the winner
"""
