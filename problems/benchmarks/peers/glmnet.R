# The lasso and elastic net in every family. Optional inputs: l1_ratio, grouped, ties, folds.
library(glmnet)

PACKAGE <- "glmnet"
TOLERANCE <- glmnet.control()$thresh
glmnet.control(fdev = 0, devmax = 1)

prepare <- function(data) {
  data <- modifyList(list(l1_ratio = 1, grouped = FALSE, ties = "efron"), data)
  if (data$family == "gaussian" && is.matrix(data$y)) data$family <- "mgaussian"
  if (data$family == "cox") data$y <- survival::Surv(data$y[, 1], data$y[, 2])
  # glmnet standardises a single gaussian response, which rescales the ridge part.
  spread <- if (data$family == "gaussian") sqrt(mean((data$y - mean(data$y))^2)) else 1
  total <- data$l1_ratio + spread * (1 - data$l1_ratio)
  c(data, list(alpha = data$l1_ratio / total, lambda = data$lams * total))
}

fit <- function(data, tol) {
  method <- if (is.null(data$folds)) glmnet else \(...) {
    cv.glmnet(..., foldid = data$folds + 1)$glmnet.fit
  }
  method(
    data$X, data$y,
    family = data$family, alpha = data$alpha, lambda = data$lambda, standardize = FALSE,
    type.multinomial = if (data$grouped) "grouped" else "ungrouped", cox.ties = data$ties,
    control = list(thresh = tol, maxit = 1e8)
  )
}

read <- function(result, data) {
  if (!is.list(result$beta)) {
    intercepts <- if (data$family == "cox") 0 * data$lams else result$a0
    return(path_answer(result$beta, intercepts, data))
  }
  coefs <- lapply(result$beta, \(beta) path_answer(beta, NULL, data)$coefs)
  list(coefs = simplify2array(coefs), intercepts = t(result$a0))
}
