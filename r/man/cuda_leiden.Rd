\name{cuda_leiden}
\alias{cuda_leiden}
\alias{cuda_louvain}
\title{Communities of a Graph}
\description{
Run the stages \code{leiden} and \code{louvain}, which look for communities of high modularity.
}
\usage{
cuda_leiden(graph, resolution = 1, n_iterations = 2, seed = 0, device = "auto")
cuda_louvain(graph, resolution = 1, seed = 0, device = "auto")
}
\arguments{
\item{graph}{A result of \code{\link{cuda_knn_graph}}.}
\item{resolution}{Higher values give more communities.}
\item{n_iterations}{How often the Leiden method is repeated on its own result.}
\item{seed}{The seed of the program's random numbers. \code{set.seed()} has no effect on them.}
\item{device}{\code{"auto"}, \code{"cuda"} or \code{"cpu"}.}
}
\value{
A list of class \code{cuda_communities}:
\item{membership}{Each row's community.}
\item{communities}{How many there are.}
\item{modularity}{At that resolution.}
\item{algorithm, resolution}{What was run.}
\item{device, provenance}{Where the stage ran, and the record of the run as JSON text.}
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  graph <- cuda_knn_graph(cuda_knn(scale(USArrests), k = 8))
  table(cuda_leiden(graph)$membership)
}
}
