# The group lasso, gaussian or binomial.
library(gglasso)

PACKAGE <- "gglasso"
TOLERANCE <- formals(gglasso)$eps

prepare <- function(data) {
  if (data$family == "binomial") data$y <- 2 * data$y - 1
  data
}

fit <- function(data, tol) {
  gglasso(
    data$X, data$y,
    group = data$groups + 1, loss = c(gaussian = "ls", binomial = "logit")[[data$family]],
    lambda = data$lams, pf = rep(1, max(data$groups) + 1), eps = tol
  )
}

read <- function(result, data) path_answer(result$beta, result$b0, data)
