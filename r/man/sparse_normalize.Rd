\name{sparse_normalize}
\alias{sparse_normalize}
\title{Scale Rows or Columns to a Common Sum}
\description{
Runs the stage \code{normalize}.
}
\usage{
sparse_normalize(x, margin = c("rows", "columns"), scale_factor = 1, log1p = FALSE,
                 device = "auto")
}
\arguments{
\item{x}{A matrix, a data frame of numbers, or any sparse matrix of the Matrix package, with the
  observations in rows.}
\item{margin}{What is scaled.}
\item{scale_factor}{The sum that each gets.}
\item{log1p}{Whether to take \code{log(1 + x)} afterwards.}
\item{device}{\code{"auto"}, \code{"cuda"} or \code{"cpu"}.}
}
\value{
A dgCMatrix, or a matrix for dense input.
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  sparse_normalize(matrix(1:6, 2), scale_factor = 100)
}
}
