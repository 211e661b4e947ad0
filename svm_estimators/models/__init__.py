"""The estimators. Start at base.py, which has `fit`.

svc, svr, one_class       each states its dual, and reads its f
training, huge_columns    from the user's data to a Kernel
calibration, sigmoids     probabilities
state, recording          the fitted attributes, and how answers become them
fitted, choosing          prediction, which `predictors` do with `pairs` and `planes`
saving, loading           files
for_search                what `tune` asks of a model
protocols                 what scikit-learn asks of a model
"""
