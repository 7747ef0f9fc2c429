\name{tensor_matmul}
\alias{tensor_matmul}
\alias{sparse_matmul_dense}
\title{Matrix Product}
\description{
Runs the stage \code{matmul}. The two names are one function.
}
\usage{
tensor_matmul(x, y, dtype = c("float64", "float32"), device = "auto")
sparse_matmul_dense(x, y, dtype = c("float64", "float32"), device = "auto")
}
\arguments{
\item{x, y}{Dense or sparse matrices; \code{y} may be a vector. If the columns of \code{x} and the
  rows of \code{y} both have names, those must be the same.}
\item{dtype}{The precision of the arithmetic.}
\item{device}{\code{"auto"}, \code{"cuda"} or \code{"cpu"}.}
}
\value{
The product.
}
\examples{
if (nzchar(cudaverse_path(must_work = FALSE))) {
  tensor_matmul(matrix(1:6, 2), 1:3)
}
}
