# Generated counts of genes by cells, in two samples. Each of three kinds of cell has 20 genes.
set.seed(1)
kind <- factor(rep(c("T cell", "B", "NK"), 80), c("T cell", "NK", "B"))
means <- matrix(runif(300, 0.3, 3), 300, length(kind))
means[1:60, ] <- means[1:60, ] * ifelse(outer(rep(1:3, each = 20), as.integer(kind), "=="), 8, 1)
counts <- matrix(rpois(length(means), means) + 0, nrow(means),
                 dimnames = list(paste0("gene", 1:300), paste0("cell", seq_along(kind))))
samples <- rep(c("s1", "s2"), each = 120)

log_normalized <- function(counts) log1p(sweep(counts, 2, colSums(counts), "/") * 1e4)

same_partition <- function(a, b) {
  length(unique(a)) == length(unique(b)) && length(unique(paste(a, b))) == length(unique(a))
}

# The path of a result of the usual chain on those counts, whose input stays.
analyze <- function(name, ...) {
  write.csv(t(counts), at(paste(name, "counts.csv")))
  cudaverse_run(at(paste(name, "counts.csv")), "normalize --scale-factor 1e4 --log1p
    then hvg --features 100 then pca --components 5 then knn -k 10 then graph
    then leiden --resolution 0.2 then umap --epochs 50 then markers --by leiden",
    at(paste0(name, c(".h5", ".h5ad", ".tsv"))), quiet = TRUE, ...)
}
