# Results as SingleCellExperiments, against R's own arithmetic.
source("checks.R")
source("cells.R")
library(cudaversecli)
suppressPackageStartupMessages(library(SingleCellExperiment))
paths <- analyze("sce", index_base = 0)
sce <- cudaverse_read_sce(paths[1])
expression <- log_normalized(counts)

test("the matrices, the clusters and the provenance", {
  expect_equal(as.list(assays(sce)), list(counts = counts, logcounts = expression))
  stopifnot(is.factor(sce$leiden), same_partition(sce$leiden, kind))
  expect_equal(trimws(metadata(sce)$provenance),
               paste(readLines(paste0(paths[1], ".provenance.json")), collapse = "\n"))
})

test("the PCA is prcomp's of the variable genes", {
  reference <- prcomp(t(expression[rowData(sce)$highly_variable, ]))
  pca <- reducedDim(sce, "PCA")
  expect_equal(with_signs_of(pca[, 1:5], reference$x[, 1:5]), reference$x[, 1:5], 1e-6)
  rotation <- reference$rotation[, 1:5]
  expect_equal(with_signs_of(attr(pca, "rotation"), rotation), rotation, 1e-6)
  expect_equal(attr(pca, "percentVar"), 100 * proportions(reference$sdev^2)[1:5])
  expect_equal(dim(reducedDim(sce[, 1:7], "UMAP")), c(7, 2))
})

test("the search and the graph are those of dist", {
  distances <- unname(as.matrix(dist(reducedDim(sce, "PCA")))) + diag(Inf, 240)
  near <- t(apply(distances, 1, rank)) <= 10
  pairs <- function(name) as.matrix(colPair(sce, name, asSparse = TRUE))
  expect_equal(pairs("distances"), ifelse(near, distances, 0))
  expect_equal(pairs("graph"), 1 * (near | t(near)))
})

test("a neighbour at distance 0 stays a neighbour", {
  twins <- cudaverse_read_sce(cudaverse_run(matrix(c(1, 1, 9, 8)), "knn -k 2", quiet = TRUE))
  pairs <- as.data.frame(colPair(twins, "distances"))
  expect_equal(pairs$x[pairs$from == 1], c(0, 7))
})

test("the markers are the program's table, and wilcox.test's", {
  markers <- metadata(sce)$markers
  expect_equal(markers, read.delim(paths[3], colClasses = c(group = "factor")))
  row <- markers[markers$group == "1" & markers$rank == 30, ]
  inside <- sce$leiden == "1"
  expect_equal(row$pvalue, wilcox.test(expression[row$gene, inside], expression[row$gene, !inside],
                                       correct = FALSE)$p.value)
})

test("the markers of a t-test are t.test's", {
  welch <- cudaverse_run(paths[1], "markers --by leiden --method t-test --name welch", quiet = TRUE,
                         index_base = 0) |> cudaverse_read_sce()
  row <- subset(metadata(welch)$welch, group == "1" & rank == 30)
  inside <- sce$leiden == "1"
  expect_equal(row$pvalue,
               t.test(expression[row$gene, inside], expression[row$gene, !inside])$p.value)
})

test("the .h5ad gives the same without the program", {
  options(cudaverse.path = at("absent"))
  same <- cudaverse_read_sce(paths[2])
  options(cudaverse.path = NULL)
  for (part in c(assays, colData, rowData, reducedDims, colPairs)) {
    expect_equal(part(same), part(sce))
  }
  expect_equal(metadata(same)$markers, metadata(sce)$markers)
})

test("matrices says which are read", {
  for (path in paths[1:2]) {
    held <- function(matrices) as.list(assays(cudaverse_read_sce(path, matrices)))
    expect_equal(held("counts"), list(counts = counts))
    expect_equal(held("expression"), list(logcounts = expression))
    expect_equal(length(held(NULL)), 0)
  }
})

