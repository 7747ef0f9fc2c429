# A result as a SingleCellExperiment, under the names that scater gives the same things.

cudaverse_read_sce <- function(path, matrices = c("counts", "expression"), inputs_from = NULL) {
  need_package("SingleCellExperiment")
  result <- read_result(path, matrices, inputs_from)
  frame <- function(x) S4Vectors::DataFrame(x, row.names = rownames(x), check.names = FALSE)
  reduced <- lapply(result$reductions, as_reduced_dim)
  names(reduced) <- reduction_names(as.character(names(reduced)), function(name) {
    ifelse(name == tolower(name), toupper(name), name)
  })
  SingleCellExperiment::SingleCellExperiment(
    assays = result$assays, colData = frame(result$obs), rowData = frame(result$var),
    reducedDims = reduced, colPairs = lapply(result$graphs, as_pairs),
    metadata = c(result$markers, list(provenance = result$provenance))
  )
}

as_reduced_dim <- function(reduction) {
  scores <- reduction$scores
  if (is.null(reduction$loadings)) return(scores)
  colnames(scores) <- colnames(reduction$loadings) <- paste0("PC", seq_len(ncol(scores)))
  structure(scores, rotation = reduction$loadings, varExplained = reduction$sdev^2,
            percentVar = 100 * reduction$variance_ratio)
}

# From the stored entries, so that a neighbour at distance 0 stays one.
as_pairs <- function(graph) {
  S4Vectors::SelfHits(graph@i + 1L, rep(seq_len(ncol(graph)), diff(graph@p)), nnode = ncol(graph),
                      x = graph@x)
}
