# cudaverse_run() on files, matrices and experiments.
source("checks.R")
source("cells.R")
library(cudaversecli)
suppressPackageStartupMessages(library(SingleCellExperiment))
run <- function(...) cudaverse_read_sce(cudaverse_run(..., quiet = TRUE))

odd <- c("-x", "it's \"so\"", "g\u00e8ne \u4e2d", "$(echo no); `echo no`", "then", "NA")
annotations <- data.frame(
  sample = samples, kind = replace(kind, 2, NA), odd = factor(odd, c(rev(odd), "unused")),
  text = c(odd[-1], NA), whole = c(1L, NA, -3L), real = c(0.1, NA, Inf), flag = c(TRUE, NA, FALSE),
  "-d\u00e9 j\u00e0" = 1:2, dose = ordered(c("low", "high", NA), c("low", "high")),
  row.names = colnames(counts), check.names = FALSE
)
sce <- SingleCellExperiment(
  list(counts = Matrix::Matrix(counts, sparse = TRUE), logcounts = log_normalized(counts)),
  colData = DataFrame(annotations, check.names = FALSE),
  rowData = DataFrame(set = factor(rep(c("b", "a", NA), 100), c("b", "a"))),
  reducedDims = list(PCA = matrix(rnorm(480), 240, dimnames = list(colnames(counts), NULL)))
)

test("an experiment comes back whole", {
  for (ending in c(".h5", ".h5ad")) {
    back <- run(sce, "convert", tempfile(fileext = ending))
    expect_equal(colData(back), colData(sce))
    expect_equal(lapply(colData(back), typeof), lapply(colData(sce), typeof))
    expect_equal(rowData(back), rowData(sce))
    expect_equal(counts(back), counts(sce))
  }
  expect_equal(logcounts(back), logcounts(sce))
  expect_equal(reducedDim(back, "PCA"), reducedDim(sce, "PCA"))
})

test("an ordered factor stays ordered, also after a selection and in Seurat", {
  for (ending in c(".h5", ".h5ad")) {
    path <- cudaverse_run(sce, "subset --rows 1-9", tempfile(fileext = ending), quiet = TRUE)
    stopifnot(identical(cudaverse_read_sce(path)$dose, sce$dose[1:9]),
              identical(cudaverse_read_seurat(path)@meta.data$dose, sce$dose[1:9]),
              !is.ordered(cudaverse_read_sce(path)$kind))
  }
})

test("study takes the samples from colData, and finds the planted kinds", {
  found <- run(SingleCellExperiment(list(counts = counts), colData = data.frame(sample = samples)),
               "study --skip doublets --features 100", tempfile(fileext = ".h5"), components = 5,
               resolution = 0.2)
  kept <- match(colnames(found), colnames(counts))
  stopifnot(length(kept) > 220, same_partition(found$leiden, kind[kept]))
  expect_equal(reducedDimNames(found), c("PCA", "PCA_HARMONY", "UMAP"))
  expect_equal(as.matrix(counts(found)), counts[, kept])
  expect_equal(as.matrix(logcounts(found)), log_normalized(counts[, kept]))
})

test("annotations steer the stages", {
  sums <- suppressWarnings(run(sce, "aggregate --by sample"))
  expect_equal(as.matrix(counts(sums)), t(rowsum(t(counts), samples)))
  picked <- run(sce, "subset --where 'kind == T cell' --where-columns \"set == a\"")
  expect_equal(counts(picked), counts(sce)[which(rowData(sce)$set == "a"), kind == "T cell"])
})

test("another assay or a reduced dimension can be the matrix", {
  again <- run(sce, "pca", assay = "logcounts")
  expect_equal(reducedDimNames(again), c("PCA", "PCA_input"))
  expect_equal(counts(again), counts(sce))
  expect_equal(logcounts(again), logcounts(sce))
  expect_equal(attr(reducedDim(again, "PCA"), "varExplained"),
               prcomp(t(logcounts(sce)))$sdev[1:2]^2)
  nearest <- colPair(run(sce, "knn -k 1 --use PCA"), "distances")
  expect_equal(to(nearest),
               unname(apply(as.matrix(dist(reducedDim(sce))) + diag(Inf, 240), 1, which.min)))
})

