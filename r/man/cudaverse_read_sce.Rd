\name{cudaverse_read_sce}
\alias{cudaverse_read_sce}
\alias{cudaverse_read_seurat}
\title{Read a Result into a SingleCellExperiment or a Seurat Object}
\description{
Reads an \code{.h5} result, also one of release 0.1.0, or an \code{.h5ad} that cudaverse wrote.
\code{cudaverse_read_sce} needs the package SingleCellExperiment, and \code{cudaverse_read_seurat}
needs SeuratObject 4 or 5.
}
\usage{
cudaverse_read_sce(path, matrices = c("counts", "expression"), inputs_from = NULL)
cudaverse_read_seurat(path, matrices = c("counts", "expression"), inputs_from = NULL)
}
\arguments{
\item{path}{The file.}
\item{matrices}{Which of the full-size matrices to read, or \code{NULL} for neither.}
\item{inputs_from}{The folder that now holds the inputs behind an \code{.h5} result, if they have
  moved.}
}
\section{Where the matrices come from}{
An \code{.h5ad} is read as it is, without the program.

An \code{.h5} result goes through the program, which checks its checksums and writes temporary
AnnData files to \code{tempdir()}. Unless the result holds the counts and the expression, the
program reads the recorded inputs again. If one is missing or has changed, a warning says so and
the object lacks those matrices. A result that has neither a matrix nor names for its rows needs
its input.

A sparse matrix in R holds at most 2,147,483,647 nonzeros.
}
\section{The SingleCellExperiment}{
\describe{
\item{Assays}{\code{counts} and \code{logcounts}. An expression that is not known to be logarithms
  is called \code{expression}, and a matrix that was never normalised is \code{counts} if it has
  only whole numbers from 0. With both matrices, an \code{.h5ad}'s other layers follow under their
  names.}
\item{\code{colData}, \code{rowData}}{The annotations and the stages' lists under their AnnData
  names, such as \code{leiden} and \code{highly_variable}. Categories are factors with their
  levels in order, and missing values are \code{NA}. Ordered categories are ordered factors,
  unless another program saved the \code{.h5ad} again and rhdf5 cannot read boolean attributes, as
  version 2.42 cannot.}
\item{\code{reducedDims}}{\code{PCA}, \code{PCA_HARMONY}, \code{UMAP}, \code{TSNE}, \code{DIFFMAP}
  and other tables along the cells. A PCA has the attributes \code{rotation}, \code{varExplained}
  and \code{percentVar}, as from scater. If the input had the same name, its table gets the suffix
  \code{_input}.}
\item{\code{colPairs}}{\code{graph}, and a search's \code{distances} and \code{connectivities}.}
\item{\code{metadata}}{\code{provenance}, the record of the run as JSON text, and \code{markers},
  a data frame of \code{group}, \code{rank}, \code{gene}, \code{score}, \code{log2fc},
  \code{pvalue}, \code{padj}, \code{auc} (not after a t-test), \code{fraction_in} and \code{fraction_out}. A stage that
  was given \code{--name} has its table under that name.}
}
Other figures of the stages, such as the modularity, and an \code{.h5ad}'s \code{raw} stay in the file.
So does a scaled matrix in an \code{.h5}; an \code{.h5ad} gives it as the reduced dimension
\code{matrix}.
}
\section{The Seurat object}{
\describe{
\item{Assay \code{RNA}}{The counts as \code{counts} and the expression as \code{data}, the
  annotations of the genes, and the variable features, the most variable first. Seurat needs a
  matrix, so with neither the data are all zero, with a warning. \code{_} and \code{|} in a gene's
  name become \code{-}.}
\item{Metadata}{The annotations. The identities are the first of \code{leiden}, \code{louvain} and
  \code{kmeans} that is there, and after a list of resolutions those of the first.}
\item{Reductions}{\code{pca} with its loadings and standard deviations, \code{pca_harmony},
  \code{umap} and the others.}
\item{Graphs}{As above. Pass \code{graph.name = "graph"} to \code{FindClusters}.}
\item{\code{Misc}}{\code{markers} and \code{provenance}, as above.}
}
}
\value{
A SingleCellExperiment or a Seurat object, of genes by cells.
}
\seealso{
\code{\link{cudaverse_run}}
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE)) &&
    requireNamespace("SingleCellExperiment", quietly = TRUE)) {
  counts <- matrix(rpois(60 * 40, 2), 60, dimnames = list(paste0("cell", 1:60), paste0("g", 1:40)))
  path <- cudaverse_run(counts, "normalize --log1p then hvg --features 20
    then pca --components 5 then knn then graph then leiden then markers --by leiden", quiet = TRUE)
  sce <- cudaverse_read_sce(path)
  print(table(sce$leiden))
  print(head(S4Vectors::metadata(sce)$markers))
  if (requireNamespace("SeuratObject", quietly = TRUE)) cudaverse_read_seurat(path)
}
}
