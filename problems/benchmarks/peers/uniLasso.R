# The gaussian uniLasso path.
library(uniLasso)

PACKAGE <- "uniLasso"
TOLERANCE <- glmnet::glmnet.control()$thresh
glmnet::glmnet.control(fdev = 0, devmax = 1)

fit <- function(data, tol) {
  uniLasso(data$X, data$y, lambda = data$lams, control = list(thresh = tol, maxit = 1e8))
}

read <- function(result, data) path_answer(result$beta, result$a0, data)
