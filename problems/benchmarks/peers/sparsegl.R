# The group lasso and sparse group lasso, gaussian or binomial. Optional input: folds.
library(sparsegl)

PACKAGE <- "sparsegl"
TOLERANCE <- formals(sparsegl)$eps

fit <- function(data, tol) {
  method <- if (is.null(data$folds)) sparsegl else \(...) {
    cv.sparsegl(..., foldid = data$folds + 1)$sparsegl.fit
  }
  method(
    data$X, data$y,
    group = data$groups + 1, family = data$family, lambda = data$lams,
    asparse = if (data$method == "sparse_group_lasso") data$l1_ratio else 0,
    pf_group = rep(1, max(data$groups) + 1), standardize = FALSE, eps = tol, maxit = 3e8
  )
}

read <- function(result, data) path_answer(result$beta, result$b0, data)
