# Gaussian cooperative learning on two views.
library(multiview)

PACKAGE <- "multiview"
TOLERANCE <- formals(multiview)$thresh
glmnet::glmnet.control(fdev = 0, devmax = 1)

# Its loss is a mean over twice as many rows, since the agreement is stacked under the data.
fit <- function(data, tol) {
  multiview(
    list(data$first, data$second), data$y,
    rho = data$rho, lambda = data$lams / 2, standardize = FALSE, thresh = tol, maxit = 1e8
  )
}

read <- function(result, data) path_answer(result$beta, result$a0, data)
