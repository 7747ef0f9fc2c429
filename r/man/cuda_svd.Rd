\name{cuda_svd}
\alias{cuda_svd}
\title{Singular Values and Vectors}
\description{
Runs the stage \code{svd}.
}
\usage{
cuda_svd(x, nu = min(dim(x)), nv = min(dim(x)), device = "auto")
}
\arguments{
\item{x}{A matrix, a data frame of numbers, or any sparse matrix of the Matrix package, with the
  observations in rows.}
\item{nu, nv}{How many left and right vectors.}
\item{device}{\code{"auto"}, \code{"cuda"} or \code{"cpu"}.}
}
\value{
A list of class \code{cuda_svd}:
\item{d, u, v}{As from \code{svd}.}
\item{device, provenance}{Where the stage ran, and the record of the run as JSON text.}
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  cuda_svd(USArrests)$d
}
}
