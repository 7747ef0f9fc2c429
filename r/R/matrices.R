# Checks of the matrices that users pass.

as_sparse <- function(x) {
  if (!isS4(x)) x <- Matrix::Matrix(x, sparse = TRUE, doDiag = FALSE)
  for (class in c("dMatrix", "generalMatrix", "CsparseMatrix")) x <- methods::as(x, class)
  x
}

# A double matrix or a dgCMatrix, or NULL if `x` is not a matrix of numbers.
as_double_matrix <- function(x) {
  if (methods::is(x, "sparseMatrix")) return(as_sparse(x))
  if (is.data.frame(x) || methods::is(x, "Matrix")) x <- as.matrix(x)
  if (!is.matrix(x) || !(is.numeric(x) || is.logical(x))) return(NULL)
  if (is.object(x)) x <- unclass(x)
  storage.mode(x) <- "double"
  x
}

# The same, free of missing values, or else an error.
checked_matrix <- function(x, what = "x") {
  x <- as_double_matrix(x)
  if (is.null(x) || any(dim(x) == 0)) {
    stop("`", what, "` must be a numeric matrix or a dgCMatrix, with at least one row and column",
         call. = FALSE)
  }
  values <- if (isS4(x)) x@x else x
  # The extremes are a quick test that allocates nothing.
  first <- if (is.finite(min(values, 0) + max(values, 0))) NA else match(FALSE, is.finite(values))
  if (!is.na(first)) {
    place <- arrayInd(first, dim(x))
    if (isS4(x)) place <- c(x@i[first] + 1, findInterval(first - 1, x@p))
    stop(sprintf("`%s` has %s at row %d, column %d; remove or replace such values",
                 what, format(values[first]), place[1], place[2]), call. = FALSE)
  }
  x
}

# New rows with the model's columns, in the model's order.
in_model_order <- function(newdata, features) {
  x <- checked_matrix(newdata, "newdata")
  if (is.null(features) || identical(colnames(x), features)) return(x)
  places <- match(features, colnames(x))
  if (anyNA(places) || anyDuplicated(places) || ncol(x) != length(features)) {
    odd <- c(setdiff(features, colnames(x)), setdiff(colnames(x), features),
             features[duplicated(features)], colnames(x)[duplicated(colnames(x))])
    stop("`newdata` must have the model's columns, once each; '", odd[1],
         "' is missing, extra or repeated", call. = FALSE)
  }
  x[, places, drop = FALSE]
}

# The program never sees the names, so it would pair the columns by position.
with_same_columns <- function(x, y, what) {
  if (!is.null(colnames(x)) && !is.null(colnames(y)) && !identical(colnames(x), colnames(y))) {
    stop("the column names of `x` and `", what, "` differ; put them in the same order",
         call. = FALSE)
  }
  y
}
