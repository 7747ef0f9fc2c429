# Prints a result list without its provenance, which is long. NAMESPACE names its classes.
print_result <- function(x, ...) {
  cat(class(x), "computed on", x$device, "\n")
  utils::str(unclass(x)[setdiff(names(x), c("device", "provenance"))], give.attr = FALSE,
             no.list = TRUE)
  invisible(x)
}