test("logarithms to base 2 give the fold changes of their counts", {
  binary <- SingleCellExperiment(list(logcounts = log2(counts + 1)), colData = DataFrame(kind))
  row <- metadata(run(binary, "markers --by kind", log_base = 2))$markers[1, ]
  means <- 2^tapply(logcounts(binary)[row$gene, ], kind == row$group, mean) - 1
  expect_equal(row$log2fc, log2(means[["TRUE"]] / means[["FALSE"]]), 1e-6)
  expect_error(run(binary, "pca", log_base = c(2, 10)), "must be one number above 1")
  expect_error(run(at("cells.h5ad"), "pca", assay = "logcounts"), "describe data in R")
})

test("run-length and one-column annotations are vectors", {
  coded <- SingleCellExperiment(list(counts = counts))
  coded$kind <- Rle(kind)
  coded$depth <- scale(colSums(counts))
  expect_equal(as.list(colData(run(coded, "convert"))), list(kind = kind, depth = c(coded$depth)))
})

test("a matrix has its observations in rows, unless it is transposed", {
  expect_equal(counts(run(t(counts), "convert")), counts)
  expect_equal(counts(run(Matrix::t(counts(sce)), "convert")), counts(sce))
  expect_equal(counts(run(counts, "convert", transpose = TRUE)), counts)
  expect_equal(unname(counts(run(matrix(1:3, 1), "convert"))), matrix(1:3))
  delayed <- SummarizedExperiment(HDF5Array::writeHDF5Array(counts, with.dimnames = TRUE))
  expect_equal(counts(run(delayed, "convert")), counts(sce))
})

test("users' text stays text, in any locale", {
  previous <- setwd(scratch)
  for (locale in c("C", "C.UTF-8")) {
    Sys.setlocale("LC_CTYPE", locale)
    for (value in odd[1:5]) {
      chain <- list(subset = list(where = c(paste("odd ==", value), "sample == s1")))
      expect_equal(as.character(run(sce, chain)$odd), rep(value, 20))
    }
    tested <- run(sce, list(markers = list(by = names(annotations)[8])), assay = "logcounts")
    expect_equal(levels(metadata(tested)$markers$group), c("1", "2"))
  }
  for (name in c(odd[1:5], "-")) {
    write.csv(t(counts[1:3, 1:4]), file.path(".", name))
    expect_equal(counts(run(name, "convert", paste0(name, ".h5"))), counts[1:3, 1:4])
  }
  versus <- run(sce, list(markers = list(by = "odd", versus = "-x")), assay = "logcounts")
  expect_equal(levels(metadata(versus)$markers$group), rev(odd[-1]))
  setwd(previous)
})

test("several files, or a sheet of them", {
  files <- at(c("s1.csv", "s2.csv"))
  for (i in 1:2) write.csv(t(counts[, samples == paste0("s", i)]), files[i])
  write.csv(data.frame(path = basename(files)), at("sheet.csv"), row.names = FALSE)
  for (all in list(run(files, "merge"), run(NULL, "merge", samples = at("sheet.csv")))) {
    expect_equal(unname(as.matrix(counts(all))), unname(counts))
    expect_equal(all$sample, factor(samples))
  }
})

test("what AnnData cannot hold is named", {
  small <- SingleCellExperiment(list(counts = counts[1:3, 1:2]))
  small$`CD4/CD8` <- c(0.5, 2)
  small$day <- as.Date(c("2020-02-29", NA))
  small$none <- factor(c(NA, NA))
  back <- expect_warning(run(small, "convert"), "CD4/CD8 as CD4_CD8")
  expect_equal(as.list(colData(back)),
               list(CD4_CD8 = c(0.5, 2), day = c("2020-02-29", NA), none = small$none))
  small$nested <- list(1, 2:3)
  expect_warning(run(small, "convert"), "not being plain vectors: nested")
})

test("progress is shown, and mistakes are errors", {
  expect_text(capture.output(cudaverse_run(t(counts), "pca"), type = "message"), "2 components")
  expect_error(run(sce, "qc --by smaple"), "sample")
  expect_error(run(sce, "subset --where 'kind == B"), "has a quote that is not closed")
  expect_error(run(sce, c("pca", "knn")), "`chain` must be one text")
  expect_error(run(sce, list(pca = list(30))), "every option needs a name")
  expect_error(run(sce, list(knn = list(reference = counts))), "name a file")
  expect_error(run(sce, "pca", assay = "raw"), "counts, logcounts")
  expect_error(run(replace(counts, 2, NA), "pca"), "`x` has NA at row 2, column 1")
  expect_error(run(at("absent.h5"), "pca"), "absent.h5")
  expect_equal(tryCatch(run(sce, "pac"), cudaverse_error = function(e) e$status), 2)
  expect_equal(list.dirs(tempdir(), FALSE, FALSE) |> grep(pattern = "^cudaverse"), integer())
})
