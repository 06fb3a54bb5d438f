# Cooperative learning on two views. Optional input: folds.
library(multiview)

PACKAGE <- "multiview"
TOLERANCE <- formals(multiview)$thresh
glmnet::glmnet.control(fdev = 0, devmax = 1)

# Its loss is a mean over twice as many rows, since the agreement is stacked under the data.
fit <- function(data, tol) {
  method <- if (is.null(data$folds)) multiview else \(...) {
    cv.multiview(..., foldid = data$folds + 1)$multiview.fit
  }
  method(
    list(data$first, data$second), data$y, family = get(data$family)(),
    rho = data$rho, lambda = data$lams / 2, standardize = FALSE, thresh = tol, maxit = 1e8
  )
}

read <- function(result, data) path_answer(result$beta, result$a0, data)