test("renamed stages, and markers after a selection", {
  later <- cudaverse_run(paths[1], "markers --by leiden --versus 1 --name pairs
    then subset --where 'leiden != 0' then pca --use expression --name again",
    at("later.h5"), quiet = TRUE, index_base = 0) |> cudaverse_read_sce()
  expect_equal(logcounts(later), expression[, sce$leiden != "0"])
  expect_equal(dim(attr(reducedDim(later, "AGAIN"), "rotation")), c(300, 2))
  expect_equal(metadata(later)$markers, metadata(sce)$markers)
  row <- metadata(later)$pairs[301, ]
  means <- tapply(expression[row$gene, ] > 0, sce$leiden, mean)
  expect_equal(as.character(row$group), "2")
  expect_equal(c(row$fraction_in, row$fraction_out), c(means[["2"]], means[["1"]]))
})

test("a result opens without its input, and finds one that moved", {
  input <- at("sce counts.csv")
  alone <- cudaverse_run(input, "qc", at("qc.h5"), quiet = TRUE)
  expect_equal(counts(cudaverse_read_sce(alone)), counts)
  dir.create(at("-moved"))
  file.rename(input, at("-moved", basename(input)))

  bare <- expect_warning(cudaverse_read_sce(paths[1]), "left out the counts")
  expect_equal(length(assays(bare)), 0)
  for (part in c(colData, rowData, reducedDims, metadata)) expect_equal(part(bare), part(sce))
  measured <- expect_warning(cudaverse_read_sce(alone), "counts.csv is missing")
  expect_equal(names(colData(measured)), c("total_counts", "n_genes_by_counts", "qc_outlier"))
  expect_equal(measured$total_counts, unname(colSums(counts)))
  expect_equal(assays(cudaverse_read_sce(paths[1], inputs_from = at("-moved"))), assays(sce))
})

test("a matrix that is not counts is not called so", {
  write.table(scale(USArrests), at("arrests.txt"), row.names = FALSE, col.names = FALSE)
  found <- cudaverse_read_sce(cudaverse_run(at("arrests.txt"), "kmeans --centers 2",
                                            at("arrests.h5"), quiet = TRUE))
  expect_equal(assayNames(found), "expression")
  expect_equal(c(assay(found)), c(t(scale(USArrests))))
})

test("the counts are left out when the columns are no longer genes", {
  path <- cudaverse_run(at("-moved", "sce counts.csv"), "normalize then distance", at("pairs.h5"),
                        quiet = TRUE)
  expect_equal(unname(as.list(assays(cudaverse_read_sce(path), withDimnames = FALSE))),
               list(unname(as.matrix(dist(t(proportions(counts, 2)))))))
})

test("results of release 0.1.0", {
  old <- function(name) file.path("../compatibility/0.1.0", name)
  stored <- function(name) rhdf5::h5read(old("atlas.h5"), name)
  atlas <- cudaverse_read_sce(old("atlas.h5"))
  raw <- as.matrix(Matrix::readMM(old("counts/matrix.mtx")))[2:13, 1:24]
  expect_equal(unname(as.matrix(counts(atlas))), raw)
  expect_equal(unname(as.matrix(logcounts(atlas))), log1p(100 * proportions(raw, 2)))
  expect_equal(c(reducedDim(atlas, "TSNE")), c(t(stored("tsne/coordinates"))))
  expect_equal(unname(attr(reducedDim(atlas, "PCA"), "rotation")), t(stored("pca/rotation")))
  expect_equal(as.character(atlas$louvain), as.character(stored("louvain/membership")))
  expect_equal(metadata(atlas)$provenance, c(stored("provenance")))
  shapes <- list(clean.h5 = c(12, 24), mapped.h5 = c(14, 6), algebra.h5 = c(1, 4),
                 sample.h5ad = c(14, 6))
  for (name in names(shapes)) {
    expect_equal(dim(assay(cudaverse_read_sce(old(name)))), shapes[[name]])
  }
})

test("other files are refused", {
  expect_error(cudaverse_read_sce(at("absent.h5")), "must name one file that exists")
  expect_error(cudaverse_read_sce(paths[3]), "is not an .h5 or .h5ad that cudaverse wrote")
  rhdf5::h5write(1:3, at("plain.h5"), "x")
  expect_error(cudaverse_read_sce(at("plain.h5")), "is not an .h5 or .h5ad that cudaverse wrote")
  rhdf5::h5write(matrix(0, 2, 240), paths[1], "umap/coordinates")
  expect_error(cudaverse_read_sce(paths[1], NULL), "umap/coordinates")
})
