#!/usr/bin/env Rscript
# Compares two conditions within each cell type, with samples and not cells as the replicates.
#
#   cudaverse aggregate named.h5 --by sample,cell_type -o pseudobulk/
#   Rscript pseudobulk.R pseudobulk condition cell_type genes.tsv
#
# The fold changes are those of the second condition, in alphabetical order, over the first.
suppressPackageStartupMessages(library(edgeR))
arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) != 4) stop("usage: pseudobulk.R FOLDER CONDITION CELL_TYPE OUTPUT")

# As text, so that names such as 01 and NA stay as they are.
read_table <- function(name) {
  read.delim(file.path(arguments[1], name), row.names = 1, check.names = FALSE,
             colClasses = "character", na.strings = "")
}
obs <- read_table("obs.tsv")
counts <- t(read_table("matrix.tsv"))
storage.mode(counts) <- "double"

compare <- function(rows) {
  condition <- factor(rows[[arguments[2]]])
  if (nlevels(condition) != 2 || nrow(rows) < 3) {
    message("skipping ", rows[1, arguments[3]], ": it needs two conditions and a replicate")
    return(NULL)
  }
  design <- model.matrix(~condition)
  y <- DGEList(counts[, rownames(rows)])
  y <- calcNormFactors(y[filterByExpr(y, design), , keep.lib.sizes = FALSE])
  genes <- topTags(glmQLFTest(glmQLFit(estimateDisp(y, design), design)), n = Inf)$table
  data.frame(cell_type = rows[1, arguments[3]], gene = rownames(genes), genes)
}

# A sum over a handful of cells is mostly noise.
obs <- obs[as.integer(obs$n_cells) >= 10 & !is.na(obs[[arguments[2]]]), ]
results <- do.call(rbind, lapply(split(obs, obs[[arguments[3]]]), compare))
write.table(results, arguments[4], sep = "\t", quote = FALSE, row.names = FALSE)
