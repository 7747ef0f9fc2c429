# Calls the cudaverse program from R, with the function names and result shapes of the R package
# cudaverse. It needs the packages rhdf5 and Matrix.
#
#     source("cudaverse.R")
#     pca <- cuda_pca(sparse_normalize(counts, scale_factor = 1e4, log1p = TRUE), 20)
#     clusters <- cuda_kmeans(pca$x, 12)$cluster
#
# Rows are observations. options(cudaverse.path = "/path/to/cudaverse") names the program if it is
# not on the PATH. Matrices travel as HDF5 files in tempdir(); their names stay in R.

# ---- Running the program ----

# A double matrix or a dgCMatrix, free of missing values.
.cv_matrix <- function(x, what = "x") {
  if (is.data.frame(x)) x <- as.matrix(x)
  if (methods::is(x, "sparseMatrix")) {
    for (class in c("dMatrix", "generalMatrix", "CsparseMatrix")) x <- methods::as(x, class)
  } else if (methods::is(x, "Matrix")) {
    x <- as.matrix(x)
  }
  values <- if (isS4(x) && methods::is(x, "dgCMatrix")) x@x else x
  if (length(dim(x)) != 2 || !(is.numeric(values) || is.logical(values)) || any(dim(x) == 0)) {
    stop("`", what, "` must be a numeric matrix or a dgCMatrix, with at least one row and column",
         call. = FALSE)
  }
  if (!isS4(x)) {
    if (is.object(x)) x <- unclass(x)
    storage.mode(x) <- "double"
  }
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

.cv_write_dataset <- function(values, file, name) {
  shape <- if (is.matrix(values)) dim(values) else length(values)
  rhdf5::h5createDataset(file, name, shape, storage.mode = storage.mode(values),
                         chunk = NULL, level = 0, filter = "NONE", shuffle = FALSE)
  if (length(values)) rhdf5::h5write(values, file, name)
}

# Returns the arguments that name the file and say how it lies; `flag` is "--" for the input, or
# such as "--with-" for a second matrix. rhdf5 stores a dense matrix transposed.
.cv_write <- function(x, path, flag) {
  if (is.raw(x)) {
    writeBin(x, path)
    return(path)
  }
  file <- rhdf5::H5Fcreate(path)
  on.exit(rhdf5::H5Fclose(file))
  if (!isS4(x)) {
    .cv_write_dataset(x, file, "x")
    return(c(path, paste0(flag, "transpose")))
  }
  group <- rhdf5::H5Gcreate(file, "x")
  on.exit(rhdf5::H5Gclose(group), add = TRUE, after = FALSE)
  rhdf5::h5writeAttribute("csc_matrix", group, "encoding-type")
  rhdf5::h5writeAttribute(dim(x), group, "shape")
  .cv_write_dataset(x@x, group, "data")
  .cv_write_dataset(x@i, group, "indices")
  .cv_write_dataset(x@p, group, "indptr")
  path
}

# A dataset as a vector or a matrix, or a CSR group as a dgCMatrix.
.cv_read <- function(result, name, dimnames = NULL) {
  stored <- rhdf5::h5read(result, name, bit64conversion = "double")
  if (is.list(stored)) {
    shape <- as.integer(rhdf5::h5readAttributes(result, name)$shape)
    value <- Matrix::t(methods::new(
      methods::getClass("dgCMatrix", where = asNamespace("Matrix")), Dim = rev(shape),
      x = as.double(stored$data), i = as.integer(stored$indices), p = as.integer(stored$indptr)))
  } else if (is.matrix(stored)) {
    value <- base::t(stored)
  } else {
    return(stats::setNames(as.vector(stored), dimnames[[1]]))
  }
  if (length(unlist(dimnames))) dimnames(value) <- dimnames
  value
}

# list(k = 3, seed = NULL) becomes -k 3, and a switch that is on becomes its flag alone. A matrix or
# a raw vector is saved in `folder`, and named after its flag.
.cv_arguments <- function(options, folder) {
  unlist(Map(function(name, value) {
    flag <- paste0(if (nchar(name) > 1) "--" else "-", name)
    path <- file.path(folder, paste0(name, ".h5"))
    if (is.null(value)) return(NULL)
    if (inherits(value, "cv_switch")) return(if (value) flag)
    if (is.raw(value) || length(dim(value)) == 2) {
      return(c(flag, .cv_write(value, path, sub("(-file)?$", "-", flag))))
    }
    if (length(value) != 1 || is.na(value)) {
      stop("the value for ", flag, " must be one number or word, and not NA", call. = FALSE)
    }
    c(flag, if (is.numeric(value)) sprintf("%.17g", value) else as.character(value))
  }, names(options), options), use.names = FALSE)
}

# Runs one stage on `x`, a matrix or the bytes of a result file, and returns what `collect` makes of
# the path of the new result file.
.cv_run <- function(stage, x, options, collect) {
  program <- path.expand(getOption("cudaverse.path", "cudaverse"))
  if (!nzchar(Sys.which(program))) {
    stop("cannot run '", program, "'; put cudaverse on the PATH, or set the option ",
         "cudaverse.path", call. = FALSE)
  }
  folder <- tempfile("cudaverse")
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  result <- file.path(folder, "result.h5")
  log <- file.path(folder, "stderr.txt")
  arguments <- c(stage, .cv_write(x, file.path(folder, "x.h5"), "--"),
                 .cv_arguments(options, folder), "--quiet", "-o", result)
  # system2 quotes the program and the redirections, but not the arguments.
  status <- system2(program, shQuote(arguments), stdout = FALSE, stderr = log)
  lines <- gsub(paste0(folder, "/"), "", readLines(log, warn = FALSE), fixed = TRUE)
  is_warning <- startsWith(lines, "cudaverse: warning: ")
  lines <- sub("^cudaverse: (warning: |error: )?", "", lines)
  lines <- sub(" on x.h5:", ":", lines, fixed = TRUE)
  for (line in lines[is_warning]) warning(line, call. = FALSE)
  if (status != 0) {
    reason <- lines[!is_warning]
    if (!length(reason)) reason <- paste("cudaverse ended with status", status)
    stop(errorCondition(paste(reason, collapse = "\n"), status = status, class = "cudaverse_error"))
  }
  collect(result)
}

# A result list, with where it ran and the JSON record of the run.
.cv_result <- function(result, class, ...) {
  provenance <- .cv_read(result, "provenance")
  device <- regmatches(provenance, regexec('"compute_device": *"([a-z]+)"', provenance))[[1]][2]
  structure(list(..., device = device, provenance = provenance), class = class)
}

# What a later stage builds on keeps its result file as bytes, which last in saveRDS().
.cv_keep_model <- function(model, result) {
  structure(model, result_file = readBin(result, "raw", file.size(result)))
}

.cv_kept <- function(object, class, what, maker) {
  if (!inherits(object, class) || !is.raw(attr(object, "result_file"))) {
    stop("`", what, "` must be a result of ", maker, "()", call. = FALSE)
  }
  attr(object, "result_file")
}

.cv_switch <- function(value, what) {
  if (!isTRUE(value) && !isFALSE(value)) stop("`", what, "` must be TRUE or FALSE", call. = FALSE)
  structure(value, class = "cv_switch")
}

# New rows with the model's columns, in the model's order.
.cv_new_rows <- function(newdata, features) {
  x <- .cv_matrix(newdata, "newdata")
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
.cv_check_columns <- function(x, y, what) {
  if (!is.null(colnames(x)) && !is.null(colnames(y)) && !identical(colnames(x), colnames(y))) {
    stop("the column names of `x` and `", what, "` differ; put them in the same order",
         call. = FALSE)
  }
  y
}

# ---- The stages ----

sparse_normalize <- function(x, margin = c("rows", "columns"), scale_factor = 1, log1p = FALSE,
                             device = "auto") {
  x <- .cv_matrix(x)
  options <- list(margin = match.arg(margin), `scale-factor` = scale_factor,
                  log1p = .cv_switch(log1p, "log1p"), device = device)
  .cv_run("normalize", x, options, function(result) .cv_read(result, "matrix", dimnames(x)))
}

cuda_pca <- function(x, n_components = 2, center = TRUE, scale. = FALSE, device = "auto") {
  x <- .cv_matrix(x)
  options <- list(components = n_components, `no-center` = !.cv_switch(center, "center"),
                  scale = .cv_switch(scale., "scale."), device = device)
  .cv_run("pca", x, options, function(result) {
    components <- paste0("PC", seq_len(n_components))
    .cv_keep_model(.cv_result(
      result, "cuda_pca",
      sdev = .cv_read(result, "pca/sdev", list(components)),
      rotation = .cv_read(result, "pca/rotation", list(colnames(x), components)),
      x = .cv_read(result, "pca/x", list(rownames(x), components)),
      center = if (center) .cv_read(result, "pca/center", list(colnames(x))) else FALSE,
      scale = if (scale.) .cv_read(result, "pca/scale", list(colnames(x))) else FALSE,
      variance_ratio = .cv_read(result, "pca/variance_ratio", list(components))), result)
  })
}

cuda_knn <- function(x, k = 15, metric = c("euclidean", "cosine", "dot"), device = "auto",
                     recall = 1) {
  x <- .cv_matrix(x)
  metric <- match.arg(metric)
  options <- list(k = k, metric = metric, recall = recall, device = device)
  .cv_run("knn", x, options, function(result) {
    names <- list(rownames(x), NULL)
    .cv_keep_model(.cv_result(
      result, "cuda_knn", index = .cv_read(result, "knn/index", names),
      distance = .cv_read(result, "knn/distance", names), metric = metric,
      recall = if (recall < 1) .cv_read(result, "knn/recall") else 1), result)
  })
}

# `centers` is a count, or a matrix with a starting centre in each row.
cuda_kmeans <- function(x, centers, iter.max = 100, tolerance = 1e-6, seed = 0, nstart = NULL,
                        device = "auto") {
  x <- .cv_matrix(x)
  options <- list(`max-iter` = iter.max, tolerance = tolerance, seed = seed, restarts = nstart,
                  device = device)
  if (is.null(dim(centers))) {
    options$centers <- centers
  } else {
    options$`centers-file` <- .cv_check_columns(x, .cv_matrix(centers, "centers"), "centers")
  }
  .cv_run("kmeans", x, options, function(result) {
    size <- .cv_read(result, "kmeans/size")
    .cv_keep_model(.cv_result(
      result, "cuda_kmeans",
      cluster = .cv_read(result, "kmeans/cluster", list(rownames(x))),
      centers = .cv_read(result, "kmeans/centers", list(seq_along(size), colnames(x))),
      withinss = .cv_read(result, "kmeans/withinss"),
      tot.withinss = .cv_read(result, "kmeans/tot_withinss"),
      size = as.integer(size),
      iter = as.integer(.cv_read(result, "kmeans/iter")),
      converged = .cv_read(result, "kmeans/converged") != 0), result)
  })
}

cuda_knn_graph <- function(neighbors, weighting = c("binary", "distance", "gaussian"),
                           symmetrize = c("union", "mutual"), sigma = NULL, device = "auto") {
  search <- .cv_kept(neighbors, "cuda_knn", "neighbors", "cuda_knn")
  options <- list(weighting = match.arg(weighting), symmetrize = match.arg(symmetrize),
                  sigma = sigma, device = device)
  .cv_run("graph", search, options, function(result) {
    names <- rownames(neighbors$index)
    adjacency <- .cv_read(result, "graph", list(names, names))
    .cv_keep_model(.cv_result(
      result, "cuda_graph", adjacency = adjacency, vertices = nrow(adjacency),
      edges = .cv_read(result, "graph/edges"),
      sigma = if (options$weighting == "gaussian") .cv_read(result, "graph/sigma")), result)
  })
}

.cv_communities <- function(stage, graph, options) {
  kept <- .cv_kept(graph, "cuda_graph", "graph", "cuda_knn_graph")
  .cv_run(stage, kept, options, function(result) {
    member <- function(name, ...) .cv_read(result, paste0(stage, "/", name), ...)
    .cv_result(result, "cuda_communities",
               membership = member("membership", dimnames(graph$adjacency)),
               communities = member("communities"), modularity = member("modularity"),
               algorithm = stage, resolution = options$resolution)
  })
}

cuda_leiden <- function(graph, resolution = 1, n_iterations = 2, seed = 0, device = "auto") {
  .cv_communities("leiden", graph, list(resolution = resolution, iterations = n_iterations,
                                        seed = seed, device = device))
}

cuda_louvain <- function(graph, resolution = 1, seed = 0, device = "auto") {
  .cv_communities("louvain", graph, list(resolution = resolution, seed = seed, device = device))
}

# `others` names the stage's results besides its coordinates.
.cv_embedding <- function(stage, word, x, options, others = character()) {
  x <- .cv_matrix(if (inherits(x, "cuda_pca")) x$x else x)
  .cv_run(stage, x, options, function(result) {
    member <- function(name, ...) .cv_read(result, paste0(stage, "/", name), ...)
    names <- list(rownames(x), paste0(word, seq_len(options$components)))
    embedding <- .cv_result(result, "cuda_embedding", coordinates = member("coordinates", names),
                            method = stage, parameters = options[names(options) != "device"])
    embedding[others] <- lapply(others, member)
    embedding
  })
}

cuda_umap <- function(x, n_components = 2, n_neighbors = 15, min_dist = 0.1, metric = "euclidean",
                      n_epochs = NULL, seed = 0, device = "auto") {
  .cv_embedding("umap", "UMAP", x, list(
    components = n_components, neighbors = n_neighbors, `min-dist` = min_dist, metric = metric,
    epochs = n_epochs, seed = seed, device = device))
}

cuda_tsne <- function(x, n_components = 2, perplexity = 30, theta = 0.5, seed = 0,
                      device = "auto") {
  .cv_embedding("tsne", "TSNE", x, list(components = n_components, perplexity = perplexity,
                                        theta = theta, seed = seed, device = device),
                "kl_divergence")
}

cuda_diffusion_map <- function(x, n_components = 2, sigma = NULL, diffusion_time = 1,
                               metric = "euclidean", kernel = "full", device = "auto") {
  .cv_embedding("diffmap", "DIFFUSION", x, list(
    components = n_components, sigma = sigma, time = diffusion_time, metric = metric,
    kernel = kernel, device = device), c("eigenvalues", "sigma"))
}

cuda_svd <- function(x, nu = min(dim(x)), nv = min(dim(x)), device = "auto") {
  x <- .cv_matrix(x)
  .cv_run("svd", x, list(nu = nu, nv = nv, device = device), function(result) {
    vectors <- function(name, count, length, names) {
      if (count == 0) return(matrix(0, length, 0, dimnames = list(names, NULL)))
      .cv_read(result, name, list(names, paste0("SVD", seq_len(count))))
    }
    .cv_result(result, "cuda_svd",
               d = .cv_read(result, "svd/d", list(paste0("SVD", seq_len(min(dim(x)))))),
               u = vectors("svd/u", nu, nrow(x), rownames(x)),
               v = vectors("svd/v", nv, ncol(x), colnames(x)))
  })
}

cuda_distance <- function(x, y = NULL, metric = c("euclidean", "cosine"), device = "auto") {
  x <- .cv_matrix(x)
  if (!is.null(y)) y <- .cv_check_columns(x, .cv_matrix(y, "y"), "y")
  names <- list(rownames(x), rownames(if (is.null(y)) x else y))
  .cv_run("distance", x, list(with = y, metric = match.arg(metric), device = device),
          function(result) .cv_read(result, "matrix", names))
}

tensor_matmul <- function(x, y, dtype = c("float64", "float32"), device = "auto") {
  x <- .cv_matrix(x)
  y <- .cv_matrix(if (is.null(dim(y))) as.matrix(y) else y, "y")
  if (!is.null(colnames(x)) && !is.null(rownames(y)) && !identical(colnames(x), rownames(y))) {
    stop("the column names of `x` differ from the row names of `y`; put them in the same order",
         call. = FALSE)
  }
  .cv_run("matmul", x, list(with = y, dtype = match.arg(dtype), device = device),
          function(result) .cv_read(result, "matrix", list(rownames(x), colnames(y))))
}

sparse_matmul_dense <- tensor_matmul

predict.cuda_pca <- function(object, newdata, device = object$device, ...) {
  if (missing(newdata)) return(object$x)
  x <- .cv_new_rows(newdata, rownames(object$rotation))
  .cv_run("predict", x, list(model = attr(object, "result_file"), device = device),
          function(result) .cv_read(result, "pca/x", list(rownames(x), colnames(object$x))))
}

predict.cuda_kmeans <- function(object, newdata, type = c("cluster", "distance"),
                                device = object$device, ...) {
  type <- match.arg(type)
  if (missing(newdata)) {
    if (type == "distance") stop("type = \"distance\" needs `newdata`", call. = FALSE)
    return(object$cluster)
  }
  x <- .cv_new_rows(newdata, colnames(object$centers))
  if (type == "distance") return(cuda_distance(x, object$centers, device = device))
  .cv_run("predict", x, list(model = attr(object, "result_file"), device = device),
          function(result) .cv_read(result, "kmeans/cluster", list(rownames(x))))
}

print.cuda_pca <- print.cuda_kmeans <- print.cuda_knn <- print.cuda_svd <- function(x, ...) {
  cat(class(x), "computed on", x$device, "\n")
  utils::str(unclass(x)[setdiff(names(x), c("device", "provenance"))], give.attr = FALSE,
             no.list = TRUE)
  invisible(x)
}

print.cuda_graph <- print.cuda_communities <- print.cuda_embedding <- print.cuda_pca
