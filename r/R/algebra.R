# Decompositions, distances and products.

cuda_pca <- function(x, n_components = 2, center = TRUE,
                     scale. = FALSE, # nolint: object_name_linter. As in prcomp().
                     device = "auto") {
  x <- checked_matrix(x)
  options <- list(components = n_components, `no-center` = !as_switch(center, "center"),
                  scale = as_switch(scale., "scale."), device = device)
  run_stage("pca", x, options, function(result) {
    components <- paste0("PC", seq_len(n_components))
    keep_result_file(stage_result(
      result, "cuda_pca",
      sdev = read_array(result, "pca/sdev", list(components)),
      rotation = read_array(result, "pca/rotation", list(colnames(x), components)),
      x = read_array(result, "pca/x", list(rownames(x), components)),
      center = if (center) read_array(result, "pca/center", list(colnames(x))) else FALSE,
      scale = if (scale.) read_array(result, "pca/scale", list(colnames(x))) else FALSE,
      variance_ratio = read_array(result, "pca/variance_ratio", list(components))), result)
  })
}

cuda_svd <- function(x, nu = min(dim(x)), nv = min(dim(x)), device = "auto") {
  x <- checked_matrix(x)
  run_stage("svd", x, list(nu = nu, nv = nv, device = device), function(result) {
    vectors <- function(name, count, length, names) {
      if (count == 0) return(matrix(0, length, 0, dimnames = list(names, NULL)))
      read_array(result, name, list(names, paste0("SVD", seq_len(count))))
    }
    stage_result(result, "cuda_svd",
               d = read_array(result, "svd/d", list(paste0("SVD", seq_len(min(dim(x)))))),
               u = vectors("svd/u", nu, nrow(x), rownames(x)),
               v = vectors("svd/v", nv, ncol(x), colnames(x)))
  })
}

cuda_distance <- function(x, y = NULL, metric = c("euclidean", "cosine"), device = "auto") {
  x <- checked_matrix(x)
  if (!is.null(y)) y <- with_same_columns(x, checked_matrix(y, "y"), "y")
  names <- list(rownames(x), rownames(if (is.null(y)) x else y))
  run_stage("distance", x, list(with = y, metric = match.arg(metric), device = device),
          function(result) read_array(result, "matrix", names))
}

tensor_matmul <- function(x, y, dtype = c("float64", "float32"), device = "auto") {
  x <- checked_matrix(x)
  y <- checked_matrix(if (is.null(dim(y))) as.matrix(y) else y, "y")
  if (!is.null(colnames(x)) && !is.null(rownames(y)) && !identical(colnames(x), rownames(y))) {
    stop("the column names of `x` differ from the row names of `y`; put them in the same order",
         call. = FALSE)
  }
  run_stage("matmul", x, list(with = y, dtype = match.arg(dtype), device = device),
          function(result) read_array(result, "matrix", list(rownames(x), colnames(y))))
}

sparse_matmul_dense <- tensor_matmul
