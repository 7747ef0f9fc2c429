\name{cuda_knn}
\alias{cuda_knn}
\title{Nearest Neighbours}
\description{
Runs the stage \code{knn}. A row is not its own neighbour, and ties go to the lower row.
}
\usage{
cuda_knn(x, k = 15, metric = c("euclidean", "cosine", "dot"), device = "auto",
         recall = 1)
}
\arguments{
\item{x}{A matrix, a data frame of numbers, or any sparse matrix of the Matrix package, with the
  observations in rows.}
\item{k}{How many neighbours for each row.}
\item{metric}{The distance. \code{"dot"} finds the largest inner products, and gives their
  negatives as distances.}
\item{device}{\code{"auto"}, \code{"cuda"} or \code{"cpu"}.}
\item{recall}{The share of the true neighbours to find. At 1 the search is exact.}
}
\value{
A list of class \code{cuda_knn}:
\item{index, distance}{Matrices of rows by \code{k}, the nearest first.}
\item{metric}{As given.}
\item{recall}{As measured on a sample of the rows, or 1.}
\item{device, provenance}{Where the stage ran, and the record of the run as JSON text.}
}
\seealso{
\code{\link{cuda_knn_graph}}
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  head(cuda_knn(USArrests, k = 3)$index)
}
}
