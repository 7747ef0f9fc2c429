\name{cuda_kmeans}
\alias{cuda_kmeans}
\alias{predict.cuda_kmeans}
\title{k-means Clusters}
\description{
Runs the stage \code{kmeans}. \code{predict} gives new rows their nearest centre, or their
distances to all centres.
}
\usage{
cuda_kmeans(x, centers, iter.max = 100, tolerance = 1e-6, seed = 0, nstart = NULL,
            device = "auto")

\method{predict}{cuda_kmeans}(object, newdata, type = c("cluster", "distance"),
        device = object$device, ...)
}
\arguments{
\item{x}{A matrix, a data frame of numbers, or any sparse matrix of the Matrix package, with the
  observations in rows.}
\item{centers}{A number of clusters, which start from k-means++, or a matrix with a starting
  centre in each row.}
\item{iter.max}{The most iterations.}
\item{tolerance}{It stops when no coordinate of a centre moves by more than this.}
\item{seed}{The seed of the program's random numbers. \code{set.seed()} has no effect on them.}
\item{nstart}{How many starts, of which the best is kept; \code{NULL} for one.}
\item{device}{\code{"auto"}, \code{"cuda"} or \code{"cpu"}. \code{predict} runs on the model's
  device unless told otherwise.}
\item{object}{A result of \code{cuda_kmeans}.}
\item{newdata}{New rows. If the model's columns have names, these must have the same, in any
  order. Without \code{newdata}, the model's own rows are returned.}
\item{type}{What to return. Distances need \code{newdata}.}
\item{\dots}{Not used.}
}
\value{
A list of class \code{cuda_kmeans}:
\item{cluster, centers, withinss, tot.withinss, size, iter}{As from \code{kmeans}.}
\item{converged}{Whether it converged within \code{iter.max}.}
\item{device, provenance}{Where the stage ran, and the record of the run as JSON text.}
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  clusters <- cuda_kmeans(USArrests[1:40, ], 4)
  predict(clusters, USArrests[41:50, ])
}
}
