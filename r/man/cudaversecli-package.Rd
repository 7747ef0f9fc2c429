\name{cudaversecli-package}
\alias{cudaversecli-package}
\alias{cudaversecli}
\title{Run the cudaverse Program and Read Its Results}
\description{
The program cudaverse analyses single-cell studies and large matrices, on an NVIDIA GPU or on the
CPU. This package calls it. \code{man cudaverse} describes every stage and option.

\code{\link{cudaverse_run}} runs any chain, and \code{\link{cudaverse_read_sce}} and
\code{\link{cudaverse_read_seurat}} read its result. \code{\link{cudaverse_path}} says how the
program is found.
}
\section{Single stages on matrices}{
\code{\link{sparse_normalize}}, \code{\link{cuda_pca}}, \code{\link{cuda_knn}},
\code{\link{cuda_knn_graph}}, \code{\link{cuda_dedup}}, \code{\link{cuda_kmeans}},
\code{\link{cuda_leiden}}, \code{\link{cuda_umap}}, \code{\link{cuda_svd}},
\code{\link{cuda_distance}}, \code{\link{tensor_matmul}} and their relatives each run one stage.
Rows are observations, so pass \code{t(counts)} for a matrix of genes by cells. Dimnames carry
through, and indices and labels start at 1.

Their names and results follow the R package cudaverse, with these differences:
\itemize{
\item Every call is one process. It writes its matrices to \code{tempdir()}, removes them when it
  ends, and starts the GPU anew. For a long chain on large data, call \code{cudaverse_run} once
  instead.
\item Results are ordinary R objects; there are no tensors that stay on the GPU.
\item \code{seed} drives the program's generator, and \code{set.seed()} has no effect.
\item A PCA or k-means model, a search and a graph each hold a copy of their result file, which
  survives \code{saveRDS()}. \code{predict}, \code{cuda_knn_graph} and the clusterings work from
  that copy, so edits to the list's members do not reach them.
}
}
\section{Errors}{
NA, NaN and infinite values in a matrix are refused with their row and column, and so is a second
matrix whose column names differ from the first's.

The program's warnings become R warnings. Its errors become conditions of class
\code{cudaverse_error}, whose \code{status} is the exit code: 1 for bad input or a failure to read
or write, 2 for bad usage, 3 if CUDA is required but not ready, and 4 if memory ran out.
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  tryCatch(cuda_knn(USArrests, k = 0), cudaverse_error = function(e) e$status)
}
}
