# The uniLasso path. Optional input: folds.
library(uniLasso)

PACKAGE <- "uniLasso"
TOLERANCE <- glmnet::glmnet.control()$thresh
glmnet::glmnet.control(fdev = 0, devmax = 1)

fit <- function(data, tol) {
  method <- if (is.null(data$folds)) uniLasso else \(...) {
    cv.uniLasso(..., foldid = data$folds + 1)$glmnet.fit
  }
  method(
    data$X, if (data$family == "cox") survival::Surv(data$y[, 1], data$y[, 2]) else data$y,
    family = data$family, lambda = data$lams, control = list(thresh = tol, maxit = 1e8)
  )
}

read <- function(result, data) path_answer(result$beta, result$a0, data)
