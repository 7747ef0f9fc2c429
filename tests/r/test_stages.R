# The functions for single stages, against R's own.
source("checks.R")
library(cudaversecli)

named <- function(x) {
  dimnames(x) <- list(paste("cell", seq_len(nrow(x))), paste0("g\u00e8ne", seq_len(ncol(x))))
  x
}

set.seed(1)
inputs <- list(
  tall = named(matrix(rnorm(40 * 7), 40)),
  wide = named(matrix(rnorm(9 * 30), 9)),
  square = matrix(sample(1000L, 144), 12),
  sparse = named(Matrix::rsparsematrix(40, 9, 0.6, rand.x = runif)),
  sparse_square = Matrix::rsparsematrix(12, 12, 0.7, rand.x = runif)
)

compare_with_r <- function(x, scaled) {
  dense <- as.matrix(x)

  pca <- cuda_pca(x, 3, scale. = scaled)
  reference <- prcomp(dense, scale. = scaled, rank. = 3)
  expect_equal(unname(pca$sdev), reference$sdev[1:3])
  expect_equal(with_signs_of(pca$rotation, reference$rotation), reference$rotation, 1e-7)
  expect_equal(with_signs_of(pca$x, reference$x), reference$x, 1e-7)
  expect_equal(pca[c("center", "scale")], unclass(reference)[c("center", "scale")])

  distances <- as.matrix(dist(dense))
  dimnames(distances) <- if (!is.null(rownames(x))) list(rownames(x), rownames(x))
  knn <- cuda_knn(x, 4)
  others <- distances + diag(Inf, nrow(x))
  expect_equal(knn$index, t(apply(others, 1, order))[, 1:4])
  expect_equal(knn$distance, t(apply(others, 1, function(row) sort(unname(row))))[, 1:4])

  clusters <- cuda_kmeans(x, x[1:3, ])
  reference <- kmeans(dense, dense[1:3, ], iter.max = 100, algorithm = "Lloyd")
  parts <- c("cluster", "centers", "withinss", "tot.withinss", "size")
  expect_equal(clusters[parts], unclass(reference)[parts])
  stopifnot(clusters$converged, is.integer(clusters$cluster))

  expect_equal(cuda_distance(x), distances)
  expect_equal(cuda_distance(x, x[2:3, ]), distances[, 2:3])
  expect_equal(as.matrix(tensor_matmul(x, t(dense[1:2, ]))), dense %*% t(dense[1:2, ]))

  factors <- cuda_svd(x)
  expect_equal(unname(factors$d), svd(dense)$d)
  expect_equal(unname(factors$u %*% (factors$d * t(factors$v))), unname(dense))
  stopifnot(identical(rownames(factors$u), rownames(x)),
            identical(rownames(factors$v), colnames(x)))
}
for (kind in names(inputs)) {
  test(kind, compare_with_r(inputs[[kind]], scaled = kind %in% c("tall", "sparse")))
}

test("normalize keeps the storage and the names", {
  counts <- named(Matrix::rsparsematrix(12, 12, 0.6, rand.x = function(n) rpois(n, 3) + 1))
  dense <- as.matrix(counts)
  normalized <- sparse_normalize(counts, scale_factor = 1e5, log1p = TRUE)
  stopifnot(methods::is(normalized, "dgCMatrix"))
  expect_equal(as.matrix(normalized), log1p(dense / rowSums(dense) * 1e5))
  expect_equal(sparse_normalize(dense[, 1:5], "columns"), proportions(dense[, 1:5], 2))
  symmetric <- Matrix::forceSymmetric(unname(counts))
  expect_equal(as.matrix(sparse_normalize(symmetric)), proportions(as.matrix(symmetric), 1))
})

test("options reach the program", {
  x <- inputs$tall
  expect_equal(unname(cuda_pca(as.data.frame(x), 1, center = FALSE)$sdev),
               prcomp(x, center = FALSE)$sdev[1])
  unit <- x / sqrt(rowSums(x^2))
  expect_equal(cuda_distance(x[1:3, ], x[4:5, ], "cosine"), 1 - unit[1:3, ] %*% t(unit[4:5, ]))
  expect_equal(dim(cuda_knn(x, 1, "cosine")$index), c(40, 1))
  largest <- cuda_knn(x, 1, "dot", recall = 0.9)
  expect_equal(c(largest$distance), unname(apply(diag(Inf, 40) - tcrossprod(x), 1, min)))
  expect_equal(largest$recall, 1)
  expect_equal(lapply(cuda_svd(x, 0, 2)[c("u", "v")], dim), list(u = c(40, 0), v = c(7, 2)))
  expect_equal(tensor_matmul(x, 1:7), x %*% 1:7)
  clusters <- cuda_kmeans(x, 4, seed = 7, nstart = 2, device = "cpu")
  expect_equal(clusters$centers, rowsum(x, clusters$cluster) / clusters$size)
  expect_equal(clusters$device, "cpu")
  expect_text(capture.output(print(clusters)), "cuda_kmeans computed on cpu")
})

test("small and unusual matrices", {
  expect_equal(cuda_distance(matrix(5)), matrix(0))
  expect_equal(cuda_distance(Matrix::Matrix(0, 2, 3, sparse = TRUE)), matrix(0, 2, 2))
  expect_equal(unname(cuda_distance(table(1:2, 1:2))), sqrt(2) * (1 - diag(2)))
  expect_equal(as.matrix(tensor_matmul(Matrix::Diagonal(x = 2:3), diag(2) > 0, "float32")),
               diag(2:3))
  expect_equal(cuda_kmeans(USArrests, 1)$centers[1, ], colMeans(USArrests))
})

