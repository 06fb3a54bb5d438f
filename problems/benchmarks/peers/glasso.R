# The graphical lasso with a penalised diagonal.
library(glasso)

PACKAGE <- "glasso"
TOLERANCE <- 1e-4

fit <- function(data, tol) lapply(data$lams, \(lam) glasso(data$S, lam, thr = tol)$wi)

read <- function(result, data) list(precisions = lapply(result, \(wi) (wi + t(wi)) / 2))
