# Scaling to a common sum.

sparse_normalize <- function(x, margin = c("rows", "columns"), scale_factor = 1, log1p = FALSE,
                             device = "auto") {
  x <- checked_matrix(x)
  options <- list(margin = match.arg(margin), `scale-factor` = scale_factor,
                  log1p = as_switch(log1p, "log1p"), device = device)
  run_stage("normalize", x, options, function(result) read_array(result, "matrix", dimnames(x)))
}
