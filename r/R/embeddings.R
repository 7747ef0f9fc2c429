# Layouts and diffusion maps.

# `others` names the stage's results besides its coordinates.
embed_rows <- function(stage, word, x, options, others = character()) {
  x <- checked_matrix(if (inherits(x, "cuda_pca")) x$x else x)
  run_stage(stage, x, options, function(result) {
    member <- function(name, ...) read_array(result, paste0(stage, "/", name), ...)
    names <- list(rownames(x), paste0(word, seq_len(options$components)))
    embedding <- stage_result(result, "cuda_embedding", coordinates = member("coordinates", names),
                              method = stage, parameters = options[names(options) != "device"])
    embedding[others] <- lapply(others, member)
    embedding
  })
}

cuda_umap <- function(x, n_components = 2, n_neighbors = 15, min_dist = 0.1, metric = "euclidean",
                      n_epochs = NULL, seed = 0, device = "auto") {
  embed_rows("umap", "UMAP", x, list(
    components = n_components, neighbors = n_neighbors, `min-dist` = min_dist, metric = metric,
    epochs = n_epochs, seed = seed, device = device))
}

cuda_tsne <- function(x, n_components = 2, perplexity = 30, theta = 0.5, seed = 0,
                      device = "auto") {
  embed_rows("tsne", "TSNE", x, list(components = n_components, perplexity = perplexity,
                                     theta = theta, seed = seed, device = device),
             "kl_divergence")
}

cuda_diffusion_map <- function(x, n_components = 2, sigma = NULL, diffusion_time = 1,
                               metric = "euclidean", kernel = "full", device = "auto") {
  embed_rows("diffmap", "DIFFUSION", x, list(
    components = n_components, sigma = sigma, time = diffusion_time, metric = metric,
    kernel = kernel, device = device), c("eigenvalues", "sigma"))
}
