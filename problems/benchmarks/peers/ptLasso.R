# The pretrained lasso for groups of rows, with every lam chosen by cross-validation.
# It makes its own grids, so its early path stops stay on.
library(ptLasso)

PACKAGE <- "ptLasso"

fit <- function(data, tol) {
  set.seed(0)
  shared <- list(data$X, data$y, data$groups + 1, family = "gaussian", standardize = FALSE)
  if (is.null(data$grid)) return(do.call(ptLasso, shared))
  do.call(cv.ptLasso, c(shared, list(alphalist = data$grid)))
}

read <- function(result, data) list(done = TRUE)
