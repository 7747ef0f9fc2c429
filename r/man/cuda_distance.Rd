\name{cuda_distance}
\alias{cuda_distance}
\title{Distances Between Rows}
\description{
Runs the stage \code{distance}.
}
\usage{
cuda_distance(x, y = NULL, metric = c("euclidean", "cosine"), device = "auto")
}
\arguments{
\item{x}{A matrix, a data frame of numbers, or any sparse matrix of the Matrix package, with the
  observations in rows.}
\item{y}{A second matrix with the same columns, or \code{NULL} for \code{x} itself.}
\item{metric}{The distance.}
\item{device}{\code{"auto"}, \code{"cuda"} or \code{"cpu"}.}
}
\value{
The full matrix of the rows of \code{x} by those of \code{y}.
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  cuda_distance(USArrests[1:3, ])
}
}
