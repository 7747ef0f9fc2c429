# What the test scripts share. Their one argument is a scratch folder that holds the program.
options(warn = 2)
scratch <- commandArgs(trailingOnly = TRUE)[1]
program <- file.path(scratch, "it's cudaverse")

test <- function(name, code) {
  force(code)
  cat("ok:", name, "\n")
}

# Names and dimensions count too.
expect_equal <- function(actual, expected, tolerance = 1e-9) {
  verdict <- all.equal(expected, actual, tolerance = tolerance)
  if (!isTRUE(verdict)) stop(deparse(substitute(actual)), ": ", paste(verdict, collapse = "; "))
}

expect_text <- function(text, fragment) {
  if (!any(grepl(fragment, text, fixed = TRUE))) {
    stop("expected '", fragment, "' in: ", toString(text))
  }
}

expect_error <- function(code, fragment) {
  expect_text(tryCatch({
    code
    "no error"
  }, error = conditionMessage), fragment)
}
