\name{cuda_dedup}
\alias{cuda_dedup}
\title{Groups of Near Copies}
\description{
Runs the stage \code{dedup}, which finds every pair of rows within a radius, exactly, and joins
them into connected groups.
}
\usage{
cuda_dedup(x, radius, metric = c("euclidean", "cosine"), device = "auto")
}
\arguments{
\item{x}{A matrix, a data frame of numbers, or any sparse matrix of the Matrix package, with the
  observations in rows.}
\item{radius}{Rows at most this far apart are copies.}
\item{metric}{The distance.}
\item{device}{\code{"auto"}, \code{"cuda"} or \code{"cpu"}.}
}
\value{
A list of class \code{cuda_dedup}:
\item{group}{Each row's group. Groups are numbered in the order of their first rows.}
\item{keep}{\code{TRUE} for the first row of each group.}
\item{radius, metric}{As given.}
\item{device, provenance}{Where the stage ran, and the record of the run as JSON text.}
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  x <- rbind(a = c(0, 0), b = c(5, 5), c = c(0, 0.01))
  x[cuda_dedup(x, radius = 0.1)$keep, ]
}
}
