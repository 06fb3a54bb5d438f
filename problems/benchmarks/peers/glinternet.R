# glinternet's path. It is slow, so it is timed at its defaults only.
library(glinternet)

PACKAGE <- "glinternet"

fit <- function(data, tol) {
  glinternet(
    data$X, data$y, data$levels,
    lambda = data$lams, family = data$arguments$family, numCores = data$threads
  )
}

read <- function(result, data) list(objectives = result$objValue)
