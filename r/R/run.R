# Any chain, on files or on data in R.

cudaverse_run <- function(x, chain, output = tempfile("cudaverse", fileext = ".h5ad"), ...,
                          assay = NULL, log_base = NULL, quiet = FALSE) {
  words <- c(chain_words(chain), listed_words(list(..., quiet = quiet)),
             rbind("-o", path_words(output, "output")))
  with_folder(function(folder) {
    if (is.null(x) || (is.character(x) && is.null(dim(x)))) {
      if (!is.null(assay) || !is.null(log_base)) {
        stop("`assay` and `log_base` describe data in R; for a file's layer, give `use`",
             call. = FALSE)
      }
      inputs <- if (!is.null(x)) path_words(x, "x")
    } else {
      inputs <- file.path(folder, "x.h5ad")
      parts <- if (is_experiment(x)) experiment_parts(x, assay) else matrix_parts(x)
      parts$log_base <- checked_base(log_base)
      write_anndata(parts, inputs)
      # A result file goes back to its input for the matrices, and this input will be gone.
      if (any(endsWith(output, ".h5")) && !any(startsWith(words, "--matrices"))) {
        inputs <- c(inputs, "--matrices=counts,expression")
      }
    }
    call_program(append(words, inputs, after = 1), folder)
  })
  invisible(output)
}

checked_base <- function(base) {
  if (is.null(base)) return(NULL)
  if (!is.numeric(base) || !isTRUE(is.finite(base) & base > 1)) {
    stop("`log_base` must be one number above 1, such as 2", call. = FALSE)
  }
  as.double(base)
}

is_experiment <- function(x) isS4(x) && methods::is(x, "SummarizedExperiment")

matrix_parts <- function(x) {
  if (inherits(x, "Seurat")) {
    stop("`x` is a Seurat object; pass Seurat::as.SingleCellExperiment(x)", call. = FALSE)
  }
  x <- checked_matrix(x)
  list(x = Matrix::t(x), cells = rownames(x), genes = colnames(x))
}

experiment_parts <- function(x, assay) {
  assays <- as.list(SummarizedExperiment::assays(x, withDimnames = FALSE))
  if (is.null(names(assays))) names(assays) <- sprintf("assay%d", seq_along(assays))
  if (is.null(assay)) assay <- c(intersect("counts", names(assays)), names(assays))[1]
  if (!isTRUE(assay %in% names(assays))) {
    stop("`assay` must name one of the assays of `x`: ", toString(names(assays)), call. = FALSE)
  }
  reduced <- if (methods::is(x, "SingleCellExperiment")) SingleCellExperiment::reducedDims(x)
  list(x = checked_matrix(in_memory(assays[[assay]]), assay), is_log = assay == "logcounts",
       cells = colnames(x), genes = rownames(x),
       obs = lapply(SummarizedExperiment::colData(x), plain_column),
       var = lapply(SummarizedExperiment::rowData(x), plain_column),
       layers = lapply(assays[names(assays) != assay], in_memory),
       obsm = lapply(as.list(reduced), function(scores) t(as.matrix(scores))))
}

# Bioconductor's run-length encoding and the one-column matrix of scale() are vectors too.
plain_column <- function(x) {
  if (isS4(x) && methods::is(x, "Rle")) return(S4Vectors::decode(x))
  if (is.matrix(x) && ncol(x) == 1) c(x) else x
}

# A DelayedArray, such as one in an HDF5 file, is read whole.
in_memory <- function(x) {
  if (isS4(x) && methods::is(x, "DelayedArray")) methods::as(x, "dgCMatrix") else x
}
