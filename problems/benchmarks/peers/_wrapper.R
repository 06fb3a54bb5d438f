# Serve timed fits of an R driver: the counterpart of _wrapper.py and _exchange.py.

arguments <- commandArgs(trailingOnly = TRUE)
inputs <- file.path(arguments[2], "inputs")
replies <- file.path(arguments[2], "reply")

decode <- function(entry) {
  if (!is.list(entry)) return(entry)
  if (!is.null(entry[["_file"]])) {
    values <- readBin(file.path(inputs, entry[["_file"]]), entry$type, prod(entry$shape))
    if (length(entry$shape) > 1) dim(values) <- entry$shape
    return(values)
  }
  entry <- lapply(entry, decode)
  if (is.null(entry[["_csc"]])) return(entry)
  Matrix::sparseMatrix(
    i = entry$indices, p = entry$indptr, x = entry[["_csc"]], dims = entry$shape, index1 = FALSE
  )
}

encode <- function(value) {
  if (is.list(value)) return(lapply(value, encode))
  if (isS4(value)) value <- as.matrix(value)
  if (is.null(dim(value)) && length(value) <= 1) return(unname(value))
  file <- tempfile(tmpdir = replies)
  writeBin(as.double(value), file)
  list(`_file` = basename(file), type = "double", shape = I(dim(as.array(value))))
}

announce <- function(write_index) {
  unlink(replies, recursive = TRUE)
  dir.create(replies)
  writeLines(write_index(), file.path(replies, "index.json"))
  cat("<reply ready>\n")
  flush(stdout())
}

reply <- function(...) {
  announce(\() jsonlite::toJSON(encode(list(...)), auto_unbox = TRUE, digits = NA, null = "null"))
}

# The answer of a fit laid out like glmnet's, which returns fewer lams when it gives up.
path_answer <- function(beta, intercepts, data) {
  if (ncol(beta) < length(data$lams)) stop("the path ended early")
  list(coefs = t(as.matrix(beta)), intercepts = as.vector(intercepts))
}

now <- switch(arguments[3],
  wall = \() as.numeric(Sys.time()),
  cpu = \() sum(proc.time()[c("user.self", "sys.self")])
)

driver <- new.env()
driver$prepare <- identity
tryCatch(
  {
    loadNamespace("jsonlite")
    suppressPackageStartupMessages(source(arguments[1], local = driver))
  },
  packageNotFoundError = function(error) {
    announce(\() sprintf('{"missing": "%s"}', error$package))
    quit()
  }
)
index <- file.path(inputs, "index.json")
data <- driver$prepare(decode(jsonlite::fromJSON(index, simplifyDataFrame = FALSE)))
reply(
  package = driver$PACKAGE,
  version = packageDescription(driver$PACKAGE)$Version,
  tolerance = driver$TOLERANCE
)

requests <- file("stdin", "r")
while (length(multiple <- readLines(requests, 1))) {
  gc()
  start <- now()
  result <- driver$fit(data, driver$TOLERANCE * as.numeric(multiple))
  seconds <- now() - start
  reply(seconds = seconds, answer = driver$read(result, data))
}
