# glinternet's gaussian path on continuous columns. It is slow, so it is timed at its defaults only.
library(glinternet)

PACKAGE <- "glinternet"

fit <- function(data, tol) {
  glinternet(data$X, data$y, rep(1, ncol(data$X)), lambda = data$lams, numCores = data$threads)
}

read <- function(result, data) list(objectives = result$objValue)
