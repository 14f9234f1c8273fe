"""Should a client join? Its best model alone against its best model in the federation.

1. `federation` fits a ridge regression on the other clients' rows, from summed gradients and
   Hessians.
2. `cross_validation` tests both models on the client's own rows. Each is a stack (`stacking`) of
   `learners`, and the joined one may start from the federation's model. `fairness` holds both to a
   limit, if there is one.
3. `assessment` scores them by a measure (`measures`), with standard errors (`inference`).
4. `verdicts` turns that evidence into an answer, which `results` and `tables` hold.

What depends on the kind of outcome is in `families`. `pipeline/decide.py` runs the steps.
"""
