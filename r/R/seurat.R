# A result as a Seurat object, through calls that SeuratObject 4 and 5 share.

cudaverse_read_seurat <- function(path, matrices = c("counts", "expression"), inputs_from = NULL) {
  need_package("SeuratObject")
  as_seurat(read_result(path, matrices, inputs_from))
}

as_seurat <- function(result) {
  genes <- seurat_genes(rownames(result$var))
  object <- SeuratObject::CreateSeuratObject(seurat_assay(result, genes), assay = "RNA")
  for (name in names(result$obs)) object@meta.data[[name]] <- result$obs[[name]]
  # A list of resolutions gives leiden_0.5 and so on, and study finds the markers of the first.
  patterns <- paste0("^", rep(c("leiden", "louvain", "kmeans"), each = 2), c("$", "_[0-9.]"))
  clusters <- unlist(lapply(patterns, grep, names(Filter(is.factor, result$obs)), value = TRUE))
  if (length(clusters)) SeuratObject::Idents(object) <- result$obs[[clusters[1]]]

  reductions <- Filter(function(x) is.matrix(x$scores) && is.numeric(x$scores), result$reductions)
  names(reductions) <- make.names(reduction_names(as.character(names(reductions)), identity), TRUE)
  keys <- seurat_keys(names(reductions))
  for (place in seq_along(reductions)) {
    object[[names(reductions)[place]]] <- seurat_reduction(reductions[[place]], keys[place], genes)
  }
  for (name in names(result$graphs)) {
    graph <- SeuratObject::as.Graph(result$graphs[[name]])
    SeuratObject::DefaultAssay(graph) <- "RNA"
    object@graphs[[name]] <- graph
  }
  markers <- lapply(result$markers, function(table) {
    renamed <- table$gene %in% names(genes)
    table$gene[renamed] <- genes[table$gene[renamed]]
    table
  })
  object@misc <- c(markers, list(provenance = result$provenance))
  object
}

# The names that Seurat allows, under the genes' own.
seurat_genes <- function(names) {
  allowed <- make.unique(chartr("_|", "--", names))
  changed <- which(allowed != names)
  if (length(changed)) {
    warning("Seurat allows no _ or | in a gene's name, so ", length(changed), " changed, such as ",
            names[changed[1]], " to ", allowed[changed[1]], call. = FALSE)
  }
  stats::setNames(allowed, names)
}

seurat_assay <- function(result, genes) {
  names <- list(unname(genes), rownames(result$obs))
  named <- function(key) if (length(key)) `dimnames<-`(as_sparse(result$assays[[key[1]]]), names)
  counts <- named(intersect("counts", names(result$assays)))
  data <- named(intersect(c("logcounts", "expression"), names(result$assays)))
  if (is.null(counts) && is.null(data)) {
    warning("a Seurat object needs a matrix and none was read, so its data are all zero",
            call. = FALSE)
    data <- Matrix::sparseMatrix(integer(), integer(), x = double(), dims = lengths(names),
                                 dimnames = names)
  }
  if (is.null(counts)) {
    assay <- SeuratObject::CreateAssayObject(data = data)
  } else {
    assay <- SeuratObject::CreateAssayObject(counts = counts, min.cells = -1, min.features = -1)
    # The second argument is called slot in version 4 and layer in version 5.
    if (!is.null(data)) assay <- SeuratObject::SetAssayData(assay, "data", data)
  }
  assay@key <- "rna_"
  assay@meta.features <- `rownames<-`(result$var, unname(genes))
  assay@var.features <- unname(genes[variable_genes(result$var)])
  assay
}

# The places of the variable genes, the most variable first.
variable_genes <- function(var) {
  chosen <- which(var[["highly_variable"]] %in% TRUE)
  if (!is.null(var[["highly_variable_rank"]])) {
    return(chosen[order(var[["highly_variable_rank"]][chosen])])
  }
  if (is.null(var[["dispersions_norm"]])) return(chosen)
  chosen[order(-var[["dispersions_norm"]][chosen])]
}

# A key is letters and digits with "_" after them, and is no other reduction's or assay's.
seurat_keys <- function(names) {
  stems <- toupper(gsub("[^A-Za-z0-9]", "", names, perl = TRUE))
  stems[!grepl("^[A-Z]", stems)] <- "DIM"
  stems[names == "pca"] <- "PC"
  stems[names == "tsne"] <- "tSNE"
  paste0(make.unique(stems, sep = "x"), "_")
}

seurat_reduction <- function(reduction, key, genes) {
  scores <- reduction$scores
  colnames(scores) <- paste0(key, seq_len(ncol(scores)))
  loadings <- methods::new("matrix")
  if (!is.null(reduction$loadings)) {
    loadings <- reduction$loadings
    dimnames(loadings) <- list(unname(genes[rownames(loadings)]), colnames(scores))
  }
  SeuratObject::CreateDimReducObject(scores, loadings, stdev = as.double(reduction$sdev),
                                     key = key, assay = "RNA")
}
