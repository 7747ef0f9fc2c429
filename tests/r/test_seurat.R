# Results as Seurat objects, on which Seurat's own functions then work.
source("checks.R")
source("cells.R")
library(cudaversecli)
suppressPackageStartupMessages(library(Seurat))
paths <- analyze("seurat")
cells <- cudaverse_read_seurat(paths[1])
stored <- function(object, layer) as.matrix(GetAssayData(object[["RNA"]], layer))

test("the data are those of NormalizeData", {
  stopifnot(methods::validObject(cells))
  expect_equal(stored(cells, "counts"), counts)
  expect_equal(stored(cells, "data"), stored(NormalizeData(cells, verbose = FALSE), "data"))
  expect_equal(cells$nCount_RNA, colSums(counts))
})

test("the PCA is that of RunPCA on the variable features", {
  expect_equal(length(VariableFeatures(cells)), 100)
  stopifnot(all(VariableFeatures(cells)[1:10] %in% rownames(counts)[1:60]))
  theirs <- RunPCA(ScaleData(cells, do.scale = FALSE, verbose = FALSE), npcs = 5, approx = FALSE,
                   verbose = FALSE)
  expect_equal(abs(Embeddings(cells, "pca")), abs(Embeddings(theirs, "pca")[, 1:5]), 1e-6)
  genes <- VariableFeatures(cells)
  expect_equal(abs(Loadings(cells, "pca")[genes, ]), abs(Loadings(theirs, "pca")[genes, 1:5]), 1e-6)
  expect_equal(Stdev(cells, "pca"), Stdev(theirs, "pca")[1:5])
})

test("FindClusters finds the planted kinds on our graph", {
  stopifnot(same_partition(Idents(cells), kind))
  theirs <- FindClusters(cells, graph.name = "graph", resolution = 0.2, verbose = FALSE)
  stopifnot(same_partition(theirs$seurat_clusters, kind))
})

test("FindMarkers agrees with our markers", {
  theirs <- suppressMessages(FindMarkers(cells, ident.1 = "1", verbose = FALSE))
  ours <- subset(Misc(cells, "markers"), group == "1" & rank <= 20)
  expect_equal(theirs[ours$gene, "pct.1"], round(ours$fraction_in, 3))
  # Seurat corrects for continuity.
  expect_equal(log(theirs[ours$gene, "p_val"]), log(ours$pvalue), 1e-3)
})

test("plots and subsets", {
  drawn <- suppressWarnings(DimPlot(cells))[[1]]$data
  expect_equal(as.matrix(drawn[c("UMAP_1", "UMAP_2")]), Embeddings(cells, "umap"))
  expect_equal(drawn$ident, unname(cells$leiden))
  part <- subset(cells, idents = "2")
  expect_equal(stored(part, "counts"), counts[, cells$leiden == "2"])
})

test("Seurat's rules for names, and objects that lack a matrix", {
  x <- t(counts[1:20, ])
  colnames(x)[1:2] <- c("a_b", "a-b")
  path <- cudaverse_run(x, "normalize --log1p then pca", quiet = TRUE)
  renamed <- expect_warning(cudaverse_read_seurat(path), "such as a_b to a-b")
  expect_equal(rownames(Loadings(renamed, "pca")), c("a-b", "a-b.1", colnames(x)[-1:-2]))
  expect_equal(stored(cudaverse_read_seurat(paths[2], "expression"), "data"), stored(cells, "data"))
  bare <- expect_warning(cudaverse_read_seurat(paths[2], NULL), "its data are all zero")
  expect_equal(Embeddings(bare, "umap"), Embeddings(cells, "umap"))
  expect_error(cudaverse_run(cells, "pca"), "as.SingleCellExperiment")
})

test("a marker keeps its gene when Seurat renames two genes alike", {
  x <- t(counts[c(1, 21, 41:60), ])
  colnames(x)[1:2] <- c("a_b", "a-b")
  path <- cudaverse_run(x, "normalize --log1p then kmeans --centers 3 then markers --by kmeans",
                        quiet = TRUE)
  renamed <- expect_warning(cudaverse_read_seurat(path), "such as a_b to a-b")
  ours <- subset(Misc(renamed, "markers"), group == "1")
  shares <- rowMeans(stored(renamed, "counts")[, Idents(renamed) == "1"] > 0)
  expect_equal(sort(ours$gene), sort(rownames(renamed)))
  expect_equal(ours$fraction_in, unname(shares[ours$gene]))
})

test("the identities are those of a list's first resolution", {
  listed <- cudaverse_run(t(counts), "normalize --log1p then pca then leiden --resolution 3,0.2",
                          quiet = TRUE) |> suppressWarnings() |> cudaverse_read_seurat()
  stopifnot(nlevels(listed$leiden_3) > nlevels(listed$leiden_0.2))
  expect_equal(Idents(listed), listed$leiden_3)
})

test("a result of release 0.1.0", {
  atlas <- cudaverse_read_seurat("../compatibility/0.1.0/atlas.h5")
  expect_equal(setdiff(c("pca", "umap", "tsne", "diffmap"), Reductions(atlas)), character())
  expect_equal(length(VariableFeatures(atlas)), 9)
})
