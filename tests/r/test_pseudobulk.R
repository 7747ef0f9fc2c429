# examples/pseudobulk.R on generated cells, with an effect planted in one cell type.
source("checks.R")
set.seed(1)
samples <- c("01", "1e3", "NA", "s4", "s5", "s6")
cells <- expand.grid(cell = 1:40, cell_type = c("T cell", "B"), sample = samples)
cells$condition <- ifelse(as.integer(cells$sample) <= 3, "control", "treated")
genes <- paste0("gene-", 1:300)
planted <- genes[1:10]

# Samples differ by about a tenth in every gene, and the treatment quadruples ten in T cells.
by_sample <- t(exp(runif(300, -1, 1.5) + matrix(rnorm(300 * 6, sd = 0.1), 300)))
means <- by_sample[as.integer(cells$sample), ]
responds <- cells$cell_type == "T cell" & cells$condition == "treated"
means[responds, 1:10] <- 4 * means[responds, 1:10]
counts <- matrix(rpois(length(means), means), nrow(cells),
                 dimnames = list(paste0("cell", seq_len(nrow(cells))), genes))

write.csv(counts, at("counts.csv"))
write.csv(data.frame(barcode = rownames(counts), cells[-1]), at("cells.csv"), row.names = FALSE)
must_run(program, "annotate", at("counts.csv"), "--rows", at("cells.csv"), "then", "aggregate",
         "--by", "sample,cell_type", "-o", at("pseudobulk/"), "--quiet")

test("aggregate's folder holds the sums of rowsum", {
  sums <- as.matrix(read.delim(at("pseudobulk/matrix.tsv"), row.names = 1, check.names = FALSE))
  expected <- rowsum(counts, paste(cells$sample, cells$cell_type, sep = "_"))
  expect_equal(sums[rownames(expected), ], expected)
})

test("edgeR finds the planted genes, and only in their cell type", {
  must_run("Rscript", "--vanilla", "../../examples/pseudobulk.R", at("pseudobulk"), "condition",
           "cell_type", at("genes.tsv"))
  results <- read.delim(at("genes.tsv"))
  found <- results[results$FDR < 0.001, ]
  expect_equal(sort(unique(results$cell_type)), c("B", "T cell"))
  expect_equal(unique(found$cell_type), "T cell")
  expect_equal(sort(found$gene), sort(planted))
  expect_equal(mean(found$logFC), 2, tolerance = 0.1)
})