test("models predict, also after they were saved", {
  x <- inputs$tall
  pca <- unserialize(serialize(cuda_pca(x[1:30, ], 3, scale. = TRUE), NULL))
  expect_equal(predict(pca, x[31:40, 7:1]),
               scale(x[31:40, ], pca$center, pca$scale) %*% pca$rotation)
  expect_equal(predict(pca), pca$x)
  clusters <- cuda_kmeans(x[1:30, ], 3)
  distances <- as.matrix(dist(rbind(x[31:40, ], clusters$centers)))[1:10, 11:13]
  expect_equal(predict(clusters, x[31:40, ], "distance"), distances)
  expect_equal(predict(clusters, x[31:40, 7:1]), apply(distances, 1, which.min))
  expect_error(predict(pca, x[, -2]), "is missing, extra or repeated")
})

groups <- rep(1:3, 20)
blobs <- named(matrix(rnorm(60 * 4), 60) + 4 * diag(4)[groups, ])

test("graphs and their communities", {
  knn <- cuda_knn(blobs, 8)
  links <- matrix(0, 60, 60, dimnames = dimnames(blobs)[c(1, 1)])
  links[cbind(c(row(knn$index)), c(knn$index))] <- exp(-knn$distance^2 / 2 / median(knn$distance)^2)
  weights <- pmax(links, t(links))
  graph <- unserialize(serialize(cuda_knn_graph(knn, "gaussian"), NULL))
  stopifnot(methods::is(graph$adjacency, "dgCMatrix"))
  expect_equal(as.matrix(graph$adjacency), weights)
  expect_equal(graph[c("vertices", "edges", "sigma")],
               list(vertices = 60, edges = sum(weights > 0) / 2, sigma = median(knn$distance)))
  expect_equal(as.matrix(cuda_knn_graph(knn, symmetrize = "mutual")$adjacency),
               1 * (links > 0 & t(links) > 0))
  for (found in list(cuda_leiden(graph, 0.5), cuda_louvain(graph, 0.5))) {
    surplus <- weights - 0.5 * outer(rowSums(weights), rowSums(weights)) / sum(weights)
    expect_equal(found$modularity,
                 sum(surplus[outer(found$membership, found$membership, "==")]) / sum(weights))
    expect_equal(names(found$membership), rownames(blobs))
    expect_equal(found$communities, max(found$membership))
  }
  weightless <- cuda_knn_graph(knn, "gaussian", sigma = 1e-9)
  expect_equal(suppressWarnings(cuda_leiden(weightless))$modularity, NaN)
  expect_error(cuda_leiden(knn), "`graph` must be a result of cuda_knn_graph()")
})

test("dedup gives the clusters of single linkage", {
  copies <- cuda_dedup(blobs, 1.2)
  expect_equal(copies$group, cutree(hclust(dist(blobs), "single"), h = 1.2))
  expect_equal(copies$keep, setNames(!duplicated(copies$group), rownames(blobs)))
  stopifnot(sum(copies$keep) > 3, sum(copies$keep) < 50)
  expect_equal(cuda_dedup(rbind(1:2, 2:1, c(3, 6)), 1e-9, "cosine")$keep, c(TRUE, TRUE, FALSE))
})

test("embeddings", {
  for (layout in list(cuda_umap(cuda_pca(blobs, 3)), cuda_tsne(blobs, perplexity = 10))) {
    expect_equal(dimnames(layout$coordinates),
                 list(rownames(blobs), paste0(toupper(layout$method), 1:2)))
    stopifnot(mean(groups[cuda_knn(layout$coordinates, 1)$index] == groups) > 0.9)
  }
  kernel <- exp(-as.matrix(dist(blobs))^2 / 2 / median(dist(blobs))^2) - diag(60)
  roots <- sqrt(rowSums(kernel))
  reference <- eigen(kernel / outer(roots, roots), symmetric = TRUE)
  wanted <- sweep(reference$vectors[, 2:3] / roots, 2, reference$values[2:3], "*")
  map <- cuda_diffusion_map(blobs)
  expect_equal(map$eigenvalues, reference$values[2:3], 1e-7)
  expect_equal(with_signs_of(unname(map$coordinates), wanted), wanted, 1e-6)
})

test("failures are R errors and warnings", {
  x <- inputs$square
  x[3, 2] <- NA
  expect_error(cuda_pca(x), "`x` has NA at row 3, column 2")
  expect_error(cuda_distance(inputs$square, Matrix::Matrix(x, sparse = TRUE)),
               "`y` has NA at row 3, column 2")
  expect_error(cuda_distance(inputs$tall, inputs$tall[, 7:1]), "names of `x` and `y` differ")
  expect_error(cuda_kmeans(inputs$tall, inputs$tall[1:2, 7:1]), "`x` and `centers` differ")
  expect_error(cuda_pca(iris), "must be a numeric matrix")
  expect_error(cuda_pca(inputs$tall, center = NA), "`center` must be TRUE or FALSE")
  expect_error(cuda_pca(inputs$tall, 9), "pca: --components is 9 but the matrix is 40 x 7")
  expect_error(cuda_knn(inputs$tall, FALSE), "FALSE")
  expect_error(cuda_knn(inputs$tall, device = "cpu; echo 'x"), "cpu; echo 'x")
  expect_equal(tryCatch(cuda_knn(inputs$tall, 0), cudaverse_error = function(e) e$status), 2)
  expect_text(tryCatch(sparse_normalize(inputs$sparse), warning = conditionMessage), "already")
})

test("no temporary file is left", expect_equal(dir(tempdir(), "^cudaverse"), character()))
