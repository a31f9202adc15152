"""How an estimator trains: the stages of a fit, ridge selection, pruning and post-processing."""
