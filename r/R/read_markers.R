# The markers in an .h5ad, as the tables that the program writes as text.

marker_statistics <- c("score", "log2fc", "pvalue", "padj", "auc", "fraction_in", "fraction_out")

# A table for each markers stage, under the name of its group.
read_markers <- function(file) {
  members <- sapply(list_members(file, "uns"), function(key) {
    list_members(file, paste0("uns/", key))
  }, simplify = FALSE)
  groups <- names(Filter(function(held) all(c("score", "log2fc", "padj") %in% held), members))
  tables <- sapply(groups, function(group) {
    # scanpy's lists have the names of the clusters, and of each one's genes in order of rank.
    lists <- if (group == "markers") "rank_genes_groups" else group
    if ("names" %in% members[[lists]]) return(read_marker_table(file, group, lists))
    warning("left out ", group, ", which has too many groups for AnnData's lists; write it as ",
            "text with --table ", group, call. = FALSE)
    NULL
  }, simplify = FALSE)
  Filter(Negate(is.null), tables)
}

read_marker_table <- function(file, group, lists) {
  ranked <- rhdf5::h5read(file, paste0("uns/", lists, "/names"), compoundAsDataFrame = FALSE)
  clusters <- as_utf8(names(ranked))
  read <- function(key) read_dataset(file, paste0("uns/", group, "/", key))
  # A t-test has no auc.
  statistics <- intersect(marker_statistics, list_members(file, paste0("uns/", group)))
  scores <- read("score")
  tested <- seq_len(ncol(scores))
  if (length(clusters) < ncol(scores)) tested <- which(read("is_reference") == 0)
  places <- unlist(lapply(tested, function(column) {
    (column - 1) * nrow(scores) + order(-scores[, column])
  }))
  data.frame(group = factor(rep(clusters, each = nrow(scores)), clusters),
             rank = seq_len(nrow(scores)), gene = as_utf8(unlist(ranked, use.names = FALSE)),
             sapply(statistics, function(key) read(key)[places], simplify = FALSE))
}
