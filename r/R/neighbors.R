# Searches among the rows, and their graph.

cuda_knn <- function(x, k = 15, metric = c("euclidean", "cosine", "dot"), device = "auto",
                     recall = 1) {
  x <- checked_matrix(x)
  metric <- match.arg(metric)
  options <- list(k = k, metric = metric, recall = recall, device = device)
  run_stage("knn", x, options, function(result) {
    names <- list(rownames(x), NULL)
    keep_result_file(stage_result(
      result, "cuda_knn", index = read_array(result, "knn/index", names),
      distance = read_array(result, "knn/distance", names), metric = metric,
      recall = if (recall < 1) read_array(result, "knn/recall") else 1), result)
  })
}

cuda_knn_graph <- function(neighbors, weighting = c("binary", "distance", "gaussian"),
                           symmetrize = c("union", "mutual"), sigma = NULL, device = "auto") {
  search <- kept_result_file(neighbors, "cuda_knn", "neighbors", "cuda_knn")
  options <- list(weighting = match.arg(weighting), symmetrize = match.arg(symmetrize),
                  sigma = sigma, device = device)
  run_stage("graph", search, options, function(result) {
    names <- rownames(neighbors$index)
    adjacency <- read_array(result, "graph", list(names, names))
    keep_result_file(stage_result(
      result, "cuda_graph", adjacency = adjacency, vertices = nrow(adjacency),
      edges = read_array(result, "graph/edges"),
      sigma = if (options$weighting == "gaussian") read_array(result, "graph/sigma")), result)
  })
}

cuda_dedup <- function(x, radius, metric = c("euclidean", "cosine"), device = "auto") {
  x <- checked_matrix(x)
  metric <- match.arg(metric)
  run_stage("dedup", x, list(radius = radius, metric = metric, device = device), function(result) {
    stage_result(
      result, "cuda_dedup", group = read_array(result, "dedup/group", list(rownames(x))),
      keep = read_array(result, "dedup/keep", list(rownames(x))) != 0, radius = radius,
      metric = metric)
  })
}
