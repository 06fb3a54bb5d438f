# The graphical lasso with a penalised diagonal, warm-started along lams.
library(glassoFast)

PACKAGE <- "glassoFast"
TOLERANCE <- 1e-4

fit <- function(data, tol) {
  last <- NULL
  lapply(data$lams, \(lam) {
    start <- if (is.null(last)) "cold" else "warm"
    last <<- glassoFast(data$S, lam, thr = tol, start = start, w.init = last$w, wi.init = last$wi)
    last$wi
  })
}

read <- function(result, data) list(precisions = result)
