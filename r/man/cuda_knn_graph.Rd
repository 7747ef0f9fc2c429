\name{cuda_knn_graph}
\alias{cuda_knn_graph}
\title{The Graph of Nearest Neighbours}
\description{
Runs the stage \code{graph}, which makes an undirected graph of a search.
}
\usage{
cuda_knn_graph(neighbors, weighting = c("binary", "distance", "gaussian"),
               symmetrize = c("union", "mutual"), sigma = NULL, device = "auto")
}
\arguments{
\item{neighbors}{A result of \code{\link{cuda_knn}}.}
\item{weighting}{How an edge's weight follows from its distance; see \code{man cudaverse}.}
\item{symmetrize}{Whether two rows are joined if either lists the other, or only if both do.}
\item{sigma}{The width of Gaussian weights; by default the median distance.}
\item{device}{\code{"auto"}, \code{"cuda"} or \code{"cpu"}.}
}
\value{
A list of class \code{cuda_graph}:
\item{adjacency}{The weights, as a dgCMatrix.}
\item{vertices, edges}{How many there are.}
\item{sigma}{The width of Gaussian weights, or \code{NULL}.}
\item{device, provenance}{Where the stage ran, and the record of the run as JSON text.}
}
\seealso{
\code{\link{cuda_leiden}}
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  cuda_knn_graph(cuda_knn(USArrests, k = 5), "gaussian")
}
}
