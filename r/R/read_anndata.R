# An .h5ad that the program wrote, as plain R objects.

# Returns a list: the data frames `obs` and `var`, the lists `assays` (genes by cells), `reductions`
# and `graphs`, the tables of `markers`, and `provenance`.
read_anndata <- function(file, matrices) {
  obs <- read_frame(file, "obs")
  var <- read_frame(file, "var")
  cells <- rownames(obs)
  each <- function(mapping, read) {
    sapply(list_members(file, mapping), function(key) read(paste0(mapping, "/", key)),
           simplify = FALSE)
  }
  graphs <- each("obsp", function(name) {
    `dimnames<-`(as_sparse(Matrix::t(read_transposed(file, name))), list(cells, cells))
  })
  reductions <- each("obsm", function(name) read_reduction(file, name, cells, rownames(var)))
  # Seurat and scater take the first that fits, so the stages' come before the input's.
  made_first <- order(!grepl("^X_", names(reductions)))
  list(obs = obs, var = var, assays = read_assays(file, matrices), graphs = graphs,
       reductions = reductions[made_first], markers = read_markers(file),
       provenance = read_dataset(file, "uns/cudaverse/provenance"))
}

read_frame <- function(file, name) {
  column <- function(key) read_column(file, paste0(name, "/", key))
  index <- as.character(column(read_attribute(file, name, "_index")))
  keys <- as.character(read_attribute(file, name, "column-order"))
  structure(lapply(keys, column), names = keys, row.names = index, class = "data.frame")
}

read_column <- function(file, name) {
  members <- list_members(file, name)
  member <- function(key) read_column(file, paste0(name, "/", key))
  if ("codes" %in% members) {
    levels <- as.character(member("categories"))
    # Older versions of rhdf5 cannot read a boolean attribute, and give NA with a warning.
    ordered <- suppressWarnings(read_attribute(file, name, "ordered"))
    if (anyNA(ordered)) ordered <- read_attribute(file, name, "cudaverse-ordered")
    ordered <- isTRUE(as.logical(ordered))
    return(factor(member("codes"), seq_along(levels) - 1, levels, ordered = ordered))
  }
  if ("mask" %in% members) return(replace(member("values"), as.logical(member("mask")), NA))
  values <- read_dataset(file, name)
  if (is.double(values)) replace(values, is.nan(values), NA) else values
}

# Those of the counts and the expression that `matrices` names. With both come the other layers.
read_assays <- function(file, matrices) {
  if (!length(matrices)) return(list())
  layers <- list_members(file, "layers")
  assays <- list()
  if (has_member(file, "X")) assays <- read_x(file, matrices, "counts" %in% layers)
  if (length(matrices) == 1) layers <- intersect(layers, matrices)
  for (key in layers) {
    name <- if (key %in% names(assays)) paste0(key, "_input") else key
    assays[[name]] <- read_transposed(file, paste0("layers/", key))
  }
  assays[order(names(assays) != "counts")]
}

# X in a list, under the name for what it holds. Without a layer of counts, it may be those.
read_x <- function(file, matrices, has_counts) {
  wants_expression <- "expression" %in% matrices
  if (has_counts && !wants_expression) return(list())
  x <- read_transposed(file, "X")
  if (!has_counts && (is_counts(x) || records_x_as_counts(file))) return(list(counts = x))
  if (!wants_expression) return(list())
  if (has_member(file, "uns/log1p")) list(logcounts = x) else list(expression = x)
}

is_counts <- function(x) {
  values <- if (isS4(x)) x@x else x
  whole <- function(values) all(values >= 0 & values == trunc(values))
  # The first few settle it for most matrices that are not counts.
  whole(values[seq_len(min(length(values), 1000))]) && whole(values)
}

records_x_as_counts <- function(file) {
  "contents" %in% list_members(file, "uns/cudaverse") &&
    grepl('"counts":"X"', read_dataset(file, "uns/cudaverse/contents"), fixed = TRUE)
}

# An element of obsm as `scores`. A PCA's also has `loadings`, `sdev` and `variance_ratio`.
read_reduction <- function(file, name, cells, genes) {
  is_frame <- identical(read_attribute(file, name, "encoding-type"), "dataframe")
  scores <- if (is_frame) read_frame(file, name) else read_transposed(file, name)
  if (!is_frame) scores <- if (is.null(dim(scores))) as.matrix(scores) else Matrix::t(scores)
  rownames(scores) <- cells
  group <- sub("^obsm/X_", "", name)
  rotation <- if (group == "pca") "PCs" else paste0(group, "_rotation")
  if (!rotation %in% list_members(file, "varm")) return(list(scores = scores))
  loadings <- t(read_transposed(file, paste0("varm/", rotation)))
  rownames(loadings) <- genes
  figures <- intersect(c("sdev", "variance_ratio"), list_members(file, paste0("uns/", group)))
  # AnnData has zeros for the genes that the PCA did not use.
  c(list(scores = scores, loadings = loadings[rowSums(loadings != 0) > 0, , drop = FALSE]),
    sapply(figures, function(key) read_dataset(file, paste0("uns/", group, "/", key)),
           simplify = FALSE))
}
