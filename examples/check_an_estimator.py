"""An estimator in scikit-learn's style. Without the kd-tree, its neighbours are wrong far from zero."""

from sklearn.neighbors import KNeighborsRegressor

import refbench

print(refbench.check("knn", KNeighborsRegressor(algorithm="brute"), dtype="float64"))
refbench.check("knn", KNeighborsRegressor(algorithm="kd_tree"), dtype="float64").raise_on_failure()
