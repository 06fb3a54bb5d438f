# hierNet's path without squares. It is slow, so it is timed at its defaults only.
library(hierNet)

PACKAGE <- "hierNet"

fit <- function(data, tol) {
  path <- if (data$arguments$family == "binomial") hierNet.logistic.path else hierNet.path
  path(
    data$X, data$y,
    lamlist = length(data$y) * data$lams, diagonal = FALSE,
    strong = data$arguments$hierarchy == "strong"
  )
}

read <- function(result, data) {
  list(betas = t(result$bp - result$bn), thetas = aperm(result$th, c(3, 1, 2)))
}
