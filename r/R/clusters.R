# k-means, and the communities of a graph.

cuda_kmeans <- function(x, centers,
                        iter.max = 100, # nolint: object_name_linter. As in kmeans().
                        tolerance = 1e-6, seed = 0, nstart = NULL, device = "auto") {
  x <- checked_matrix(x)
  options <- list(`max-iter` = iter.max, tolerance = tolerance, seed = seed, restarts = nstart,
                  device = device)
  if (is.null(dim(centers))) {
    options$centers <- centers
  } else {
    options$`centers-file` <- with_same_columns(x, checked_matrix(centers, "centers"), "centers")
  }
  run_stage("kmeans", x, options, function(result) {
    size <- read_array(result, "kmeans/size")
    keep_result_file(stage_result(
      result, "cuda_kmeans",
      cluster = read_array(result, "kmeans/cluster", list(rownames(x))),
      centers = read_array(result, "kmeans/centers", list(seq_along(size), colnames(x))),
      withinss = read_array(result, "kmeans/withinss"),
      tot.withinss = read_array(result, "kmeans/tot_withinss"),
      size = as.integer(size),
      iter = as.integer(read_array(result, "kmeans/iter")),
      converged = read_array(result, "kmeans/converged") != 0), result)
  })
}

find_communities <- function(stage, graph, options) {
  kept <- kept_result_file(graph, "cuda_graph", "graph", "cuda_knn_graph")
  run_stage(stage, kept, options, function(result) {
    member <- function(name, ...) read_array(result, paste0(stage, "/", name), ...)
    stage_result(result, "cuda_communities",
                 membership = member("membership", dimnames(graph$adjacency)),
                 communities = member("communities"), modularity = member("modularity"),
                 algorithm = stage, resolution = options$resolution)
  })
}

cuda_leiden <- function(graph, resolution = 1, n_iterations = 2, seed = 0, device = "auto") {
  find_communities("leiden", graph, list(resolution = resolution, iterations = n_iterations,
                                         seed = seed, device = device))
}

cuda_louvain <- function(graph, resolution = 1, seed = 0, device = "auto") {
  find_communities("louvain", graph, list(resolution = resolution, seed = seed, device = device))
}
