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

# Returns the value of `code`, which must warn with `fragment`.
expect_warning <- function(code, fragment) {
  warnings <- character()
  value <- withCallingHandlers(code, warning = function(w) {
    warnings <<- c(warnings, conditionMessage(w))
    invokeRestart("muffleWarning")
  })
  expect_text(warnings, fragment)
  invisible(value)
}

at <- function(...) file.path(scratch, ...)

# The lines that a command prints on either stream, with the attribute `status` if it failed.
output_of <- function(command, ..., env = character()) {
  suppressWarnings(system2(command, shQuote(c(...)), stdout = TRUE, stderr = TRUE, env = env))
}

must_run <- function(command, ..., env = character()) {
  lines <- output_of(command, ..., env = env)
  if (!is.null(attr(lines, "status"))) stop(paste(lines, collapse = "\n"))
  invisible(lines)
}

with_signs_of <- function(x, model) sweep(x, 2, sign(colSums(x * model)), "*")
