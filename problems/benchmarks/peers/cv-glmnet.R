# The cross-validated gaussian lasso, on given folds.
library(glmnet)

PACKAGE <- "glmnet"
glmnet.control(fdev = 0, devmax = 1)

fit <- function(data, tol) {
  cv.glmnet(data$X, data$y, lambda = data$lams, foldid = data$folds + 1, standardize = FALSE)
}

read <- function(result, data) list(mean = result$cvm, se = result$cvsd)
